"""This module learns the vocabulary of both sides: byte-pair pieces, or whole words."""

import json

import numpy as np

from starspy.config.schema import Settings
from starspy.config.text import NO_LABEL
from starspy.seq2seq.words import with_split_punctuation
from starspy.text.counting import choose_entries
from starspy.text.lines import Block
from starspy.text.names import Names, encode
from starspy.text.reading import FirstPass
from starspy.text.splitter import Splitter, import_tokenizers
from starspy.text.tokeniser import spaced
from starspy.text.vocabulary import Vocabulary

SPACE, OWN_SPACE = "\u2581", "\ufdd2"  # A piece shows a space as the first, so a text's own becomes the second.
MARKS = [
    encode(f"{NO_LABEL}end"),
    encode(f"{NO_LABEL}unknown"),
]  # These are the last two rows, as a translator expects.


def learn_vocabulary(blocks: list[Block], settings: Settings, threads: int) -> Vocabulary:
    """Return a vocabulary whose words are the pieces in the order of their ids, or the text's frequent words."""
    splitter = _byte_pairs(blocks, settings) if settings.subwords else None
    if splitter:
        names = splitter.names().as_bytes()
    else:
        blocks = [with_split_punctuation(block, settings) for block in blocks]
        found, _ = choose_entries(FirstPass(blocks, settings, threads, None).counted, settings, None)
        names = found.all_names().as_bytes()[: found.words]
    counts = np.zeros(len(names) + len(MARKS), np.int64)
    return Vocabulary.of(Names.of(names + MARKS), counts, len(names), splitter=splitter)


def _byte_pairs(blocks: list[Block], settings: Settings) -> Splitter:
    """Learn the pieces. A character that they lack is spelt as its bytes, so no text is unknown."""
    library = import_tokenizers()
    tokenizer = library.Tokenizer(library.models.BPE(byte_fallback=True))
    steps = [library.normalizers.NFC(), library.normalizers.Replace(library.Regex(r"\s+"), " ")]
    tokenizer.normalizer = library.normalizers.Sequence([*steps, library.normalizers.Replace(SPACE, OWN_SPACE)])
    steps = [
        library.pre_tokenizers.Metaspace(),
        library.pre_tokenizers.Split(library.Regex(SPACE + r"?\p{P}"), "isolated"),
    ]
    tokenizer.pre_tokenizer = library.pre_tokenizers.Sequence(steps)
    steps = [library.decoders.ByteFallback(), library.decoders.Metaspace(), library.decoders.Replace(OWN_SPACE, SPACE)]
    tokenizer.decoder = library.decoders.Sequence(steps)
    trainer = library.trainers.BpeTrainer(vocab_size=settings.subwords, min_frequency=2, show_progress=False)
    texts = (bytes(spaced(block.text, settings)).decode("utf-8-sig", "replace") for block in blocks)
    tokenizer.train_from_iterator(texts, trainer)
    definition = json.loads(tokenizer.to_str())
    for byte in range(256):
        definition["model"]["vocab"].setdefault(f"<0x{byte:02X}>", len(definition["model"]["vocab"]))
    return Splitter(json.dumps(definition).encode(), settings)
