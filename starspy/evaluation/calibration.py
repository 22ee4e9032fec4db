"""This module fits a model's calibration to lines that the model has not learnt from."""

import numpy as np

from starspy._native.assembly import USABLE
from starspy.config.modes import Mode
from starspy.errors import InputError, ModelError, counted
from starspy.evaluation.fitting import SINGLE_RANKS, RankedScores, fit_to_scores
from starspy.evaluation.ranking import split_lines
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import BagCandidates, Candidates, Entries
from starspy.retrieval.duplicates import Exclusions
from starspy.retrieval.query_keys import own_parts
from starspy.retrieval.scorer import Scorer
from starspy.system.arrays import Indices, evenly_drawn
from starspy.system.machine import thread_count
from starspy.system.reporting import Reporter
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Bags, Corpus
from starspy.text.line_stats import LineStats
from starspy.text.sources import Input
from starspy.text.spill import SpillCorpus

FEW_LINES, MAX_LINES = 200, 5000
BLOCK_SCORES = 1 << 21
GROUP_GROWTH = 1.4  # Below the single ranks, each group of candidates ends this many times as far down as the last.


def calibrate(model: Embeddings, source: Input, threads: int | None, report: Reporter) -> Calibration:
    """Return the calibration that suits a text, whose lines hold their answers."""
    if model.settings.train_mode == Mode.CONTEXT_TO_WORD:
        raise ModelError("mode 5 has no answers to calibrate; to use these vectors in another mode, give -trainMode")
    line_stats, spill = LineStats(source.name, model.settings), SpillCorpus(None)
    for block in source.blocks():
        corpus, statuses, _ = model.encode(block)
        line_stats.add(block, statuses)
        spill.append(corpus.only(statuses == USABLE))  # A line whose answer is unknown stays, as a miss.
    line_stats.require_usable()
    for note in line_stats.notes():
        report.note(note)
    calibration = fit_calibration(model, spill.corpus(), thread_count(threads))
    if calibration is None:
        raise InputError(f"no line of {source.name} has both a known input and a known answer")
    if line_stats.usable < FEW_LINES:
        report.warn(f"{counted(line_stats.usable, line_stats.unit)} give only rough probabilities; 1,000 are enough")
    return calibration


def fit_calibration(model: Embeddings, corpus: Corpus, threads: int) -> Calibration | None:
    """Return the calibration that suits these lines best, or None if none of them has a known input and an answer."""
    mode = model.settings.train_mode
    corpus = corpus.take(evenly_drawn(corpus.lines, MAX_LINES)) if corpus.lines > MAX_LINES else corpus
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
    return fit_to_scores(ranked, sizes)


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
