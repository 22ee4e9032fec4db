"""This module fits a model's calibration to lines that the model has not learnt from."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from starspy.config.modes import Mode
from starspy.evaluation.ranking import split_lines
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import BagCandidates, Candidates, Entries
from starspy.retrieval.duplicates import Exclusions
from starspy.retrieval.query_keys import own_parts
from starspy.retrieval.scorer import Scorer
from starspy.system.arrays import Doubles, Floats, Indices
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Bags, Corpus

BLOCK_SCORES = 1 << 21
SINGLE_RANKS = 12  # The candidates below these are pooled, in groups that grow by GROUP_GROWTH.
GROUP_GROWTH = 1.4
MULTI_LABEL_SHARE = 0.02  # Labels get probabilities of their own if this share of the lines has several.
BEST_WEIGHT = 2  # Users act on the best answer, so its probability counts more in the fit.


class RankedScores(NamedTuple):
    """Each query has a row of its scores, from the best down. A column is one rank, or a group of lower ones."""

    scores: Floats  # A group has its mean.
    hits: Floats  # the number of right answers in each
    answer_sums: Floats  # by query: the sum of its right answers' scores


def fit_calibration(model: Embeddings, corpus: Corpus, threads: int) -> Calibration | None:
    """Return the calibration that suits these lines best, or None if none of them has a known input and an answer."""
    mode = model.settings.train_mode
    answers = split_lines(corpus, mode, False, 0).right
    if not answers.sizes.any():
        return None
    candidates = _candidates(model, answers)
    starts = _group_starts(len(candidates))

    def rank(part: slice) -> RankedScores:
        return _ranked(candidates, corpus.take(np.arange(part.start, part.stop)), part.start, starts)

    parts = for_each(rank, slices(corpus.lines, max(BLOCK_SCORES // len(candidates), 16)), threads)
    ranked, sizes = RankedScores(*map(np.concatenate, zip(*parts, strict=True))), np.diff(starts).astype(np.float32)
    if not ranked.hits.any():
        return None
    is_multi_label = np.mean(ranked.hits.sum(axis=1) > 1) >= MULTI_LABEL_SHARE
    inverse_temperature = _fit_temperature(ranked, sizes, 0 if is_multi_label else BEST_WEIGHT)
    logistic = _fit_logistic(ranked, sizes, inverse_temperature) if is_multi_label else None
    return Calibration(inverse_temperature, logistic)


def score_spread(model: Embeddings, corpus: Corpus) -> float:
    """Return how far a line's scores for the answers of all these lines lie apart, on average."""
    batch = split_lines(corpus, model.settings.train_mode, False, 0)
    answers = batch.right.only(np.arange(len(batch.right)) < 4 * corpus.lines)
    return float(Scorer(BagCandidates(model, answers)).score_all(model.embed_left(batch.left)).std(axis=1).mean())


def _candidates(model: Embeddings, answers: Bags) -> Candidates:
    """Return the labels or, for documents and sets of labels, which no vocabulary lists, the lines' own answers."""
    if not model.settings.documents and model.settings.train_mode != Mode.LABEL_TO_OTHERS:
        return Entries(model, "right", "labels")
    kept = np.zeros(len(answers), bool)
    kept[np.unique(answers.keys(), return_index=True)[1]] = True
    return BagCandidates(model, answers.only(kept & (answers.sizes > 0)))


def _group_starts(candidates: int) -> Indices:
    """Return the rank at which each column starts, and then the number of candidates."""
    starts = [0]
    while starts[-1] < candidates:
        starts.append(starts[-1] + 1 if starts[-1] < SINGLE_RANKS else round(starts[-1] * GROUP_GROWTH))
    return np.minimum(starts, candidates)


def _ranked(candidates: Candidates, corpus: Corpus, first_line: int, starts: Indices) -> RankedScores:
    """Score some lines against all candidates. Those without a known input are left out, as they get no answer."""
    model, mode = candidates.model, candidates.model.settings.train_mode
    batch, excluded = split_lines(corpus, mode, False, first_line), None
    truth = batch.truth
    if isinstance(candidates, Entries):  # A label must match its candidate at any weight.
        truth = truth._replace(keys=Bags(batch.right.ids, None, batch.right.starts).keys())
    if mode in (Mode.OTHERS_TO_LABEL, Mode.LABEL_TO_LABEL):  # Nobody asks for the items that they have.
        excluded = Exclusions(candidates.duplicates, corpus.lines)
        excluded.add_bags(own_parts(corpus, batch.on_left))
    scores = Scorer(candidates).score_all(model.embed_left(batch.left), excluded)
    found, indices = candidates.duplicates.representatives(truth.keys)
    lines, answer_scores = truth.query_ids[found], scores[truth.query_ids[found], indices]
    kept = np.isfinite(answer_scores) & ~truth.repeats()[found]
    lines, answer_scores = lines[kept], answer_scores[kept]

    scores.sort(axis=1)
    scores = scores[:, ::-1]
    if excluded:
        np.maximum(scores, np.min(scores, axis=1, where=np.isfinite(scores), initial=1e30, keepdims=True), out=scores)
    columns = (scores[:, starts[1:] - 1][lines] > answer_scores[:, None]).sum(axis=1)
    hits = np.zeros((corpus.lines, len(starts) - 1), np.float32)
    np.add.at(hits, (lines, columns), 1)
    means = (np.add.reduceat(scores, starts[:-1], axis=1) / np.diff(starts)).astype(np.float32)
    sums = np.bincount(lines, answer_scores, corpus.lines).astype(np.float32)
    known = (batch.left.sizes > 0) & (means[:, 0] < 1e30)
    return RankedScores(means[known], hits[known], sums[known])


def _fit_temperature(ranked: RankedScores, sizes: Floats, best_weight: float) -> float:
    """Return the inverse temperature that best predicts the right answers, and whether the best answer is right."""
    gaps, counts = ranked.scores[:, 1:] - ranked.scores[:, :1], ranked.hits.sum(axis=1)
    answer_gaps, spread = float(np.sum(ranked.answer_sums - counts * ranked.scores[:, 0])), -float(gaps.sum())
    if not spread > 0:
        return 1
    # As in Platt's scaling, no outcome is taken as certain, or a few right answers would give every answer a 1.
    doubt = 1 / (len(gaps) + 2)
    wrong = np.where(ranked.hits[:, 0] > 0, doubt, 1 - doubt)

    def loss(log_scale: float) -> float:
        scale = math.exp(log_scale)
        others = np.maximum(np.exp(np.maximum(gaps * np.float32(scale), -80)) @ sizes[1:], 1e-30)
        log_totals = np.log1p(others)
        of_best = log_totals.sum() - wrong @ np.log(others)
        return float(counts @ log_totals - scale * answer_gaps + (best_weight + 0.1) * of_best)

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


def _fit_logistic(ranked: RankedScores, sizes: Floats, inverse_temperature: float) -> tuple[float, float, float]:
    """Return the three weights of `Calibration.logistic`, fitted to the best few candidates of each query."""
    logits = (ranked.scores - ranked.scores[:, :1]).astype(np.float64) * inverse_temperature
    logs = (logits - np.log(np.exp(logits) @ sizes)[:, None])[:, :SINGLE_RANKS]
    ranks = np.broadcast_to(np.arange(1, logs.shape[1] + 1), logs.shape).ravel()
    inputs = np.stack([logs.ravel(), np.log(ranks), np.ones(len(ranks))])
    hits, emphasis = np.minimum(ranked.hits[:, :SINGLE_RANKS].ravel(), 1), np.where(ranks == 1, BEST_WEIGHT, 1.0)
    weights = _logistic_regression(inputs, hits, emphasis)
    if weights[1] > 0:  # A worse rank must not give a higher probability.
        inputs[1] = 0
        weights = _logistic_regression(inputs, hits, emphasis)
    return max(float(weights[0]), 0.01), float(weights[1]), float(weights[2])


def _logistic_regression(inputs: Doubles, outcomes: Floats, emphasis: Doubles) -> Doubles:
    """Fit three weights by Newton's method. A weak prior keeps them finite if the outcomes can be separated."""
    prior, strength = np.array([1.0, 0, 0]), 0.1

    def loss_and_chances(weights: Doubles) -> tuple[float, Doubles]:
        odds = np.clip(weights @ inputs, -200, 200)
        exponentials = np.exp(odds)
        loss = emphasis @ (np.log1p(exponentials) - outcomes * odds) + strength * np.sum((weights - prior) ** 2) / 2
        return float(loss), exponentials / (1 + exponentials)

    weights, (loss, chances) = prior, loss_and_chances(prior)
    for _ in range(30):
        gradient = inputs @ (emphasis * (chances - outcomes)) + strength * (weights - prior)
        hessian = inputs * (emphasis * chances * (1 - chances)) @ inputs.T + strength * np.eye(3)
        step = np.linalg.solve(hessian, gradient)
        if not gradient @ step > 0.05:
            break
        while (trial := loss_and_chances(weights - step))[0] > loss:
            step /= 2
        weights, (loss, chances) = weights - step, trial
    return weights
