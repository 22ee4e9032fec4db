"""This module holds sets of bags that belong to queries, such as their answers or their excluded candidates."""

from typing import NamedTuple

import numpy as np

from starspy.system.arrays import Indices, Keys, Mask, group_ids
from starspy.text.corpus import Bags, Corpus


class QueryKeys(NamedTuple):
    """Each pair of a query id and a key says that the bag with that key belongs to that query."""

    query_ids: Indices
    keys: Keys

    def __or__(self, other: QueryKeys) -> QueryKeys:
        return QueryKeys(np.concatenate([self.query_ids, other.query_ids]), np.concatenate([self.keys, other.keys]))

    def repeats(self) -> Mask:
        """Return which pairs equal an earlier pair."""
        order = np.lexsort((self.keys, self.query_ids))
        query_ids, keys, result = self.query_ids[order], self.keys[order], np.zeros(len(order), bool)
        result[order[1:]] = (query_ids[1:] == query_ids[:-1]) & (keys[1:] == keys[:-1])
        return result

    def among(self, others: QueryKeys) -> Mask:
        """Return which pairs occur in `others`, or repeat an earlier pair of this set."""
        return (others | self).repeats()[len(others.keys) :]


def own_parts(corpus: Corpus, kept: Mask | None = None) -> QueryKeys:
    """Return what -excludeLHS excludes: each token and each bag of a query, and the query as a whole."""
    kept = np.ones(len(corpus.bags), bool) if kept is None else kept
    whole = corpus.merged(kept)
    return (
        QueryKeys(group_ids(whole.starts), Bags.singles(whole.ids).keys())
        | QueryKeys(corpus.line_of_bag()[kept], corpus.bags.keys()[kept])
        | QueryKeys(np.arange(len(whole)), whole.keys())
    )
