"""Trials are compared by the mean reciprocal rank (MRR) of held-out answers, which does not depend on the loss."""

from dataclasses import replace

import numpy as np

from starspy.config.modes import Mode
from starspy.config.schema import Options, Settings
from starspy.evaluation.ranking import RankingEvaluator, split_lines
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import BagCandidates, Candidates, Entries
from starspy.system.arrays import starts_of
from starspy.system.threads import for_each, slices
from starspy.text.corpus import Bags, Corpus
from starspy.text.vocabulary import Vocabulary

PART_LINES = 512
CONTEXT = 5
MAX_WORDS = 5000


class ValidationScorer:
    """This scorer prepares the held-out lines once, and then ranks their answers under any number of models."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, settings: Settings) -> None:
        self._mode = settings.train_mode
        corpus = _word_examples(corpus, vocabulary) if self._mode == Mode.CONTEXT_TO_WORD else corpus
        lines = np.arange(corpus.lines)
        self._parts = [
            corpus.only((part.start <= lines) & (lines < part.stop)) for part in slices(corpus.lines, PART_LINES)
        ]
        self._answers = None
        # Documents and sets of labels are not in the vocabulary, so the held-out answers serve as the candidates.
        if self._mode == Mode.LABEL_TO_OTHERS or (settings.documents and self._mode != Mode.CONTEXT_TO_WORD):
            self._answers = split_lines(corpus, self._mode, False, 0).right

    def score(self, model: Embeddings, threads: int) -> float:
        """Return the model's mean reciprocal rank on the held-out lines."""
        candidates: Candidates
        if self._answers is not None:
            candidates = BagCandidates(model, self._answers)
        else:
            candidates = Entries(model, "right", "all" if self._mode == Mode.CONTEXT_TO_WORD else "labels")
        model = replace(
            model,
            settings=replace(
                model.settings, train_mode=Mode.INPUT_TO_LABEL if self._mode == Mode.CONTEXT_TO_WORD else self._mode
            ),
        )
        evaluator = RankingEvaluator(
            model,
            candidates,
            Options(
                k=1,
                exclude_lhs=self._mode
                in (Mode.OTHERS_TO_LABEL, Mode.LABEL_TO_LABEL, Mode.FIRST_TO_SECOND, Mode.CONTEXT_TO_WORD),
            ),
        )

        def reciprocal_ranks(number: int) -> float:
            part = self._parts[number]
            return evaluator(part, evaluator.make_batch(part, PART_LINES * number)).sums["mrr"]

        sums = for_each(reciprocal_ranks, list(range(len(self._parts))), threads)
        return sum(sums) / max(sum(part.lines for part in self._parts), 1)


def _word_examples(corpus: Corpus, vocabulary: Vocabulary) -> Corpus:
    """Return lines that ask for a word, given its neighbours. Rare words are asked for as often as frequent ones."""
    ids = corpus.bags.ids[corpus.bags.ids < vocabulary.entries][: 100 * MAX_WORDS]
    asked = np.sort(np.unique(ids, return_index=True)[1])
    asked = asked[:: max(1, len(asked) // MAX_WORDS)]
    bags = []
    for word in asked.tolist():
        bags += [np.r_[ids[max(word - CONTEXT, 0) : word], ids[word + 1 : word + 1 + CONTEXT]], ids[word : word + 1]]
    starts = starts_of(np.array([len(bag) for bag in bags]))
    return Corpus(Bags(np.concatenate(bags), None, starts), np.arange(0, len(bags) + 1, 2), None)
