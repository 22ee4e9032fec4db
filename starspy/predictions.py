"""The layout of -predictionFile."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from starspy.arrays import Indices, Mask, spread, starts_of
from starspy.candidates import Candidates
from starspy.corpus import Bags
from starspy.search import Ranked
from starspy.vocabulary import Vocabulary


def spell_bags(vocabulary: Vocabulary, bags: Bags, which: Indices | None = None) -> list[bytes]:
    """As StarSpace prints a bag: its known tokens, each followed by a space."""
    which = np.arange(len(bags)) if which is None else which
    firsts = bags.starts[which]
    sizes = bags.starts[which + 1] - firsts
    ids = bags.ids[spread(firsts, sizes)].astype(np.int64)
    named = ids < vocabulary.entries
    names = vocabulary.names_of(ids[named])
    cuts = names.starts[starts_of(named.astype(np.int64))[starts_of(sizes)]].tolist()
    text = names.text.tobytes().replace(b"\n", b" ")
    return [text[start:end] for start, end in pairwise(cuts)]


def describe_examples(
    vocabulary: Vocabulary,
    candidates: Candidates,
    left: Bags,
    right: Bags,
    others: Ranked,
    answers: Bags,
    hits: Iterable[tuple[int, int, float, int]],
    k: int,
    shown: Mask,
) -> list[bytes]:
    """Each shown line's example, without its heading. A hit is (line, place in its list, score, answer)."""
    found = (others.places >= 0) & (left.sizes > 0)[:, None]
    texts = spell_bags(vocabulary, candidates.bags, others.places[found])
    lists: list[list[bytes]] = [[] for _ in range(len(left))]
    for line, score, text in zip(np.nonzero(found)[0].tolist(), others.scores[found].tolist(), texts, strict=True):
        lists[line].append(b"(--) [%g]\t%s\n" % (score, text))
    texts = spell_bags(vocabulary, answers)
    for line, place, score, answer in hits:
        lists[line].insert(place, b"(++) [%g]\t%s\n" % (score, texts[answer]))
    sides = zip(spell_bags(vocabulary, left), spell_bags(vocabulary, right), lists, shown.tolist(), strict=True)
    return [
        b"LHS:\n%s\nRHS: \n%s\nPredictions: \n%s\n" % (query, answer, b"".join(listed[:k]))
        for query, answer, listed, keep in sides
        if keep
    ]
