"""`starspy score` scores given pairs."""

import math

import numpy as np

from starspy._native import printing
from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Argument, Command, Invocation
from starspy.cli.models import QUERY_SETTINGS, open_for_command
from starspy.cli.output import with_ids
from starspy.cli.streaming import check_output, stream
from starspy.config.schema import FOR_TABLES, MAY_BE_MISSING
from starspy.retrieval.pairs import PairScorer
from starspy.retrieval.search import calibration_for
from starspy.system.reporting import Console
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.lines import Block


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
        scores = scorer(block)
        texts = bytes(printing.print_rows(np.nan_to_num(scores)[:, None], b"", b" ", b" ")).split()
        texts = [b"" if math.isnan(score) else text for score, text in zip(scores.tolist(), texts, strict=True)]
        return with_ids(
            [{"score": float(it) if it else None} if options.json else it.decode() for it in texts], block.ids
        )

    stream(answer, source, scorer.lines_per_block, options)
    if warning := scorer.warning():
        Console().warn(warning)


COMMAND = Command(
    run,
    example="printf 'where is my card?\\tcard_arrival\\n' | starspy score tickets",
    arguments=(MODEL, Argument("FILE", "A pair on each line, or a table of them; by default, standard input.", "-")),
    shown=("prob", "temperature", "json", "output", *FOR_TABLES, *MAY_BE_MISSING, "thread", "device"),
    hidden=SETTINGS_AND_COMMON,
)
