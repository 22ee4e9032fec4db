"""`test`: a file's lines are scored block by block, and the sums become figures."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from starspy._native.assembly import BLANK
from starspy.arrays import Bytes, Indices, Keys
from starspy.candidates import Candidates, answers_for
from starspy.config import Options
from starspy.diagnosis import Census, Tally
from starspy.errors import ModelError, counted
from starspy.inputs import Block, Input, check_one_reader
from starspy.machine import thread_count
from starspy.model import Embeddings
from starspy.outputs import check_outputs, replacing
from starspy.parallel import ordered_map
from starspy.predictions import describe_examples
from starspy.reporting import Reporter
from starspy.scoring import KnownAnswers, LineTest, Result
from starspy.search import lines_per_block

Figures = dict[str, Any]


class Outcome(NamedTuple):
    block: Block
    verdicts: Bytes
    result: Result
    examples: list[bytes]


def evaluate(model: Embeddings, source: Input, options: Options, report: Reporter) -> Figures:
    if model.settings.train_mode == 5:
        raise ModelError("mode 5 has no test; to test these vectors in another mode, give its -trainMode")
    threads = thread_count(options.thread)
    basedoc = [] if options.basedoc is None else [Input(options.basedoc, name="the given basedoc")]
    filters = [Input(path, name="the given filter") for path in options.filter_file]
    targets = [] if options.prediction_file is None else [options.prediction_file]
    check_one_reader(source, *basedoc, *filters)
    paths = [path for each in (source, *basedoc, *filters) for path in each.paths]
    check_outputs(targets, [*paths, model.vocabulary.origin])
    candidates = answers_for(model, basedoc[0] if basedoc else None, threads)
    test = LineTest(model, candidates, options, _known_answers(LineTest(model, candidates, options), filters, threads))
    report.detail(f"ranking among {counted(len(candidates), 'candidate')}")

    def test_block(block: Block) -> Outcome:
        corpus, verdicts = model.encode(block)
        result = test(corpus, block.first_line)
        examples = describe_examples(test, corpus, result, verdicts != BLANK) if targets else []
        return Outcome(block, verdicts, result, examples)

    census, missed, sums = Census(source.name, model.settings), Tally(), Counter[str]()
    labels = LabelCounts(candidates, options.k or 1) if options.per_label else None
    blocks = source.blocks(lines_per_block(model.settings, len(candidates), options.best))
    with replacing(*targets) as outputs:
        for block, verdicts, result, examples in ordered_map(test_block, blocks, threads):
            for output in outputs:
                output.write(b"".join([b"Example %d:\n%s" % example for example in enumerate(examples, census.lines)]))
            census.add(block, verdicts)
            missed.add(block, ~result.answered & (verdicts != BLANK))
            sums.update(result.sums)
            if labels:
                labels.add(result)
        census.require_labels()
    if missed.count:
        report.note(
            f"counted as misses: {missed.count:,} of {counted(census.lines, 'line')}, with no known input or "
            f"no {'answer left to rank' if options.exclude_lhs else 'known answer'} (first: {missed.first})"
        )
    ranked = max(census.lines - missed.count, 1)
    # Rounded, since the last digits of a sum depend on where the blocks happened to end.
    figures: Figures = {
        name: round(it / (ranked if name == "mean_rank" else census.lines), 9) for name, it in sums.items()
    }
    figures |= {"examples": census.lines, "unranked": missed.count, "candidates": len(candidates)}
    return figures | {"per_label": labels.figures()} if labels else figures


def _known_answers(test: LineTest, sources: list[Input], threads: int) -> KnownAnswers | None:
    def pairs_in(block: Block) -> tuple[Block, Bytes, Keys, Keys]:
        corpus, verdicts = test.model.encode(block)
        questions = test.ask(corpus, block.first_line)
        return block, verdicts, questions.left.keys()[questions.truth.owners], questions.truth.keys

    queries, answers = [], []
    for source in sources:
        census = Census(source.name, test.model.settings)
        for block, verdicts, some_queries, some_answers in ordered_map(pairs_in, source.blocks(), threads):
            census.add(block, verdicts)
            queries.append(some_queries)
            answers.append(some_answers)
        census.require_labels()
    if not queries:
        return None
    order = np.argsort(all_queries := np.concatenate(queries))
    return KnownAnswers(all_queries[order], np.concatenate(answers)[order])


class LabelCounts:
    """-perLabel: a label is predicted for a line if it is among that line's k best."""

    def __init__(self, candidates: Candidates, k: int) -> None:
        self._candidates, self._k = candidates, k
        self._support, self._right, self._wrong = np.zeros((3, len(candidates)), np.int64)

    def add(self, result: Result) -> None:
        answers, keys = result.answers, result.questions.truth.keys
        hits = answers.places < self._k
        np.add.at(self._support, self._places(keys[result.distinct]), 1)
        np.add.at(self._right, self._places(keys[answers.which[hits]]), 1)
        room = (self._k - np.bincount(answers.owners[hits], minlength=len(result.answered))) * (
            result.questions.left.sizes > 0
        )
        others = result.others.places
        np.add.at(self._wrong, others[(np.arange(others.shape[1]) < room[:, None]) & (others >= 0)], 1)

    def _places(self, keys: Keys) -> Indices:
        return self._candidates.matching(keys)[1]

    def figures(self) -> dict[str, dict[str, float]]:
        """For the labels that occur or are predicted, most frequent first."""
        places = np.flatnonzero(self._support + self._wrong)
        places = places[np.argsort(-self._support[places], kind="stable")]
        counts = np.column_stack([self._support, self._right, self._right + self._wrong])[places].tolist()
        return {
            name: {
                "precision": right / max(predicted, 1),
                "recall": right / max(support, 1),
                "f1": 2 * right / (predicted + support),
                "support": support,
            }
            for name, (support, right, predicted) in zip(
                self._candidates.names_of(places).as_strings(), counts, strict=True
            )
        }
