"""Learning byte-pair pieces, with SentencePiece. Using them needs no library: see `Vocabulary.pieces_in`."""

import io
from typing import Any

import numpy as np

from starspy.errors import InputError
from starspy.extras import require
from starspy.names import Names
from starspy.vocabulary import PIECE_BYTES, SPLIT_BYTES, Vocabulary

WORD_START = "\u2581"  # SentencePiece's mark; ours is a space
SHORTEST_PIECE = 3  # bytes, with the mark: shorter ones are in too many words to mean anything
MOST_WORDS = 500_000


def library() -> Any:
    return require("sentencepiece", "subwords", "-subwords")


def learn_pieces(vocabulary: Vocabulary, wanted: int) -> Vocabulary:
    """Up to `wanted`. Frequencies are damped, or the pieces would be little else than the frequent words."""
    places = np.arange(min(vocabulary.words, MOST_WORDS))
    words = [name[:SPLIT_BYTES].decode("utf-8", "ignore") for name in vocabulary.names_of(places).as_bytes()]
    repeats = np.log2(np.maximum(vocabulary.counts[places], 1)).astype(int) + 1
    pieces: list[bytes] = []
    if alphabet := set("".join(words)):
        file = io.BytesIO()
        library().SentencePieceTrainer.train(
            sentence_iterator=(" ".join([word] * count) for word, count in zip(words, repeats.tolist(), strict=True)),
            model_writer=file,
            model_type="bpe",
            vocab_size=wanted + min(wanted, 2000) + 500 + len(alphabet),  # the short ones will be dropped
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            split_by_unicode_script=False,
            bos_id=-1,
            eos_id=-1,
            minloglevel=3,
        )
        learnt = library().SentencePieceProcessor(model_proto=file.getvalue())
        pieces = [learnt.id_to_piece(n).replace(WORD_START, " ").encode() for n in range(1, learnt.get_piece_size())]
    pieces = [piece for piece in pieces if SHORTEST_PIECE <= len(piece) <= PIECE_BYTES][:wanted]
    if not pieces:
        raise InputError("the training text has no words that could be split into pieces; leave out -subwords")
    return Vocabulary.of(Names.of(pieces), np.zeros(len(pieces), np.int64), 0)
