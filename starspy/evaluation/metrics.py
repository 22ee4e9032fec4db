"""This module runs `test`: it ranks the answers of a file block by block, and averages the metrics."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from starspy._native.assembly import BLANK
from starspy.config.modes import Mode
from starspy.config.run import Source
from starspy.config.schema import Options, with_event_defaults
from starspy.errors import InputError, ModelError, SettingError, counted
from starspy.evaluation.best_answers import BestAnswers
from starspy.evaluation.filters import KnownAnswers
from starspy.evaluation.per_label import LabelCounts
from starspy.evaluation.predictions import describe_examples
from starspy.evaluation.ranking import EvalResult, RankingEvaluator, split_lines
from starspy.model.embeddings import Embeddings
from starspy.retrieval.candidates import BagCandidates, Candidates, answers_for
from starspy.retrieval.search import calibration_for, lines_per_block
from starspy.system.arrays import Bytes
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs, replacing
from starspy.system.reporting import Reporter
from starspy.system.threads import ordered_map
from starspy.text.corpus import Bags
from starspy.text.inputs import Wanted, basedoc_of, open_inputs
from starspy.text.line_stats import LineCount, LineStats
from starspy.text.lines import Block
from starspy.text.sources import Input
from starspy.text.spill import SpillBags

Metrics = dict[str, Any]
OWN_ANSWER_ROWS = 256


class BlockResult(NamedTuple):
    """A worker thread returns this for one block of the test file."""

    block: Block
    statuses: Bytes
    result: EvalResult
    examples: list[bytes]


def evaluate(model: Embeddings, test_file: Source, options: Options, report: Reporter) -> Metrics:
    """Return the ranking metrics of a model on a test text, and write any -predictionFile."""
    wanted = [Wanted(test_file, "examples", parts=options.parts), basedoc_of(options)]
    wanted += [Wanted(each, "examples", "the given filter") for each in options.filter_file]
    inputs = open_inputs(wanted, model.settings, options)
    source, basedoc, filters = inputs[0] or Input(test_file), inputs[1], list(filter(None, inputs[2:]))
    if model.settings.train_mode == Mode.CONTEXT_TO_WORD:
        raise ModelError("mode 5 has no test; to test these vectors in another mode, give its -trainMode")
    if options.hold_out == "last" and model.settings.train_mode in (Mode.INPUT_TO_LABEL, Mode.FIRST_TO_SECOND):
        raise SettingError(f"-holdOut picks among a line's labels, which mode {model.settings.train_mode} does not do")
    threads, options = thread_count(options.thread), with_event_defaults(options, model.settings)
    targets = [] if options.prediction_file is None else [options.prediction_file]
    check_outputs(targets, [*(path for each in inputs if each for path in each.paths), model.vocabulary.origin])
    if model.settings.documents and source.is_table and not basedoc:  # The table's own answers are the candidates.
        blocks: Iterable[Block] = list(source.blocks(OWN_ANSWER_ROWS))
        candidates: Candidates = BagCandidates(model, _answers_in(model, blocks, options), threads)
    else:
        if model.settings.documents and source.is_table and model.settings.train_mode == Mode.LABEL_TO_OTHERS:
            report.warn("a row's answer is its text without the query, which a whole row outranks; leave out -basedoc")
        candidates = answers_for(model, basedoc, threads)
        blocks = source.blocks(lines_per_block(model.settings, len(candidates), options.best))
    best = BestAnswers(candidates, calibration_for(model, {}, report)) if options.per_label else None
    evaluator = RankingEvaluator(model, candidates, options, best.calibration.inverse_temperature if best else 0)
    known = KnownAnswers(evaluator, filters, threads, report) if filters else None
    report.detail(f"ranking among {counted(len(candidates), 'candidate')}")

    def test_block(block: Block) -> BlockResult:
        corpus, statuses, _, unknown = model.encode(block)
        batch = evaluator.make_batch(corpus, block.first_line)
        result = evaluator(corpus, batch, known.exclusions(block, batch) if known else None, unknown)
        examples = describe_examples(evaluator, corpus, result, statuses != BLANK) if targets else []
        model.check_unchanged()
        return BlockResult(block, statuses, result, examples)

    line_stats, missed, sums = LineStats(source.name, model.settings), LineCount(), Counter[str]()
    labels = LabelCounts(candidates, options.k or 1) if options.per_label else None
    with replacing(*targets) as outputs:
        for block, statuses, result, examples in ordered_map(test_block, blocks, threads):
            for output in outputs:
                output.write(
                    b"".join([b"Example %d:\n%s" % example for example in enumerate(examples, line_stats.lines)])
                )
            line_stats.add(block, statuses)
            missed.add(block, ~result.answered & (statuses != BLANK))
            sums.update(result.sums)
            if labels and best:
                labels.add(result)
                best.add(result, statuses != BLANK)
        line_stats.require_labels(answered=missed.count < line_stats.lines)
    for warning in line_stats.warnings():
        report.warn(warning)
    for note in line_stats.empty_cell_notes():
        report.note(note)
    if missed.count:
        report.note(
            f"counted as misses: {missed.count:,} of {counted(line_stats.lines, line_stats.unit)}, with no known "
            f"input or no {'answer left to rank' if options.exclude_lhs else 'known answer'} (first: {missed.first})"
        )
    ranked = max(line_stats.lines - missed.count, 1)
    # Rounded, since the last digits of a sum depend on where the blocks happened to end.
    figures: Metrics = {
        name: round(total / (ranked if name == "mean_rank" else line_stats.lines), 9) for name, total in sums.items()
    }
    if missed.count == line_stats.lines:
        figures["mean_rank"] = None  # Any number would be misread, and 0 as perfect.
    figures |= {"examples": line_stats.lines, "unranked": missed.count, "candidates": len(candidates)}
    return figures | {"per_label": labels.figures(), **best.figures(line_stats.lines)} if labels and best else figures


def _answers_in(model: Embeddings, blocks: Iterable[Block], options: Options) -> Bags:
    """Return the answers of all lines."""
    answers = SpillBags()
    for block in blocks:
        corpus = model.encode(block).corpus
        right = split_lines(corpus, model.settings.train_mode, options.hold_out == "last", block.first_line).right
        answers.append(right.only(right.sizes > 0))
    if not len(answers):
        raise InputError("no row of the test table has an answer with a word that the model knows")
    return answers.bags()
