"""This module plans an update, by comparing the lines that a model was trained on with the new ones."""

from dataclasses import replace

import numpy as np

from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.formats import model_file
from starspy.model.embeddings import Embeddings
from starspy.retrieval.search import TYPICAL_WORDS
from starspy.system.arrays import Doubles
from starspy.text.vocabulary import Vocabulary
from starspy.training.continual import rehearsal
from starspy.training.continual.summary import CorpusSummary
from starspy.training.continual.update import Update
from starspy.training.corpus_stats import CorpusStats, longest_ordinary
from starspy.training.parameters import common_rows


def plan_update(
    initial: Embeddings, vocabulary: Vocabulary, settings: Settings, stats: CorpusStats, new: CorpusSummary
) -> Update:
    """Return the update of `initial` by new lines, whose counts `vocabulary` has added to the old ones."""
    old = initial.vocabulary
    old_rows, new_rows = common_rows(old, vocabulary)
    row_of = np.full(old.rows, vocabulary.zero_row, np.int32)
    row_of[old_rows] = new_rows
    is_protected, old_counts = np.zeros(vocabulary.rows, bool), np.zeros(vocabulary.entries)
    is_protected[new_rows], old_counts[row_of[: old.entries]] = True, old.counts
    # Pieces or n-grams that the model has not had will be part of the old lines' bags too.
    is_protected[vocabulary.entries : vocabulary.zero_row] = True
    is_protected[vocabulary.zero_row :] |= old.rows <= old.zero_row + 1
    new_counts = vocabulary.counts - old_counts

    lines, epochs, sample = initial.summary or (_estimated_lines(old, settings, stats), _epochs(initial), None)
    sample = rehearsal.renumbered(rehearsal.checked(sample, initial), row_of) if sample else None
    shifts = settings.documents or _shifts_labels(old_counts[vocabulary.words :], new_counts[vocabulary.words :])
    if new.surplus is not None:
        new_counts = np.maximum(new_counts - new.surplus, 0)
        # If most new lines are overlong beside the old ones, none of them stands out, so all are discounted alike.
        ordinary = longest_ordinary(np.array([old_counts.sum() // lines], np.int64))
        excess = float(new_counts.sum()) / stats.lines / ordinary
        new_counts, shifts = new_counts / max(excess, 1), shifts or excess > 1
    generated = shifts and not sample and rehearsal.can_generate(initial, settings)
    wanted, rehearsed = rehearsal.lines_wanted(stats.lines, lines), None
    if sample:
        rehearsed = rehearsal.from_sample(sample, wanted, rehearsal.DROPOUT if shifts else 0, settings.seed)
    elif generated and new.sample:
        wanted = max(wanted, 3 * stats.lines)  # The count of the old lines may be a guess, and too low.
        rehearsed = rehearsal.renumbered(rehearsal.from_model(initial, new.sample, wanted, settings.seed), row_of)
    return Update(
        is_protected=is_protected,
        old_counts=old_counts,
        new_counts=new_counts,
        old_lines=lines,
        new_lines=stats.lines,
        old_epochs=epochs,
        old_sample=sample,
        rehearsed=rehearsed,
        generated=generated,
        discounts_lines=new.surplus is not None,
        shifts_labels=shifts,
    )


def _shifts_labels(old: Doubles, new: Doubles) -> bool:
    """Return whether many of the new uses are of new labels, or of labels that are far more frequent than before."""
    favoured = (new >= 10) & (new * old.sum() > 3 * old * new.sum())
    return bool(new[old == 0].sum() > 0.1 * new.sum() or new[favoured].sum() > 0.25 * new.sum())


def _epochs(initial: Embeddings) -> float:
    return len(initial.history) or initial.settings.epoch


def _estimated_lines(old: Vocabulary, settings: Settings, stats: CorpusStats) -> float:
    """Estimate the number of old lines, supposing that they were as long as the new ones."""
    if settings.documents or settings.train_mode == Mode.CONTEXT_TO_WORD:
        return max(1, old.counts.sum() * stats.lines / (stats.input_tokens + stats.label_tokens))
    return max(1, old.counts[old.words :].sum() * stats.lines / stats.labels)


def with_counts(initial: Embeddings) -> Embeddings:
    """Give a file of vectors the counts that it lacks. It lists its entries by falling count, so Zipf's law serves."""
    old = initial.vocabulary
    if old.counts.any():
        return initial
    words, labels = (3 * size / np.arange(1, size + 1) for size in (old.words, old.labels))
    if old.labels:
        labels *= max(1, words.sum() / TYPICAL_WORDS / labels.sum())
    vocabulary = replace(old, counts=np.concatenate([words, labels]).astype(np.int64))
    return replace(initial, vocabulary=vocabulary, checksum=model_file.checksum(initial))
