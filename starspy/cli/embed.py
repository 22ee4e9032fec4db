import io
from functools import partial

import numpy as np

from starspy._native.printing import print_rows
from starspy.cli.arguments import Command, Invocation
from starspy.cli.flag_sets import ANYWHERE, FOREIGN, LINES, MODEL
from starspy.cli.models import load
from starspy.cli.streaming import stream
from starspy.config import Options
from starspy.errors import SettingError
from starspy.inputs import Block, Input
from starspy.machine import thread_count
from starspy.model import Embeddings
from starspy.outputs import Output, check_outputs, replacing
from starspy.parallel import ordered_map
from starspy.search import embed_block, lines_per_block


def run(call: Invocation) -> None:
    """Print the vector of each line, as tab-separated numbers. -output x.npy writes a NumPy array."""
    (path, lines), options = call.arguments, call.options
    source = Input(lines)
    to_file = options.output not in (None, "-")
    check_outputs([options.output] if options.output and to_file else [], [path, *source.paths])
    as_array = (options.output or "").lower().endswith(".npy")
    if as_array and options.json:
        raise SettingError("-json cannot be written to a .npy file; leave it out, or choose another -output")
    model = load(path, call.settings)
    most_lines = lines_per_block(model.settings)
    layout = (b'{"vector": [', b",", b"]}\n") if options.json else (b"", b"\t", b"\n")

    def answer(block: Block) -> memoryview:
        return print_rows(embed_block(model, block, options.side), *layout)

    if not options.output or not to_file:
        stream(answer, source, most_lines, options)
        return
    with replacing(options.output) as [output]:
        if as_array:
            _write_array(model, source, options, output)
        else:
            output.write_all(ordered_map(answer, source.blocks(most_lines), thread_count(options.thread)))


def _write_array(model: Embeddings, source: Input, options: Options, output: Output) -> None:
    """NumPy leaves room in its header for the count of rows to grow, so it can be filled in last."""
    dim, rows = model.settings.dim, 0
    blocks = source.blocks(lines_per_block(model.settings))
    parts = ordered_map(partial(embed_block, model, side=options.side), blocks, thread_count(options.thread))
    if output.draft is None:  # A pipe cannot be rewound, so its header has to wait for the last row.
        parts = iter(kept := list(parts))
        rows = sum(map(len, kept))
    output.write(_header(rows, dim))
    for vectors in parts:
        output.write(vectors.tobytes())
        rows += len(vectors)
    if output.draft:
        output.rewrite_start(_header(rows, dim))


def _header(rows: int, dim: int) -> bytes:
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)})
    return buffer.getvalue()


COMMAND = Command(
    run,
    example="starspy embed tags posts.txt -output posts.npy",
    arguments=(MODEL, LINES),
    shown=("side", "output", "json", *FOREIGN, "thread"),
    ignored=ANYWHERE,
)
