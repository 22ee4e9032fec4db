"""`starspy score` scores given pairs."""

import math

import numpy as np

from starspy._native import printing
from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.models import QUERY_SETTINGS, open_for_command
from starspy.cli.output import with_ids
from starspy.cli.streaming import answers, check_output, stream
from starspy.config.schema import FOR_TABLES, MAY_BE_MISSING
from starspy.retrieval.pairs import PairScorer
from starspy.retrieval.search import calibration_for
from starspy.system.arrays import Floats
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.lines import Block
from starspy.text.table_names import table_format


def run(call: Invocation) -> None:
    """Print the score of each pair: a text, a tab, and a label or another text.

    A pair with a side that the model does not know gets an empty line.
    """
    (path, lines), options = call.arguments, call.options
    model = open_for_command(path, call, (*QUERY_SETTINGS, "temperature") if options.prob else QUERY_SETTINGS)
    source = open_only_input(Wanted(lines, "pairs"), model.settings, options)
    check_output(options, [path, *source.paths])
    scorer = PairScorer(model, calibration_for(model, call.settings, Console()) if options.prob else None)

    def answer(block: Block) -> bytes:
        if options.json:
            return with_ids([{"score": score} for score in _numbers(scorer(block))], block.ids)
        return with_ids([text.decode() for text in _texts(scorer(block))], block.ids)

    if options.output and options.output.lower().endswith(f".{table_format(options.output)}"):
        from starspy.cli.result_table import write_scores

        blocks = answers(lambda block: (block, _numbers(scorer(block))), source, scorer.lines_per_block, options)
        write_scores(blocks, options)
    else:
        stream(answer, source, scorer.lines_per_block, options)
    if warning := scorer.warning():
        Console().warn(warning)


def _texts(scores: Floats) -> list[bytes]:
    texts = bytes(printing.print_rows(np.nan_to_num(scores)[:, None], b"", b" ", b" ")).split()
    return [b"" if math.isnan(score) else text for score, text in zip(scores.tolist(), texts, strict=True)]


def _numbers(scores: Floats) -> list[float | None]:
    return [float(text) if text else None for text in _texts(scores)]


COMMAND = Command(
    run,
    example="printf 'where is my card?\\tcard_arrival\\n' | starspy score tickets",
    arguments=(MODEL, Argument("FILE", "A pair on each line, or a table of them; by default, standard input.", "-")),
    shown=("prob", "temperature", "json", "output", *FOR_TABLES, *MAY_BE_MISSING, "thread", "device"),
    hidden=SETTINGS_AND_COMMON,
)
