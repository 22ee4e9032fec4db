"""For filtered ranking, this module reads the other correct answers of each query from -filterFile."""

from dataclasses import replace

import numpy as np

from starspy._native import lookup
from starspy._native.assembly import UNKNOWN_LABEL
from starspy.evaluation.ranking import EvalBatch, RankingEvaluator
from starspy.retrieval.duplicates import Exclusions
from starspy.system.arrays import Bytes, Indices, Keys
from starspy.system.reporting import Reporter
from starspy.system.threads import ordered_map
from starspy.text.assembly import TypeTable, assemble, line_rules
from starspy.text.line_stats import LineStats
from starspy.text.lines import Block
from starspy.text.names import Names
from starspy.text.sources import Input
from starspy.text.tokeniser import Tokeniser, label_prefix

FIRST_LABEL = 1 << 29  # Token hashes stand in for rows here, and those of labels start at this number.


class KnownAnswers:
    """This holds each pair of a query and an answer that occurs in the filter files."""

    def __init__(self, test: RankingEvaluator, sources: list[Input], threads: int, report: Reporter) -> None:
        self._model = model = test.model
        self._duplicates = test.candidates.duplicates

        def pairs_in(block: Block) -> tuple[Block, Bytes, int, Keys, Indices]:
            corpus, statuses, *_ = model.encode(block)
            batch = test.make_batch(corpus, block.first_line)
            found, groups = self._duplicates.find(batch.truth.keys)
            queries = self._query_keys(block, batch)[batch.truth.query_ids[found]]
            return block, statuses, len(groups), *_distinct(queries, groups)

        queries, answers = [], []
        for source in sources:
            line_stats, known = LineStats(source.name, model.settings), 0
            for block, statuses, count, new_queries, new_answers in ordered_map(pairs_in, source.blocks(), threads):
                line_stats.add(block, statuses)
                queries.append(new_queries)
                answers.append(new_answers)
                known += count
            line_stats.require_labels()
            # A test's documents are often others than those of training, but its labels are not.
            if known <= line_stats.lines / 2 and not model.settings.documents:
                report.warn(f"many lines of {source.name} have no known answer to filter; is its format right?")
        self._queries, self._answers = _distinct(np.concatenate(queries), np.concatenate(answers))

    def exclusions(self, block: Block, batch: EvalBatch) -> Exclusions:
        """Return the known answers to the batch's queries, as candidates to exclude."""
        keys = self._query_keys(block, batch)
        starts, ends = np.searchsorted(self._queries, keys), np.searchsorted(self._queries, keys, "right")
        excluded = Exclusions(self._duplicates, len(keys))
        excluded.add_groups(np.column_stack([np.arange(len(keys)), starts, ends]), self._answers)
        return excluded

    def _query_keys(self, block: Block, batch: EvalBatch) -> Keys:
        """Return a key for each query. It hashes tokens, not rows, so that unknown words tell queries apart."""
        settings, vocabulary = replace(self._model.settings, ngrams=1), self._model.vocabulary
        scan = Tokeniser(settings).scan(block)
        token_types = Names.from_lines(scan.new_types)
        rows = vocabulary.find(token_types, label_prefix(settings))
        hashes = lookup.ngram_hashes(token_types) & (FIRST_LABEL - 1)
        hashes[(rows >= vocabulary.words) | (rows == UNKNOWN_LABEL)] += FIRST_LABEL
        hashed = assemble(scan, TypeTable(hashes, None, None, None, None), line_rules(settings, True), FIRST_LABEL)
        return hashed.corpus.merged(batch.on_left).keys()


def _distinct(queries: Keys, answers: Indices) -> tuple[Keys, Indices]:
    """Return each pair of a query and an answer once, sorted by query."""
    order = np.lexsort((answers, queries))
    queries, answers = queries[order], answers[order]
    first = np.ones(len(order), bool)
    first[1:] = (queries[1:] != queries[:-1]) | (answers[1:] != answers[:-1])
    return queries[first], answers[first]
