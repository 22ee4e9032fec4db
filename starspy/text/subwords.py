"""SentencePiece learns the word pieces, by byte-pair encoding. `Vocabulary.pieces_in` uses them without it."""

import io
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from starspy.errors import InputError
from starspy.system.arrays import starts_of
from starspy.system.extras import require
from starspy.system.threads import Task
from starspy.text.names import Names
from starspy.text.vocabulary import PIECE_BYTES, Vocabulary

WORD_START = "\u2581"  # This is SentencePiece's mark; ours is a space.
SHORTEST_PIECE = 3  # A piece of fewer bytes, counting the mark, is in too many words to mean anything.
MAX_WORDS = 500_000
PART_BYTES = 96  # A longer word is learnt from in parts, since SentencePiece skips long sentences.
MAX_LATER_PARTS = 50_000  # Beyond the words' first parts, a sample of this size bounds time and memory.


def import_sentencepiece() -> Any:
    """Import and return SentencePiece, or say how to install it."""
    return require("sentencepiece", "subwords", "-subwords")


def learn_pieces(vocabulary: Vocabulary, wanted: int, split_bytes: int) -> Vocabulary:
    """Return up to `wanted` pieces of the vocabulary's words, as a vocabulary of their own."""
    parts = list(_parts(vocabulary, split_bytes))
    pieces: list[bytes] = []
    if alphabet := set("".join(part for part, _ in parts)) - {" "}:
        file = io.BytesIO()
        train = partial(
            import_sentencepiece().SentencePieceTrainer.train,
            sentence_iterator=(part for part, repeats in parts for _ in range(repeats)),
            model_writer=file,
            model_type="bpe",
            vocab_size=wanted + min(wanted, 2000) + 500 + len(alphabet),  # The short ones will be dropped.
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            split_by_unicode_script=False,
            bos_id=-1,
            eos_id=-1,
            minloglevel=3,
        )
        Task(train).start().result()  # On a thread of its own, it does not keep Ctrl-C waiting.
        learnt = import_sentencepiece().SentencePieceProcessor(model_proto=file.getvalue())
        pieces = [learnt.id_to_piece(n).replace(WORD_START, " ").encode() for n in range(1, learnt.get_piece_size())]
    pieces = [piece for piece in pieces if SHORTEST_PIECE <= len(piece) <= PIECE_BYTES][:wanted]
    if not pieces:
        raise InputError("the training text has no words that could be split into pieces; leave out -subwords")
    return Vocabulary.of(Names.of(pieces), np.zeros(len(pieces), np.int64), 0)


def _parts(vocabulary: Vocabulary, split_bytes: int) -> Iterator[tuple[str, int]]:
    """Yield the texts to learn from, and how often each counts. A space marks the start of a word.

    The counts are damped, or the pieces would be little else than the frequent words.
    """
    indices = np.arange(min(vocabulary.words, MAX_WORDS))
    words = [word[: split_bytes or None] for word in vocabulary.names_of(indices).as_bytes()]
    repeats = (np.log2(np.maximum(vocabulary.counts[indices], 1)).astype(int) + 1).tolist()
    later = starts_of(np.array([max(len(word) - 1, 0) // PART_BYTES for word in words], np.int64))
    chosen = np.array(random.Random(0).sample(range(later[-1]), min(int(later[-1]), MAX_LATER_PARTS)), np.int64)
    word_ids = np.searchsorted(later, chosen, "right") - 1
    for word, count in zip(words, repeats, strict=True):
        yield " " + word[:PART_BYTES].decode("utf-8", "ignore"), count
    for word_id, start in zip(word_ids.tolist(), ((chosen - later[word_ids] + 1) * PART_BYTES).tolist(), strict=True):
        yield words[word_id][start : start + PART_BYTES].decode("utf-8", "ignore"), repeats[word_id]
