"""`starspy embed` prints or saves the vector of each line."""

import io

import numpy as np

from starspy._native.printing import print_rows
from starspy.cli.flag_sets import LINES, MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Command, Invocation
from starspy.cli.models import QUERY_SETTINGS, open_for_command
from starspy.cli.output import as_fields, to_json
from starspy.cli.streaming import check_output, stream, warn_of_unknown_lines
from starspy.config.schema import FOR_TABLES, MAY_BE_MISSING, Options
from starspy.errors import SettingError
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.search import lines_per_block
from starspy.system.machine import thread_count
from starspy.system.outputs import Output, replacing
from starspy.system.reporting import Console
from starspy.system.threads import ordered_map
from starspy.text.inputs import Wanted, open_only_input
from starspy.text.lines import Block
from starspy.text.names import Names
from starspy.text.sources import Input


def run(call: Invocation) -> None:
    """Print the vector of each line, as tab-separated numbers. -output x.npy writes a NumPy array."""
    (path, lines), options = call.arguments, call.options
    as_array = (options.output or "").lower().endswith(".npy")
    if as_array and options.json:
        raise SettingError("-json cannot be written to a .npy file; leave it out, or choose another -output")
    model = open_for_command(path, call, QUERY_SETTINGS)
    source = open_only_input(Wanted(lines, "queries"), model.settings, options)
    check_output(options, [path, *source.paths])
    embedder = QueryEmbedder(model, "rhs" if options.side == "rhs" else "lhs")

    def answer(block: Block) -> memoryview:
        vectors = embedder.vectors(block)
        if block.ids is None:
            return print_rows(vectors, *((b'{"vector": [', b",", b"]}\n") if options.json else (b"", b"\t", b"\n")))
        if options.json:
            openings = Names.of([b'{"id": ' + to_json(id)[:-1] for id in block.ids])
            return print_rows(vectors, b', "vector": [', b",", b"]}\n", openings)
        return print_rows(vectors, b"\t", b"\t", b"\n", Names.of(as_fields(block.ids)))

    if options.output and as_array:
        with replacing(options.output) as [output]:
            _write_array(embedder, source, options, output)
    else:
        stream(answer, source, lines_per_block(model.settings), options)
    warn_of_unknown_lines(embedder)
    if model.sparse:
        Console().note("these vectors lack the model's sparse term, so their products are not predict's scores")


def _write_array(embedder: QueryEmbedder, source: Input, options: Options, output: Output) -> None:
    """Write the vectors as a .npy file. Its header has room for any count of rows, so that is filled in last."""
    dim, rows = embedder.model.settings.dim, 0
    blocks = source.blocks(lines_per_block(embedder.model.settings))
    parts = ordered_map(embedder.vectors, blocks, thread_count(options.thread))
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
    """Return the .npy header of a float32 matrix of this shape."""
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)})
    return buffer.getvalue()


COMMAND = Command(
    run,
    example="starspy embed tags posts.txt -output posts.npy",
    arguments=(MODEL, LINES),
    shown=("side", "output", "json", *FOR_TABLES, *MAY_BE_MISSING, "thread", "device"),
    hidden=SETTINGS_AND_COMMON,
)
