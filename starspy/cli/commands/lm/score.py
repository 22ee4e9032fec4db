"""`starspy lm score` says how likely each line is, or passes on the likely ones."""

from functools import partial
from itertools import compress

import numpy as np

from starspy._native.printing import print_rows
from starspy.cli.commands.lm._shared import LINES, MODEL, TEXT, open_query
from starspy.cli.flag_sets import QUIET
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import as_fields, finite, with_ids
from starspy.cli.streaming import stream
from starspy.errors import SettingError
from starspy.language.lm.model import Model
from starspy.language.lm.scoring import BLOCK_LINES, expects_unknown_words, score_lines
from starspy.system.reporting import Console
from starspy.text.lines import Block
from starspy.text.names import Names


def run(call: Invocation) -> None:
    """Print each line's log10 probability, its perplexity, and its number of unknown words."""
    (model, source), options = open_query(call), call.options
    if options.max_perplexity is None:
        stream(partial(_scores, model, options.json), source, BLOCK_LINES, options)
    elif options.json or source.is_table:
        raise SettingError("-maxPerplexity passes on plain lines; otherwise, filter by the printed perplexity")
    else:
        if expects_unknown_words(model):
            Console().warn(
                "this model has learnt that unknown words are common, so junk passes; train without -minCount"
            )
        stream(partial(_likely_lines, model, options.max_perplexity), source, BLOCK_LINES, options)


def _scores(model: Model, as_json: bool, block: Block) -> bytes | memoryview:
    scores = score_lines(model, block)
    if as_json:
        rows = zip(*(each.round(4).tolist() for each in scores), strict=True)
        return with_ids([finite(dict(zip(scores._fields, row, strict=True))) for row in rows], block.ids)
    with np.errstate(over="ignore"):
        columns = np.column_stack(scores).astype(np.float32)
    ids = Names.of(as_fields(block.ids)) if block.ids else None
    return print_rows(columns, b"\t" if block.ids else b"", b"\t", b"\n", ids)


def _likely_lines(model: Model, most: float, block: Block) -> bytes:
    # A block can end between the two bytes of a CRLF, whose second is then dropped.
    is_parted = block.text.endswith(b"\r") and (block.lines == 1 or b"\n" in block.text)
    lines = (block.text + b"\n" * is_parted).splitlines(keepends=True)
    return b"".join(compress(lines, (score_lines(model, block).perplexity < most).tolist()))


COMMAND = Command(
    run,
    example="starspy lm score english crawl.txt -maxPerplexity 1000",
    arguments=(MODEL, LINES),
    shown=("max_perplexity", "json", "output", "id_column", *TEXT),
    hidden=QUIET,
)
