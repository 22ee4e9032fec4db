"""Sets of bags that belong to queries: their answers, or what they must not be shown."""

from typing import NamedTuple

import numpy as np

from starspy.system.arrays import Indices, Keys, Mask, owners_of
from starspy.text.corpus import Bags, Corpus


class Tagged(NamedTuple):
    """Bags, by their keys, each of which belongs to a query."""

    owners: Indices
    keys: Keys

    def __or__(self, other: "Tagged") -> "Tagged":
        return Tagged(np.concatenate([self.owners, other.owners]), np.concatenate([self.keys, other.keys]))

    def repeats(self) -> Mask:
        """Which are the same as an earlier one."""
        order = np.lexsort((self.keys, self.owners))
        owners, keys, result = self.owners[order], self.keys[order], np.zeros(len(order), bool)
        result[order[1:]] = (owners[1:] == owners[:-1]) & (keys[1:] == keys[:-1])
        return result

    def among(self, others: "Tagged") -> Mask:
        return (others | self).repeats()[len(others.keys) :]


def own_parts(corpus: Corpus, kept: Mask | None = None) -> Tagged:
    """What -excludeLHS hides: each token and each bag of a query, and the query as a whole."""
    kept = np.ones(len(corpus.bags), bool) if kept is None else kept
    whole = corpus.merged(kept)
    return (
        Tagged(owners_of(whole.starts), Bags.singles(whole.ids).keys())
        | Tagged(corpus.line_of_bag()[kept], corpus.bags.keys()[kept])
        | Tagged(np.arange(len(whole)), whole.keys())
    )
