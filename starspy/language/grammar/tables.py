"""This module lays out a grammar's rules as the native chart reads them."""

from typing import NamedTuple

import numpy as np

from starspy.errors import ModelError
from starspy.language.grammar.rules import NO_CHILD, Rules
from starspy.system.arrays import Doubles, Floats, Ids, Indices, starts_of


class Lists(NamedTuple):
    """Each list has symbols, and a score for each: a float's log10 of a probability, or a double's probability."""

    starts: Indices
    symbols: Ids
    scores: Floats | Doubles

    def as_logs(self) -> Lists:
        return self._replace(scores=np.log10(self.scores).astype(np.float32))


class Tables(NamedTuple):
    """These are the rules, listed by their children."""

    children: Ids  # Each row is a distinct pair of a left and a right symbol.
    parents: Lists  # These are the parents of each pair.
    chains: Lists  # For each symbol, these are itself and those from which unary rules lead to it.


def tables_of(grammar: Rules) -> tuple[Tables, Tables]:
    """Return the tables for the best derivation, and those for the sum of all derivations."""
    is_unary, probabilities = grammar.rules[:, 2] == NO_CHILD, grammar.probabilities.astype(np.float64)
    binary = grammar.rules[~is_unary]
    children, pairs = np.unique(binary[:, 1:], axis=0, return_inverse=True)
    parents = _lists(pairs.ravel(), len(children), binary[:, 0], probabilities[~is_unary])
    best, total = _chains(grammar.rules[is_unary, :2], probabilities[is_unary], grammar.labels)
    children = np.ascontiguousarray(children)
    return Tables(children, parents.as_logs(), best.as_logs()), Tables(children, parents, total)


def _lists(owners: Ids | Indices, count: int, symbols: Ids | Indices, scores: Doubles) -> Lists:
    order = np.argsort(owners, kind="stable")
    return Lists(starts_of(np.bincount(owners, minlength=count)), symbols[order].astype(np.int32), scores[order])


def _chains(rules: Ids, probabilities: Doubles, labels: list[str]) -> tuple[Lists, Lists]:
    """Return the probability of the best chain of unary rules between any two symbols, and that of all such chains."""
    heads, rows = np.unique(rules[:, 0], return_inverse=True)
    used = np.concatenate([heads, np.setdiff1d(rules[:, 1], heads)])
    columns = np.zeros(len(labels), np.int64)
    columns[used] = np.arange(len(used))
    step = np.zeros((len(heads), len(used)))
    step[rows, columns[rules[:, 1]]] = probabilities
    best = step.copy()
    for middle in range(len(heads)):  # This is Floyd and Warshall's way.
        above = np.flatnonzero(best[:, middle])
        best[above] = np.maximum(best[above], best[above, middle, None] * best[middle])
    cyclic = np.flatnonzero(best.diagonal())
    if len(cyclic) and np.abs(np.linalg.eigvals(step[np.ix_(cyclic, cyclic)])).max() > 0.9999:
        name = labels[heads[best.diagonal().argmax()]]
        raise ModelError(f"the rules lead from {name} back to {name} alone, and never to a word")
    total = np.linalg.solve(np.eye(len(heads)) - step[:, : len(heads)], step)
    np.fill_diagonal(best, 0)  # No cycle is as likely as none.
    (parents, children), everything, own = np.nonzero(best), np.arange(len(labels)), np.ones(len(labels))
    owners, symbols = np.concatenate([everything, used[children]]), np.concatenate([everything, heads[parents]])
    best_lists = _lists(owners, len(labels), symbols, np.concatenate([own, best[parents, children]]))
    own[heads] += total.diagonal()
    return best_lists, _lists(owners, len(labels), symbols, np.concatenate([own, total[parents, children]]))
