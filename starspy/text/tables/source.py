"""A table is read through the interface of any other input, as blocks of lines."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

from starspy.config.run import Source
from starspy.config.schema import Options
from starspy.config.tables import Columns
from starspy.config.text import TextSettings
from starspy.errors import InputError, OutputError, SettingError, explained
from starspy.system.streams import name_of
from starspy.text.lines import Block, Rows
from starspy.text.names import encode
from starspy.text.sources import Input
from starspy.text.tables import database
from starspy.text.tables.cells import BLOCK_ROWS, LineWriter
from starspy.text.tables.events import read_histories
from starspy.text.tables.files import matching_paths, plain_file
from starspy.text.tables.layout import Layout, Role, layout_of, wanted_names
from starspy.text.tables.table import Table
from starspy.text.triples import TripleWriter


@dataclass(frozen=True)
class TableRequest:
    """This says how one table is to be read."""

    role: Role
    format: str  # a choice of -table, or "" for a DataFrame
    columns: Columns
    given: Columns  # those of the columns that the user has named for this table
    settings: TextSettings
    options: Options
    folder: str | None  # for copies and for sorting


class TableInput(Input):
    """A DataFrame, a table's file, or the files of a glob, as lines."""

    is_table = True

    def __init__(self, source: Source, request: TableRequest, name: str) -> None:
        source = os.fspath(source) if isinstance(source, os.PathLike) else source
        self._files = ExitStack()
        self._first_file: IO[bytes] | None = None
        self._connection: Any = None
        self._frame, self.request = None if isinstance(source, str) else source, request
        self.paths = matching_paths(source) if isinstance(source, str) else []
        self.name = name_of(source) if isinstance(source, str) else name
        self.may_wait, self.reading = False, (request.format, request.options.encoding)
        database.import_duckdb()

    def __del__(self) -> None:
        self._files.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Let a worker of a cluster open the files for itself."""
        options = Options(encoding=self.request.options.encoding, thread=self.request.options.thread)
        return _reopened, (list(map(os.path.abspath, self.paths)), replace(self.request, options=options), self.name)

    def first_table(self) -> Table:
        """Return the first of the tables, whose header can be checked before any work."""
        if self._connection is None:
            self._connection = database.connect(self.request.options.thread)
        return next(self._tables(self._connection))

    def layout(self, table: Table) -> Layout:
        request = self.request
        return layout_of(table, request.role, request.columns, request.given, request.settings)

    def prefer_remembered(self, table: Table, remembered: Columns) -> None:
        """Read the model's own text columns if the table lacks the given ones, which are then meant for the queries."""
        request, flag = self.request, "text_column"
        if flag in request.given and flag in remembered and not all(table.named_by(request.given[flag]).values()):
            given = {name: value for name, value in request.given.items() if name != flag}
            self.request = replace(request, columns={**request.columns, flag: remembered[flag]}, given=given)

    def _read(self, most_lines: int) -> Iterator[Block]:
        """Yield the rows, or each user's items, as blocks of lines."""
        if "user_column" in self.request.columns and self.layout(self.first_table()).user:
            yield from self._event_blocks(most_lines)
            return
        has_ids = None
        for table in self._tables(self._connection or database.connect(self.request.options.thread)):
            layout = self.layout(table)
            if has_ids not in (None, has_ids := bool(layout.id)):
                raise InputError(f"only some files of {self.name} have the -idColumn, and {table.name} differs")
            yield from self._row_blocks(table, layout, min(most_lines, BLOCK_ROWS))

    def _tables(self, connection: Any) -> Iterator[Table]:
        """Yield each table, whose file is open until the next is asked for."""
        request = self.request
        wanted = wanted_names(request.columns) | wanted_names(request.settings.columns or {})
        if self._frame is not None:
            yield Table.of_frame(connection, self._frame, self.name, wanted)
        for number, path in enumerate(self.paths):
            with self._file(path, number) as file:
                yield Table.of_file(connection, file, name_of(path), request.format, wanted)

    def _file(self, path: str, number: int) -> AbstractContextManager[IO[bytes]]:
        """Open one file. The first stays open, since it is looked at more than once and may be a pipe's copy."""
        request = self.request
        opening = plain_file(path, request.format != "parquet", request.options.encoding, request.folder)
        if number:
            return opening
        self._first_file = self._first_file or self._files.enter_context(opening)
        return nullcontext(self._first_file)

    def _row_blocks(self, table: Table, layout: Layout, size: int) -> Iterator[Block]:
        request = self.request
        role, count = request.role, len(layout.texts)
        if role == "pairs" and count + bool(layout.labels) < 2:
            raise SettingError("pairs need two columns: -textColumn A,B, or -textColumn A -labelColumn B")
        has_tags = "label_column" not in request.columns and not request.settings.documents
        writer = LineWriter(request.settings, request.columns.get("label_sep"), has_tags)
        facts = TripleWriter(request.settings)
        write = {"examples": writer.examples, "pairs": writer.pairs}.get(role, writer.queries)
        cells = [column.text() for column in layout.texts]
        cells += [column.text(lists_as_json=True) for column in (layout.labels, layout.negatives, layout.id) if column]
        for first_row, empty_before, batch in _filled_runs(table, cells, size):
            columns: list[Any] = list(zip(*batch, strict=True))[:-1]
            ids = list(map(str.strip, columns[-1])) if layout.id else None
            like = Block(b"", len(batch), table.name, first_row, rows=Rows("row", ids))
            if request.settings.triples:
                yield facts.block([row[:3] for row in batch], role, like)
                continue
            lines = write(columns[:count], columns[count] if layout.labels else None)
            lines = writer.with_negatives(lines, columns[-1]) if layout.negatives else lines
            rows = Rows(
                "row",
                ids,
                texts=[" ".join(filter(None, row[: count or 1])) for row in batch] if role == "documents" else None,
                skipped=empty_before + (lines.count("") if role == "examples" else 0),
            )
            yield like._replace(text=encode("\n".join([*lines, ""])), rows=rows)

    def _event_blocks(self, most_lines: int) -> Iterator[Block]:
        request = self.request
        with explained(OutputError, f"cannot sort {self.name} in {request.folder or tempfile.gettempdir()}"):
            spill = tempfile.TemporaryDirectory(prefix=".starspy-", dir=request.folder)
        with spill as folder, closing(database.connect(request.options.thread, folder)) as connection:
            tables = ((table, self._event_layout(table)) for table in self._tables(connection))
            histories = read_histories(connection, tables, request.settings, request.folder, request.role == "queries")
        return histories.blocks(self.name, most_lines, with_ids=request.role != "examples")

    def _event_layout(self, table: Table) -> Layout:
        """Return the layout of one of several tables of events, all of which need the users of the first."""
        if not (layout := self.layout(table)).user:
            raise table.missing("user_column", self.request.columns["user_column"])
        return layout


def _filled_runs(table: Table, cells: list[str], size: int) -> Iterator[tuple[int, int, list[tuple[str, ...]]]]:
    """Yield each run of rows that are not empty, with the number of its first and of the empty ones before it."""
    number, empty = 1, 0
    for batch in table.batches([*cells, table.is_filled], size):
        for is_filled, group in groupby(batch, itemgetter(-1)):
            rows = list(group)
            if is_filled:
                yield number, empty, rows
            number, empty = number + len(rows), 0 if is_filled else empty + len(rows)


def _reopened(paths: list[str], request: TableRequest, name: str) -> TableInput:
    source = TableInput(paths[0], request, name)
    source.paths, source.name = paths, name
    return source
