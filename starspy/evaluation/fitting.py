"""This module fits the numbers of a `Calibration` to ranked scores whose right answers are known."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from starspy._native.ranking import LEAST_DOUBT
from starspy.model.calibration import Calibration
from starspy.system.arrays import Doubles, Floats

SINGLE_RANKS = 12  # These ranks have a column each.
MULTI_LABEL_SHARE = 0.02  # Labels get probabilities of their own if this share of the lines has several.
BEST_WEIGHT = 2.0  # Users act on the best answer, so its probability counts more in the fit.


class RankedScores(NamedTuple):
    """Each query has a row of its scores, from the best down. A column is one rank, or a group of lower ones."""

    scores: Floats  # A group has its mean.
    hits: Floats  # the number of right answers in each
    answer_sums: Floats  # by query: the sum of its right answers' scores


def fit_to_scores(ranked: RankedScores, sizes: Floats) -> Calibration:
    """Return the calibration that best predicts the right answers. `sizes` has the candidates in each column."""
    # As in Platt's scaling, no outcome is taken as certain, or a few right answers would give every answer a 1.
    doubt = 1 / (len(ranked.hits) + 2)
    is_right = np.where(ranked.hits[:, 0] > 0, 1 - doubt, doubt)
    inverse_temperature = _fit_temperature(ranked, sizes, is_right)
    logits = (ranked.scores - ranked.scores[:, :1]).astype(np.float64) * inverse_temperature
    logs = logits - np.log(np.exp(logits) @ sizes)[:, None]
    if np.mean(ranked.hits.sum(axis=1) > 1) >= MULTI_LABEL_SHARE:
        return Calibration(inverse_temperature, each=_fit_each(logs[:, :SINGLE_RANKS], ranked.hits[:, :SINGLE_RANKS]))
    odds = logs[:, 0] - np.log(np.maximum(-np.expm1(logs[:, 0]), LEAST_DOUBT))
    ones = np.ones(len(odds))
    return Calibration(inverse_temperature, best=_logistic_regression(np.stack([odds, ones]), is_right, ones, prior=5))


def _fit_temperature(ranked: RankedScores, sizes: Floats, is_right: Doubles) -> float:
    """Return the inverse temperature that best predicts the right answers, and whether the best answer is one."""
    gaps, counts = ranked.scores[:, 1:] - ranked.scores[:, :1], ranked.hits.sum(axis=1)
    answer_gaps, spread = float(np.sum(ranked.answer_sums - counts * ranked.scores[:, 0])), -float(gaps.sum())
    if not spread > 0:
        return 1

    def loss(log_scale: float) -> float:
        scale = math.exp(log_scale)
        others = np.maximum(np.exp(np.maximum(gaps * np.float32(scale), -80)) @ sizes[1:], 1e-30)
        log_totals = np.log1p(others)
        of_best = log_totals.sum() - (1 - is_right) @ np.log(others)
        return float(counts @ log_totals - scale * answer_gaps + of_best / 2)

    typical = math.log(gaps.size / spread)
    return math.exp(_minimum(loss, typical - 3, typical + 6))


def _minimum(function: Callable[[float], float], low: float, high: float) -> float:
    """Return where the function is least between the bounds, to within 0.01, by golden-section search."""
    ratio = (math.sqrt(5) - 1) / 2
    inner = low + ratio * (high - low)
    least = function(inner)
    while abs(high - low) > 0.01:
        other = high + ratio * (low - high)
        if (value := function(other)) < least:
            high, inner, least = inner, other, value
        else:
            low, high = high, other
    return inner


def _fit_each(logs: Doubles, hits: Floats) -> tuple[float, ...]:
    """Return the weights of `Calibration.each`, given the log softmax of each query's best few candidates."""
    ranks = np.broadcast_to(np.arange(1, logs.shape[1] + 1), logs.shape).ravel()
    inputs = np.stack([logs.ravel(), np.log(ranks), np.ones(len(ranks))])
    outcomes, emphasis = np.minimum(hits.ravel(), 1, dtype=np.float64), np.where(ranks == 1, BEST_WEIGHT, 1.0)
    weights = _logistic_regression(inputs, outcomes, emphasis, prior=0.1)
    if weights[1] > 0:  # A worse rank must not give a higher probability.
        inputs[1] = 0
        weights = _logistic_regression(inputs, outcomes, emphasis, prior=0.1)
    return weights


def _logistic_regression(inputs: Doubles, outcomes: Doubles, emphasis: Doubles, prior: float) -> tuple[float, ...]:
    """Fit a weight to each row of inputs by Newton's method. The first is kept positive, so that order is kept.

    A `prior` of that strength draws the first weight to 1 and the others to 0, which matters if the outcomes are few.
    """
    identity = np.eye(len(inputs))

    def loss_and_chances(weights: Doubles) -> tuple[float, Doubles]:
        odds = np.clip(weights @ inputs, -200, 200)
        exponentials = np.exp(odds)
        loss = emphasis @ (np.log1p(exponentials) - outcomes * odds) + prior * np.sum((weights - identity[0]) ** 2) / 2
        return float(loss), exponentials / (1 + exponentials)

    weights, (loss, chances) = identity[0], loss_and_chances(identity[0])
    for _ in range(30):
        gradient = inputs @ (emphasis * (chances - outcomes)) + prior * (weights - identity[0])
        step = np.linalg.solve(inputs * (emphasis * chances * (1 - chances)) @ inputs.T + prior * identity, gradient)
        if not gradient @ step > 0.05:
            break
        while (trial := loss_and_chances(weights - step))[0] > loss:
            step /= 2
        weights, (loss, chances) = weights - step, trial
    return max(float(weights[0]), 0.01), *weights[1:].tolist()
