"""This module picks the earlier mentions that each mention ranks, and compares it with them.

Only the nearest few of each sort are picked. So the work grows in step with a document's length, and more gain nothing.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from starspy.language.coref.english import Kind
from starspy.language.coref.features import ABSENT, ROLES, Profile, describe
from starspy.language.coref.mentions import analyse
from starspy.system.arrays import Ids, Indices, Mask, spread


class Pairs(NamedTuple):
    """Pairs are in the order of their later mention, and then from the nearest candidate to the farthest."""

    later: Indices
    earlier: Indices


class Feature(NamedTuple):
    """Each pair has a value from 0 up to `size`. The product of two features has a value for each combination."""

    size: int
    values: NDArray[Any]

    def __and__(self, other: Feature) -> Feature:
        return Feature(self.size * other.size, self.values.astype(np.int32) * other.size + other.values)


def candidate_pairs(profile: Profile) -> Pairs:
    """Pair each mention with the nearest of those that it could mean."""
    kind, head, count = profile.kind, profile.head, len(profile.kind)
    same, everyone = np.zeros(count, np.int32), np.ones(count, bool)
    is_pronoun, is_noun, is_talking = kind <= Kind.THAT, kind > Kind.THAT, kind <= Kind.YOU
    found = [  # The counts were chosen on validation documents.
        _nearest(20, is_pronoun & ~is_talking, same, everyone, same),
        _nearest(3, (kind == Kind.DEFINITE) | (kind == Kind.DEMONSTRATIVE), same, everyone, same),
        _nearest(3, is_talking, same, is_talking, same),
        _nearest(8, is_pronoun, kind, is_pronoun, kind),
        _nearest(4, is_pronoun, same, kind == Kind.NAME, same),
        _nearest(8, is_noun, head, is_noun, head),
        _nearest(2, is_noun, profile.core, is_noun, profile.core),
        _nearest(1, is_noun, head, profile.initials != ABSENT, profile.initials),
    ]
    for word in profile.words.T[1:3]:
        found += [_nearest(2, is_noun, head, word != ABSENT, word), _nearest(2, word != ABSENT, word, is_noun, head)]
    later, distance = np.divmod(np.unique(np.concatenate(found)), max(count, 1))
    return Pairs(later, later - distance)


def _nearest(most: int, asks: Mask, wanted: Ids, offers: Mask, offered: Ids) -> Indices:
    """Pair each mention that asks with the last ones before it that offer what it wants. Each pair is one number."""
    count, askers = len(wanted), np.flatnonzero(asks)
    keys = np.sort(offered[offers].astype(np.int64) * count + np.flatnonzero(offers))
    lowest = wanted[askers].astype(np.int64) * count
    ends = np.searchsorted(keys, lowest + askers)
    sizes = np.minimum(ends - np.searchsorted(keys, lowest), most)
    later = np.repeat(askers, sizes)
    pairs: Indices = later * count + later - keys[spread(ends - sizes, sizes)] % max(count, 1)
    return pairs


def compare(profile: Profile, pairs: Pairs) -> Ids:
    """Return a row for each pair, with the places of its features in `comparison_names`."""
    first, columns = 0, []
    for size, values in _features(profile, pairs).values():
        columns.append(values + first)
        first += size
    return np.column_stack(columns).astype(np.int32)


@cache
def comparison_names() -> list[str]:
    """Return a name for each value of each feature of a pair."""
    features = _features(describe(analyse([]))[1], Pairs(*np.zeros((2, 0), np.int64)))
    return [f"pair {name} {value}" for name, feature in features.items() for value in range(feature.size)]


def _features(profile: Profile, pairs: Pairs) -> dict[str, Feature]:
    """The rows are only summed, so features that matter together are combined here."""
    one, other = (Profile._make([column[side] for column in profile]) for side in pairs)
    shared = (one.words[:, :, None] == other.words[:, None, :]) & (one.words != ABSENT)[:, :, None]
    in_other, in_one = shared.any(axis=2), shared.any(axis=1)
    new_words = _bucket(((one.words != ABSENT) & ~in_other).sum(axis=1), 1, 2, 3)
    lost_words = _bucket(((other.words != ABSENT) & ~in_one).sum(axis=1), 1, 2, 3)
    same_head, same_core, same_kind = one.head == other.head, one.core == other.core, one.kind == other.kind
    is_short_form = (one.head == other.initials) | (one.initials == other.head)
    matches = [one.whole == other.whole, same_core, same_head, is_short_form, in_other[:, 0], in_one[:, 0]]
    match = Feature(7, np.select(matches, [6, 5, 4, 3, 2, 1]))
    is_alike, is_name = np.where(one.kind <= Kind.THAT, same_kind, same_head), other.kind == Kind.NAME
    kind, role = Feature(len(Kind), other.kind), Feature(len(ROLES) + 1, other.role)
    nested, agree = _flag(other.end > one.start), _flag(one.is_plural == other.is_plural)
    sentences, near = one.sentence - other.sentence, _bucket(one.sentence - other.sentence, 1, 2, 4)
    return {
        "match_kind": match & kind,
        "match_distance": match & _bucket(sentences, 1, 2, 3, 4, 6, 10, 20, 40),
        "match_number": match & agree & nested,
        "words": _flag(same_head) & new_words & lost_words & _bucket(in_one.sum(axis=1), 1, 2, 3),
        "mentions_between": _bucket(pairs.later - pairs.earlier, 2, 3, 4, 5, 6, 8, 11, 15, 20, 40) & _flag(same_kind),
        "role_distance": role & near & _flag(other.kind <= Kind.THAT) & agree,
        "kind_distance": kind & near,
        "roles": role & Feature(role.size, one.role) & _flag(one.governor == other.governor) & nested,
        "speech": _flag(one.is_quoted)
        & _flag(other.is_quoted)
        & _flag(one.speaker == other.speaker)
        & _flag(same_kind),
        "alike_between": _bucket(_nearer(pairs, is_alike), 1, 2, 3, 5) & _flag(is_alike),
        "same_between": _bucket(_nearer(pairs, same_core), 1, 2) & match,
        "names_between": _bucket(_nearer(pairs, is_name), 1, 2, 4) & _flag(is_name) & role,
    }


def _flag(values: NDArray[Any]) -> Feature:
    return Feature(2, values)


def _bucket(values: NDArray[Any], *limits: int) -> Feature:
    return Feature(len(limits) + 1, np.searchsorted(limits, values, side="right"))


def _nearer(pairs: Pairs, marked: Mask) -> Indices:
    """Return for each pair how many nearer candidates of its mention are marked."""
    before: Indices = np.cumsum(marked) - marked
    return before - before[np.searchsorted(pairs.later, pairs.later)]
