"""Going on from a trained model without losing what it has learnt.

The new lines should count for what they are: a share of all lines. So each row steps in proportion to the new lines'
share of its uses, negatives are drawn from the old and the new labels, and old lines are rehearsed.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.formats import model_file
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.arrays import Doubles, Floats, Mask
from starspy.text.corpus import Corpus
from starspy.text.spill import concatenate
from starspy.text.vocabulary import Vocabulary
from starspy.training.continual import rehearsal
from starspy.training.corpus_stats import CorpusStats
from starspy.training.parameters import common_rows

CAUTION = 1.5  # how many times an old use of a row outweighs a new one
CAUTION_WITHOUT_SAMPLE = 10.0  # the same, where only generated lines can be rehearsed
TYPICAL_WORDS = 20  # of a line


class Update(NamedTuple):
    is_old: Mask  # by row of the new vocabulary
    old_counts: Doubles  # by entry of the new vocabulary
    old_lines: float
    old_epochs: float
    old_sample: Corpus | None  # in the rows of the new vocabulary
    new_lines: float
    rehearsed: Corpus | None  # the lines to train on beside the new ones
    generated: bool  # those are no real lines
    power: float  # of the share that scales a row's steps

    def with_rehearsal(self, corpus: Corpus, folder: str | None) -> Corpus:
        return concatenate([corpus, self.rehearsed], folder) if self.rehearsed else corpus

    def share(self, number: int, shares: int) -> "Update":
        """Return the update of one of several workers, each of which has that share of the new lines."""
        rehearsed = self.rehearsed and self.rehearsed.take(np.arange(number, self.rehearsed.lines, shares))
        return self._replace(old_lines=self.old_lines / shares, new_lines=self.new_lines / shares, rehearsed=rehearsed)

    def step_scales(self, vocabulary: Vocabulary, settings: Settings) -> Floats:
        """Return a factor for the steps of each shared row: new uses / (new uses + caution * old uses)."""
        weight = self.old_epochs / max(settings.epoch, 1) * (CAUTION_WITHOUT_SAMPLE if self.generated else CAUTION)
        # N-grams, pieces and the network have no counts, so they get the share of the lines.
        overall = self.new_lines / (self.new_lines + weight * self.old_lines)
        factors = np.where(self.is_old, overall, 1)
        new, old = vocabulary.counts - self.old_counts, weight * self.old_counts
        factors[: vocabulary.entries] = np.divide(new, new + old, out=np.ones_like(old), where=old > 0)
        encoder = encoder_for(settings)
        network = np.full(encoder.parameter_rows + encoder.spare_rows, overall)
        shares = np.concatenate([*[factors] * (1 if settings.share_emb else 2), network])
        step_scales: Floats = np.power(shares, self.power, dtype=np.float32)
        return step_scales

    def old_probabilities(self, vocabulary: Vocabulary, words: bool) -> Doubles:
        """Return each entry's probability of being drawn as a negative from the old lines, in units of one line."""
        counts = self.old_counts * ((np.arange(vocabulary.entries) < vocabulary.words) == words)
        # Rehearsed lines bring their own labels, so then only those that the sample missed are wanted.
        lines = self.rehearsed.lines / 4 if self.rehearsed else self.old_lines
        probabilities: Doubles = counts * (lines / max(counts.sum(), 1))
        return probabilities


def plan_update(
    start: Embeddings, vocabulary: Vocabulary, settings: Settings, stats: CorpusStats, new_sample: Corpus | None
) -> Update:
    old = start.vocabulary
    old_rows, new_rows = common_rows(old, vocabulary, settings)
    row_of = np.full(old.rows, vocabulary.zero_row, np.int32)
    row_of[old_rows] = new_rows
    is_old, counts = np.zeros(vocabulary.rows, bool), np.zeros(vocabulary.entries)
    is_old[new_rows], counts[row_of[: old.entries]] = True, old.counts
    lines, epochs, sample = start.summary or (_estimated_lines(old, settings, stats), _epochs(start), None)
    sample = rehearsal.renumbered(rehearsal.checked(sample, start), row_of) if sample else None
    wanted, rehearsed = rehearsal.lines_wanted(stats.lines, lines), None
    uses = (vocabulary.counts - counts)[vocabulary.words :]
    adds_labels = settings.documents or uses[~is_old[vocabulary.words : vocabulary.entries]].sum() > 0.1 * uses.sum()
    generated = adds_labels and not sample and rehearsal.can_generate(start, settings)
    if sample:
        rehearsed = rehearsal.from_sample(sample, wanted, rehearsal.DROPOUT if adds_labels else 0, settings.seed)
    elif generated and new_sample:
        wanted = max(wanted, 3 * stats.lines)  # The count of the old lines may be a guess, and too low.
        rehearsed = rehearsal.renumbered(rehearsal.from_model(start, new_sample, wanted, settings.seed), row_of)
    # AdaGrad starts afresh, which makes a rarely used row's steps large. Plain steps need a larger factor instead.
    power = 1 if settings.adagrad or adds_labels else 0.6
    return Update(is_old, counts, lines, epochs, sample, stats.lines, rehearsed, generated, power)


def _epochs(start: Embeddings) -> float:
    return len(start.history) or start.settings.epoch


def _estimated_lines(old: Vocabulary, settings: Settings, stats: CorpusStats) -> float:
    """Suppose that the old lines were as long as the new ones."""
    if settings.documents or settings.train_mode == Mode.CONTEXT_TO_WORD:
        return max(1, old.counts.sum() * stats.lines / (stats.input_tokens + stats.label_tokens))
    return max(1, old.counts[old.words :].sum() * stats.lines / stats.labels)


def with_counts(start: Embeddings) -> Embeddings:
    """A file of vectors has no counts. It lists its entries by falling count, though, so Zipf's law gives a guess."""
    old = start.vocabulary
    if old.counts.any():
        return start
    words, labels = (3 * size / np.arange(1, size + 1) for size in (old.words, old.labels))
    if old.labels:
        labels *= max(1, words.sum() / TYPICAL_WORDS / labels.sum())
    vocabulary = replace(old, counts=np.concatenate([words, labels]).astype(np.int64))
    return replace(start, vocabulary=vocabulary, checksum=model_file.checksum(start))
