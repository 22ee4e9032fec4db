"""Sets of bags that belong to queries: their answers, or what they must not be shown."""

from typing import NamedTuple

import numpy as np

from starspy.system.arrays import Indices, Keys, Mask, group_ids
from starspy.text.corpus import Bags, Corpus


class QueryKeys(NamedTuple):
    """Bags, by their keys, each of which belongs to a query."""

    query_ids: Indices
    keys: Keys

    def __or__(self, other: "QueryKeys") -> "QueryKeys":
        return QueryKeys(np.concatenate([self.query_ids, other.query_ids]), np.concatenate([self.keys, other.keys]))

    def repeats(self) -> Mask:
        """Which are the same as an earlier one."""
        order = np.lexsort((self.keys, self.query_ids))
        query_ids, keys, result = self.query_ids[order], self.keys[order], np.zeros(len(order), bool)
        result[order[1:]] = (query_ids[1:] == query_ids[:-1]) & (keys[1:] == keys[:-1])
        return result

    def among(self, others: "QueryKeys") -> Mask:
        return (others | self).repeats()[len(others.keys) :]


def own_parts(corpus: Corpus, kept: Mask | None = None) -> QueryKeys:
    """What -excludeLHS hides: each token and each bag of a query, and the query as a whole."""
    kept = np.ones(len(corpus.bags), bool) if kept is None else kept
    whole = corpus.merged(kept)
    return (
        QueryKeys(group_ids(whole.starts), Bags.singles(whole.ids).keys())
        | QueryKeys(corpus.line_of_bag()[kept], corpus.bags.keys()[kept])
        | QueryKeys(np.arange(len(whole)), whole.keys())
    )
