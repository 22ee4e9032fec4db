"""This module compares clusters with the right ones, by CoNLL-2012's three metrics (Pradhan and others, 2014)."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict, cast

import numpy as np

from starspy.language.coref.documents import Cluster
from starspy.system.arrays import Doubles


class Scores(TypedDict):
    """Each metric is an F1, of a precision and a recall that are counted over all documents together."""

    conll: float  # This is the mean of the next three.
    muc: float
    b_cubed: float
    ceaf_e: float
    mentions: float  # This judges only which spans are in some cluster.
    muc_precision: float
    muc_recall: float
    b_cubed_precision: float
    b_cubed_recall: float
    ceaf_e_precision: float
    ceaf_e_recall: float
    mentions_precision: float
    mentions_recall: float
    documents: int


def score(documents: Iterable[tuple[list[Cluster], list[Cluster]]]) -> Scores:
    """Return the figures for each document's right clusters and found ones."""
    names, sums, count = ("muc", "b_cubed", "ceaf_e", "mentions"), np.zeros((2, 4, 2)), 0
    for right, found in documents:
        sums, count = sums + _counts(right, found), count + 1
    recall, precision = sums[..., 0] / np.maximum(sums[..., 1], 1)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    figures = {"conll": f1[:3].mean(), **dict(zip(names, f1, strict=True))}
    for at, name in enumerate(names):
        figures |= {f"{name}_precision": precision[at], f"{name}_recall": recall[at]}
    return cast(Scores, {name: round(float(value), 6) for name, value in figures.items()} | {"documents": count})


def _counts(right: list[Cluster], found: list[Cluster]) -> Doubles:
    """Return each metric's numerator and denominator, for its recall and then for its precision."""
    cluster_of = {mention: number for number, cluster in enumerate(found) for mention in cluster}
    overlaps = Counter((at, cluster_of[it]) for at, cluster in enumerate(right) for it in cluster if it in cluster_of)
    pairs, shared = np.array(list(overlaps), np.int64).reshape(-1, 2).T, np.array(list(overlaps.values()))
    sizes = [np.array(list(map(len, clusters)), np.int64) for clusters in (right, found)]
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in pairs)
    similarities = np.zeros((rows.max(initial=-1) + 1, columns.max(initial=-1) + 1))
    similarities[rows, columns] = 2 * shared / (sizes[0][pairs[0]] + sizes[1][pairs[1]])
    aligned = best_alignment(similarities)
    return np.array(
        [
            [
                ((shared - 1).sum(), (size - 1).sum()),
                ((shared**2 / size[side]).sum(), size.sum()),
                (aligned, len(size)),
                (shared.sum(), size.sum()),
            ]
            for size, side in zip(sizes, pairs, strict=True)
        ]
    )


def best_alignment(gains: Doubles) -> float:
    """Return the greatest sum of cells with no two in a row or a column, by the Hungarian method.

    SciPy has this too, but is far too large a dependency for one call.
    """
    costs = -(gains if len(gains) <= gains.shape[1] else gains.T)
    width = costs.shape[1]
    row_of, prices = np.full(width, -1), np.zeros(width)
    for new_row in range(len(costs)):
        # Dijkstra's search finds the cheapest chain of rows that make way for each other, up to a free column.
        distances, came_from, is_open = costs[new_row] - prices, np.full(width, -1), np.ones(width, bool)
        while (row := row_of[column := int(np.where(is_open, distances, np.inf).argmin())]) >= 0:
            is_open[column] = False
            reduced = costs[row] - prices
            is_nearer = is_open & ((onward := distances[column] + reduced - reduced[column]) < distances)
            distances[is_nearer], came_from[is_nearer] = onward[is_nearer], column
        prices[~is_open] += distances[~is_open] - distances[column]
        while column >= 0:
            row_of[column] = new_row if came_from[column] < 0 else row_of[came_from[column]]
            column = came_from[column]
    return -float(costs[row_of[row_of >= 0], row_of >= 0].sum())
