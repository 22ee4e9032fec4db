"""This module summarises a run's text for its model, so that later queries and updates need not read the text."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starspy.config.modes import Mode
from starspy.config.schema import Settings
from starspy.model.embeddings import Embeddings, TrainingSummary
from starspy.model.encoders import encoder_for
from starspy.system.arrays import Doubles, Mask, evenly_drawn, group_ids, spread
from starspy.system.threads import slices
from starspy.text.corpus import Bags, Corpus
from starspy.text.spill import concatenate
from starspy.text.vocabulary import Vocabulary
from starspy.training.continual.update import Update
from starspy.training.corpus_stats import length_discounts

SAMPLE_TOKENS = 1 << 18


class CorpusSummary(NamedTuple):
    """This has a sample of a corpus, and says how it uses each entry."""

    lines: int
    sample: Corpus | None
    on_left: Mask | None  # by entry, if some could occur on the right alone
    surplus: Doubles | None  # by entry, for an update: the uses that only overlong lines account for

    @staticmethod
    def of(corpus: Corpus, entries: int, settings: Settings, shares: int = 1) -> CorpusSummary:
        """Summarise a corpus that is one of so many equal shares of the text."""
        sample = on_left = None
        # Only these modes can gain a class, which would draw the old classes' lines to it unless they are rehearsed.
        if settings.train_mode in (Mode.INPUT_TO_LABEL, Mode.FIRST_TO_SECOND):
            sample = _thinned(corpus._replace(negatives=None), SAMPLE_TOKENS / shares / len(corpus.bags.ids))
            if not settings.share_emb and not (settings.documents and settings.train_word):
                on_left = _on_left(corpus, entries, settings.train_mode)
        surplus = _surplus(corpus, entries) if settings.update and not settings.word_pairs else None
        return CorpusSummary(corpus.lines, sample, on_left, surplus)

    @staticmethod
    def merged(summaries: list[CorpusSummary]) -> CorpusSummary:
        samples = [summary.sample for summary in summaries if summary.sample]
        masks = [summary.on_left for summary in summaries if summary.on_left is not None]
        surpluses = [summary.surplus for summary in summaries if summary.surplus is not None]
        return CorpusSummary(
            sum(summary.lines for summary in summaries),
            concatenate(samples) if samples else None,
            np.any(masks, axis=0) if masks else None,
            np.sum(surpluses, axis=0) if surpluses else None,
        )


class PendingSummary(NamedTuple):
    """This becomes the `TrainingSummary` of each model that a run saves, once its epochs are known."""

    right_only: Mask | None
    sample: Corpus | None
    new_lines: int
    old_lines: float
    old_epochs: float

    @staticmethod
    def of(
        summary: CorpusSummary,
        vocabulary: Vocabulary,
        settings: Settings,
        initial: Embeddings | None,
        update: Update | None,
    ) -> PendingSummary:
        right_only = None if summary.on_left is None else ~summary.on_left
        if right_only is not None and initial and initial.left is not initial.right:
            indices = vocabulary.find(initial.vocabulary.all_names(), b"")
            right_only[indices] &= False if initial.right_only is None else initial.right_only
        sample = _joint_sample(summary, update) if update else summary.sample
        old = (update.old_lines, update.old_epochs) if update else (0, 0)
        return PendingSummary(right_only, sample if settings.keep_sample else None, summary.lines, *old)

    def attach(self, model: Embeddings) -> Embeddings:
        lines = self.old_lines + self.new_lines
        epochs = (self.old_lines * self.old_epochs + self.new_lines * len(model.history)) / lines
        sample, settings = self.sample, model.settings
        if sample and not (encoder_for(settings).reads_order or settings.train_word or settings.sparse):
            sample = _without_word_order(sample)
        return replace(model, right_only=self.right_only, summary=TrainingSummary(round(lines), epochs, sample))


def _thinned(corpus: Corpus, share: float) -> Corpus:
    """Take about that share of the lines, from all over the corpus."""
    lines = evenly_drawn(corpus.lines, max(1, min(round(share * corpus.lines), corpus.lines)))
    sizes = corpus.bags.starts[corpus.line_starts[lines + 1]] - corpus.bags.starts[corpus.line_starts[lines]]
    return corpus.take(lines[sizes <= max(SAMPLE_TOKENS // 8, int(sizes.min()))])


def _joint_sample(summary: CorpusSummary, update: Update) -> Corpus | None:
    """Sample the old and the new lines at one rate, or the next update would rehearse a skewed mix."""
    old, new = update.old_sample, summary.sample
    if not old or not new:
        return new if summary.lines >= update.old_lines else None
    rates = old.lines / update.old_lines, new.lines / summary.lines
    rate = min(*rates, SAMPLE_TOKENS / (len(old.bags.ids) / rates[0] + len(new.bags.ids) / rates[1]))
    return concatenate([_thinned(old, rate / rates[0]), _thinned(new, rate / rates[1])])


def _without_word_order(corpus: Corpus) -> Corpus:
    """Sort each bag's tokens. A bag does not need their order, so the model need not give sentences away."""
    bags = corpus.bags
    keys = group_ids(bags.starts) << 32 | bags.ids
    if bags.weights is None:
        return corpus._replace(bags=Bags(np.sort(keys).astype(np.int32), None, bags.starts))
    order = np.argsort(keys, kind="stable")
    return corpus._replace(bags=Bags(bags.ids[order], bags.weights[order], bags.starts))


def _on_left(corpus: Corpus, entries: int, mode: Mode) -> Mask:
    """Return which entries occur on a left side, which is a line's input bag and, in mode 4, its first label."""
    found = np.zeros(entries, bool)
    for part in slices(corpus.lines, 1 << 14):
        firsts = corpus.line_starts[part]
        starts, ends = (
            corpus.bags.starts[firsts],
            corpus.bags.starts[firsts + (2 if mode == Mode.FIRST_TO_SECOND else 1)],
        )
        ids = corpus.bags.ids[spread(starts, ends - starts)]
        found[ids[(ids >= 0) & (ids < entries)]] = True
    return found


def _surplus(corpus: Corpus, entries: int) -> Doubles:
    """Return, by entry, the uses that only overlong lines add. A line is one example, however long it is."""
    discounts = length_discounts(corpus)
    lines = np.flatnonzero(discounts < 1)
    bags = corpus.take(lines).merged()
    weights = np.repeat(1 - discounts[lines].astype(np.float64), bags.sizes)
    return np.bincount(bags.ids, weights, entries)[:entries].astype(np.float64)
