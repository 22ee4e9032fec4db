"""Linear interpolation mixes the orders' plain estimates, and last a uniform one, by weights that sum to 1.

After a context that training never had, the weights of the lower orders are scaled up to take its order's place.
"""

import numpy as np

from starspy._native.ngrams import ABSENT, COUNT
from starspy.errors import SettingError
from starspy.language.lm.model import Model
from starspy.language.lm.sentences import no_words, sentences_of
from starspy.language.lm.smoothing import context_sums, interpolated
from starspy.language.lm.workspace import Workspace
from starspy.text.sources import Input

MOST_STEPS, TOLERANCE = 200, 1e-4
MOST_SHARE = 1 - 1e-6  # So fitted weights leave no word impossible.


def given_shares(text: str, order: int) -> list[float]:
    """Return the share that each order, from 1, keeps of the weight that reaches it."""
    try:
        weights = np.array([*map(float, text.split(",")), 0][: order + 1][::-1])
        is_valid = order <= text.count(",") + 1 <= order + 1 and weights.min() >= 0 and abs(weights.sum() - 1) < 0.011
    except ValueError:
        is_valid = False
    if not is_valid:
        raise SettingError(
            f"-weights must be {order} numbers that sum to 1, the highest order's first, and perhaps one more for "
            f"unknown words; not {text!r}"
        )
    reached = np.cumsum(weights)[1:]
    return [weight / total if total else 1.0 for weight, total in zip(weights[1:].tolist(), reached, strict=True)]


def as_weights(shares: list[float]) -> list[float]:
    """Return the weights that `given_shares` would take."""
    reaching = np.cumprod([1, *(1 - share for share in reversed(shares))])
    return [round(float(weight), 6) for weight in reaching * [*reversed(shares), 1]]


def fitted_shares(counted: Model, source: Input, space: Workspace) -> list[float]:
    """Return the shares under which a held-out text is likeliest, by expectation maximisation."""
    blocks = [sentences_of(block, counted) for block in source.blocks()]
    parts = [each.tokens[np.repeat(np.diff(each.starts) > 2, np.diff(each.starts))] for each in blocks]
    if not any(map(len, parts)):
        raise no_words(source)
    tokens = np.concatenate(parts)
    is_predicted, contexts, size = tokens != counted.marks.start, np.zeros(len(tokens), np.int32), 1
    estimates, is_seen = [], []
    for table, found in zip(counted.tables, counted.orders(tokens, np.empty(len(tokens), np.float32)), strict=True):
        totals = context_sums(table, size, interpolated([1])[0], space)[contexts, 0] * (contexts != ABSENT)
        counts = table.rows[found.rows, COUNT] * (found.rows != ABSENT)
        estimates.append((counts / np.maximum(totals, 1))[is_predicted])
        is_seen.append(totals[is_predicted] > 0)
        contexts, size = np.roll(found.rows, 1), len(table.rows)
    shares, seen = np.full(len(estimates), 0.5), np.array(is_seen)
    for _ in range(MOST_STEPS):
        kept = seen * shares[:, None]
        reaching = np.cumprod(np.vstack([1 - kept, np.ones(seen.shape[1])])[::-1], axis=0)[::-1]
        terms = reaching * np.vstack([np.full(seen.shape[1], 1 / (counted.vocabulary.words - 1)), kept * estimates])
        terms /= terms.sum(axis=0)
        offered = (np.cumsum(terms, axis=0)[1:] * seen).sum(axis=1)
        before, shares = shares, np.minimum(terms[1:].sum(axis=1) / np.maximum(offered, 1e-30), MOST_SHARE)
        if np.abs(shares - before).max() < TOLERANCE:
            break
    return list(map(float, shares))
