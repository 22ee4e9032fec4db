"""-filterFile: the other answers that are known for a query."""

from dataclasses import replace

import numpy as np

from starspy._native import lookup
from starspy._native.assembly import UNKNOWN_LABEL
from starspy.arrays import Bytes, Keys, matching
from starspy.corpus import Layout, Lexicon, assemble
from starspy.diagnosis import Census
from starspy.inputs import Block, Input
from starspy.names import Names
from starspy.parallel import ordered_map
from starspy.scoring import LineTest, Questions
from starspy.tagged import Tagged
from starspy.tokens import Tokeniser, label_prefix

FIRST_LABEL = 1 << 30


class KnownAnswers:
    def __init__(self, test: LineTest, sources: list[Input], threads: int) -> None:
        self._model = model = test.model

        def pairs_in(block: Block) -> tuple[Block, Bytes, Keys, Keys]:
            corpus, verdicts = model.encode(block)
            questions = test.ask(corpus, block.first_line)
            return block, verdicts, self._query_keys(block, questions)[questions.truth.owners], questions.truth.keys

        queries, answers = [], []
        for source in sources:
            census = Census(source.name, model.settings)
            for block, verdicts, some_queries, some_answers in ordered_map(pairs_in, source.blocks(), threads):
                census.add(block, verdicts)
                queries.append(some_queries)
                answers.append(some_answers)
            census.require_labels()
        order = np.argsort(all_queries := np.concatenate(queries))
        self._queries, self._answers = all_queries[order], np.concatenate(answers)[order]

    def to(self, block: Block, questions: Questions) -> Tagged:
        owners, places = matching(self._queries, self._query_keys(block, questions))
        return Tagged(owners, self._answers[places])

    def _query_keys(self, block: Block, questions: Questions) -> Keys:
        """By hashes in place of rows: queries that differ only in words that the model lacks are still not the same."""
        settings, vocabulary = replace(self._model.settings, ngrams=1), self._model.vocabulary
        scan = Tokeniser(settings).scan(block)
        spellings = Names.from_lines(scan.fresh)
        rows = vocabulary.find(spellings, label_prefix(settings))
        hashes = lookup.ngram_hashes(spellings) & (FIRST_LABEL - 1)
        hashes[(rows >= vocabulary.words) | (rows == UNKNOWN_LABEL)] += FIRST_LABEL
        spelled = assemble(scan, Lexicon(hashes, None, None, None, None), Layout.of(settings, True), FIRST_LABEL)
        return spelled.corpus.merged(questions.on_left).keys()
