"""This module writes matches or scores as a table with a row for each, for an -output such as results.csv."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from starspy._native import printing
from starspy.cli.output import json_lines
from starspy.cli.records import spelt
from starspy.config.schema import Options
from starspy.errors import OutputError, SettingError, explained
from starspy.retrieval.search import Matches, Search
from starspy.system.arrays import group_ids, starts_of
from starspy.system.outputs import replacing
from starspy.text.lines import Block
from starspy.text.names import encode
from starspy.text.table_names import table_format
from starspy.text.tables import database

Batch = dict[str, list[Any]]  # some rows, column by column
MATCH_TYPES = {"id": "VARCHAR", "rank": "INTEGER", "name": "VARCHAR", "score": "DOUBLE"}
SCORE_TYPES = {"id": "VARCHAR", "score": "DOUBLE"}
EXPLANATION_TYPES = {"raised": "VARCHAR", "lowered": "VARCHAR"}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def write_matches(search: Search, blocks: Iterable[tuple[Block, Matches]]) -> None:
    """Write a row for each match."""
    types = MATCH_TYPES | (EXPLANATION_TYPES if search.options.explain else {})
    _write((_match_rows(search, ids, matches) for ids, matches in _identified(blocks)), types, search.options)


def write_scores(blocks: Iterable[tuple[Block, list[float | None]]], options: Options) -> None:
    """Write a row for each pair. One without a score gets an empty cell."""
    _write(({"id": ids, "score": scores} for ids, scores in _identified(blocks)), SCORE_TYPES, options)


def _write(batches: Iterable[Batch], types: dict[str, str], options: Options) -> None:
    """Write the rows in the format that the ending of -output names."""
    format = table_format(path := options.output or "")
    if not path.lower().endswith(f".{format}"):
        raise SettingError(f"-output writes tables as .csv, .tsv, .jsonl or .parquet, and {path} is none of those")
    if options.json and format != "jsonl":
        raise SettingError(f"-json cannot be written to {path}; leave it out, or choose another -output")
    with replacing(path) as [output]:
        if format == "parquet":
            output.write_all(_parquet(batches, types))
        elif format == "jsonl":
            output.write_all(map(_json_lines, batches))
        else:
            separator = "," if format == "csv" else "\t"
            output.write(separator.join(types).encode() + b"\n")
            output.write_all(_separated(batch, separator) for batch in batches)


def _identified[Result](blocks: Iterable[tuple[Block, Result]]) -> Iterator[tuple[list[str], Result]]:
    """Yield each block's result with the ids of its lines. A line without an id goes by its number, from 1."""
    first = 1
    for block, result in blocks:
        first += block.rows.skipped if block.rows else 0
        yield block.ids or list(map(str, range(first, first + block.lines))), result
        first += block.lines


def _match_rows(search: Search, ids: list[str], matches: Matches) -> Batch:
    lines = group_ids(starts := starts_of(matches.counts))
    batch: Batch = {
        "id": [ids[line] for line in lines.tolist()],
        "rank": (np.arange(len(lines)) - starts[lines] + 1).tolist(),
        "name": search.candidates.keys_of(matches.indices).as_strings(),
        "score": printing.as_printed(matches.scores).tolist(),
    }
    if matches.explanations is not None:
        batch["raised"], batch["lowered"] = spelt(matches.explanations)
    return batch


def _separated(batch: Batch, separator: str) -> bytes:
    columns = [
        cells if name in ("rank", "score") else list(map(cache(_as_text), cells)) for name, cells in batch.items()
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(zip(*columns, strict=True))
    return encode(text.getvalue())


def _as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula. A negative number is none."""
    return (
        f"'{cell}" if cell.lstrip(" ").startswith(FORMULA_STARTS) and not re.fullmatch(r"-\d+(\.\d+)?", cell) else cell
    )


def _json_lines(batch: Batch) -> bytes:
    return json_lines([dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)])


def _parquet(batches: Iterable[Batch], types: dict[str, str]) -> Iterator[bytes]:
    """Yield the bytes of a Parquet file. DuckDB converts it from a temporary file, so that memory stays bounded."""
    connection, action = database.connect(None), f"cannot keep the results in {tempfile.gettempdir()}"
    with explained(OutputError, action), tempfile.TemporaryFile() as rows, tempfile.TemporaryFile() as table:
        for batch in batches:
            # Parquet holds only UTF-8. A doubled backslash is matched too, so that it cannot start an escape.
            rows.write(re.sub(rb"\\(?:(\\)|udc..)", lambda it: it[0] if it[1] else rb"\ufffd", _json_lines(batch)))
        rows.flush()
        source = f"read_json('/dev/fd/{rows.fileno()}', format = 'newline_delimited', columns = {types})"
        try:
            connection.execute(
                f"COPY (FROM {source}) TO '/dev/fd/{table.fileno()}' (FORMAT parquet, USE_TMP_FILE false)"
            )
        except database.import_duckdb().Error as error:
            raise OutputError(f"{action}: {error}") from None
        yield from iter(partial(table.read, 1 << 20), b"")
