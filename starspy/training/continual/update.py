"""An update trains a model on new lines without losing what it has learnt.

The new lines should count for what they are: a share of all lines. So each row steps in proportion to the new lines'
share of its uses, negatives are drawn from the old and the new labels, and old lines are rehearsed.
"""

from typing import NamedTuple

import numpy as np

from starspy.config.flags import as_flags
from starspy.config.schema import Settings
from starspy.model.embeddings import Embeddings
from starspy.model.encoders import encoder_for
from starspy.system.arrays import Doubles, Floats, Mask
from starspy.text.corpus import Corpus
from starspy.text.spill import concatenate
from starspy.text.vocabulary import Vocabulary
from starspy.training.corpus_stats import length_discounts
from starspy.training.parameters import sides_of

OLD_USE_WEIGHT = 1.5  # An old use of a row counts this many times as much as a new one.
OLD_USE_WEIGHT_WITHOUT_SAMPLE = 10.0  # Generated lines protect less than real ones, so the rows must move less.


class Update(NamedTuple):
    """This says how the old and the new lines compare. Rows and entries are those of the new vocabulary."""

    is_protected: Mask  # by row: old lines depend on it
    old_counts: Doubles  # by entry
    new_counts: Doubles
    old_lines: float
    new_lines: float
    old_epochs: float
    old_sample: Corpus | None
    rehearsed: Corpus | None  # the lines to train on beside the new ones
    generated: bool  # Those lines are made up, as the model has no sample.
    discounts_lines: bool  # A line is one example, so an overlong one should count as one.
    shifts_labels: bool  # The new lines bring new labels, or favour some of the old ones.

    def with_rehearsal(self, corpus: Corpus, folder: str | None) -> Corpus:
        """Return the new lines followed by the rehearsed ones. A large text spills into `folder`."""
        corpus = concatenate([corpus, self.rehearsed], folder) if self.rehearsed else corpus
        # Each token takes a step, so at full weight one huge line would pull all its words to its label.
        if self.discounts_lines and ((discounts := length_discounts(corpus)) < 1).any():
            weights = corpus.line_weights
            return corpus._replace(line_weights=discounts if weights is None else discounts * weights)
        return corpus

    def share(self, number: int, shares: int) -> Update:
        """Return the update of one of several workers, each of which has that share of the new lines."""
        rehearsed = self.rehearsed and self.rehearsed.take(np.arange(number, self.rehearsed.lines, shares))
        return self._replace(old_lines=self.old_lines / shares, new_lines=self.new_lines / shares, rehearsed=rehearsed)

    def step_scales(self, vocabulary: Vocabulary, settings: Settings) -> Floats:
        """Return a factor for the steps of each shared row: new uses / (new uses + weight * old uses)."""
        weight = OLD_USE_WEIGHT_WITHOUT_SAMPLE if self.generated else OLD_USE_WEIGHT
        weight *= self.old_epochs / max(settings.epoch, 1)
        # N-grams, pieces and the encoder's own rows have no counts, so they get the share of the lines.
        overall = self.new_lines / (self.new_lines + weight * self.old_lines)
        shares, new, old = np.where(self.is_protected, overall, 1), self.new_counts, weight * self.old_counts
        shares[: vocabulary.entries] = np.divide(new, new + old, out=np.ones_like(old), where=old > 0)
        encoder = encoder_for(settings)
        own = np.full(encoder.parameter_rows + encoder.spare_rows, overall)
        # AdaGrad starts afresh, which makes a rarely used row's steps large. Plain steps need a larger factor instead.
        power = 1 if settings.adagrad or self.shifts_labels else 0.6
        scales: Floats = np.concatenate([*[shares] * len(sides_of(settings)), own]) ** power
        return scales.astype(np.float32)

    def old_probabilities(self, vocabulary: Vocabulary, words: bool) -> Doubles:
        """Return each entry's probability of being drawn as a negative from the old lines, in units of one line."""
        counts = self.old_counts * ((np.arange(vocabulary.entries) < vocabulary.words) == words)
        # Rehearsed lines bring their own labels, so then only those that the sample missed are wanted.
        lines = self.rehearsed.lines / 4 if self.rehearsed else self.old_lines
        probabilities: Doubles = counts * (lines / max(counts.sum(), 1))
        return probabilities

    def warnings(self, initial: Embeddings, settings: Settings) -> list[str]:
        """Return the reasons for which the model's old answers may still suffer."""
        found, path, old = [], initial.vocabulary.origin, vars(initial.settings)
        # Only a model with a history has recorded its loss.
        decisive = ("similarity", "p", "loss") if initial.history else ("similarity", "p")
        if changed := {
            name: value for name, value in vars(settings).items() if name in decisive and value != old[name]
        }:
            found.append(
                f"{path} was not trained with {as_flags(changed)}, so this update will change its old answers; "
                "leave that out, or train on the old lines too, with -update false"
            )
        if self.generated:
            found.append(
                f"{path} has no sample of its lines, so the accuracy on its old labels may fall; "
                "to prevent that, add some old lines to the text"
            )
        return found
