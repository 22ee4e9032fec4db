"""This module fits a model's calibration to lines that the model has not learnt from."""

import numpy as np

from starspy._native.assembly import USABLE
from starspy.config.modes import Mode
from starspy.errors import InputError, ModelError, counted
from starspy.evaluation.fitting import SINGLE_RANKS, RankedScores, fit_to_scores
from starspy.evaluation.held_out import HeldOutBatch, candidates_for, sampled
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import Candidates
from starspy.system.arrays import Indices
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Corpus
from starspy.text.line_stats import LineStats
from starspy.text.sources import Input
from starspy.text.spill import SpillCorpus

FEW_LINES = 200
BLOCK_SCORES = 1 << 21
GROUP_GROWTH = 1.4  # Below the single ranks, each group of candidates ends this many times as far down as the last.


def calibrate(model: Embeddings, source: Input, threads: int | None, report: Reporter) -> Calibration:
    """Return the calibration that suits a text, whose lines hold their answers."""
    if model.settings.train_mode == Mode.CONTEXT_TO_WORD:
        raise ModelError("mode 5 has no answers to calibrate; to use these vectors in another mode, give -trainMode")
    line_stats, spill = LineStats(source.name, model.settings), SpillCorpus(None)
    for block in source.blocks():
        corpus, statuses, *_ = model.encode(block)
        line_stats.add(block, statuses)
        spill.append(corpus.only(statuses == USABLE))  # A line whose answer is unknown stays, as a miss.
    line_stats.require_usable()
    for note in line_stats.notes():
        report.note(note)
    calibration = fit_calibration(model, spill.corpus(), thread_count(threads))
    if calibration is None:
        raise InputError(f"no line of {source.name} has both a known input and a known answer")
    if line_stats.usable < FEW_LINES:
        report.warn(f"probabilities from {counted(line_stats.usable, line_stats.unit)} are rough; 1,000 are enough")
    return calibration


def fit_calibration(model: Embeddings, corpus: Corpus, threads: int) -> Calibration | None:
    """Return the calibration that suits these lines best, or None if none of them has a known input and an answer."""
    corpus = sampled(corpus)
    if (candidates := candidates_for(model, corpus)) is None:
        return None
    starts = _group_starts(len(candidates))

    def rank(part: slice) -> RankedScores:
        return _ranked(candidates, corpus.take(np.arange(part.start, part.stop)), part.start, starts)

    parts = for_each(rank, slices(corpus.lines, max(BLOCK_SCORES // len(candidates), 16)), threads)
    ranked, sizes = RankedScores(*map(np.concatenate, zip(*parts, strict=True))), np.diff(starts).astype(np.float32)
    if not ranked.hits.any():
        return None
    return fit_to_scores(ranked, sizes)


def _group_starts(candidates: int) -> Indices:
    """Return the rank at which each column starts, and then the number of candidates."""
    starts = [0]
    while starts[-1] < candidates:
        starts.append(starts[-1] + 1 if starts[-1] < SINGLE_RANKS else round(starts[-1] * GROUP_GROWTH))
    return np.minimum(starts, candidates)


def _ranked(candidates: Candidates, corpus: Corpus, first_line: int, starts: Indices) -> RankedScores:
    """Score some lines against all candidates. Those without a known input are left out, as they get no answer."""
    held = HeldOutBatch.of(candidates, corpus, first_line)
    scores = held.scorer.score_all(held.vectors, held.excluded, held.features)
    lines, answer_scores = held.lines, scores[held.lines, held.answers]
    scores.sort(axis=1)
    scores = scores[:, ::-1]
    if held.excluded:
        np.maximum(scores, np.min(scores, axis=1, where=np.isfinite(scores), initial=1e30, keepdims=True), out=scores)
    columns = (scores[:, starts[1:] - 1][lines] > answer_scores[:, None]).sum(axis=1)
    hits = np.zeros((corpus.lines, len(starts) - 1), np.float32)
    np.add.at(hits, (lines, columns), 1)
    means = (np.add.reduceat(scores, starts[:-1], axis=1) / np.diff(starts)).astype(np.float32)
    sums = np.bincount(lines, answer_scores, corpus.lines).astype(np.float32)
    known = held.known & (means[:, 0] < 1e30)
    return RankedScores(means[known], hits[known], sums[known])
