"""A table is one file or one DataFrame, whose columns are found by name and read as text."""

import csv
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import IO, Any, NamedTuple

from starspy.config.flags import spell, suggestion
from starspy.errors import InputError
from starspy.text.tables.database import explained_reading, identifier, literal

HEADER_ROWS = 20  # A title and notes may take this many rows above the header.
LONGEST_ROW = 1 << 24  # bytes
# Left to itself, DuckDB would take # for a comment, and expect no quotes if the first rows have none.
# Tab-separated files come both with and without quoting, so there it has to look.
DIALECTS = {"csv": "quote = '\"', escape = '\"', comment = ''", "tsv": "delim = '\t', comment = ''"}


class Column(NamedTuple):
    """One column, with its name in the header, its name in SQL, and DuckDB's name for its type."""

    name: str
    sql: str
    type: str

    def text(self, lists_as_json: bool = False) -> str:
        """Return SQL for the cells as text, with '' for an empty one. A list's items get spaces between them."""
        cell, joined = self.sql, "to_json({})::VARCHAR" if lists_as_json else "array_to_string({}, ' ')"
        if self.type == "JSON":
            items = joined.format(f"list_filter({cell} ->> '$[*]', lambda item: item IS NOT NULL)")
            cell = f"CASE WHEN starts_with({cell}, '[') THEN {items} ELSE {cell} ->> '$' END"
        elif self.type.endswith("]"):
            cell = joined.format(f"list_filter({cell}::VARCHAR[], lambda item: item IS NOT NULL)")
        elif self.type in ("FLOAT", "DOUBLE"):  # pandas makes floats of whole numbers if one of them is missing.
            cell = f"nullif(regexp_replace({cell}::VARCHAR, '\\.0$', ''), 'nan')"
        elif self.type == "BLOB":
            cell = f"decode({cell})"
        return f"coalesce(({cell})::VARCHAR, '')"


class Table:
    """A table has its columns, and `rows`: the SQL that follows FROM in a query of its rows."""

    def __init__(self, connection: Any, name: str, format: str) -> None:
        self.connection, self.name, self._format = connection, name, format
        self.columns: list[Column] = []
        self.rows = ""

    @staticmethod
    def of_frame(connection: Any, frame: Any, name: str) -> "Table":
        """Return the table of a DataFrame."""
        table = Table(connection, name, "a table")
        with table.explained():
            connection.register("frame", frame if hasattr(frame, "iloc") else _ArrowStream(frame))
            table._describe("frame")
        return table

    @staticmethod
    def of_file(connection: Any, file: IO[bytes], name: str, format: str, zstd: bool, wanted: set[str]) -> "Table":
        """Return the table in an open file. The `wanted` names of columns tell a header from a title above it."""
        if not os.fstat(file.fileno()).st_size:
            raise InputError(f"{name} is empty")
        table = Table(connection, name, {"jsonl": "JSON Lines", "parquet": "Parquet"}.get(format, format.upper()))
        path = literal(f"/dev/fd/{file.fileno()}")
        text = f"{path}, compression = '{'zstd' if zstd else 'none'}'"
        with table.explained():
            if format == "parquet":
                table._describe(f"read_parquet({path})")
            elif format == "jsonl":
                table._describe_json(text)
            else:
                options = f"{text}, header = false, all_varchar = true, max_line_size = {LONGEST_ROW}"
                table._find_header(f"{options}, buffer_size = {LONGEST_ROW}, {DIALECTS[format]}", wanted, file)
        return table

    def explained(self) -> AbstractContextManager[None]:
        """Return a context that turns DuckDB's errors into ours."""
        return explained_reading(self.name, self._format)

    def find(self, name: str) -> Column | None:
        """Return the column of that name, in any letter case if none has it exactly."""
        found = [column for column in self.columns if column.name == name]
        found = found or [column for column in self.columns if plain_name(column.name) == plain_name(name)]
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}; rename all but one")
        return found[0] if found else None

    def named_by(self, value: str) -> dict[str, Column | None]:
        """Return the columns that a flag's value names. It is a list, unless the commas are in a column's own name."""
        return {name: self.find(name) for name in ([value] if self.find(value) else value.split(","))}

    def required(self, flag: str, value: str) -> list[Column]:
        """Return the columns that a flag's value names, or raise an error that lists those there are."""
        found = self.named_by(value)
        for name, column in found.items():
            if column is None:
                raise self.missing(flag, name)
        return [column for column in found.values() if column]

    def missing(self, flag: str, name: str) -> InputError:
        """Return the error for a column that this table lacks."""
        names = [column.name for column in self.columns if column.name]
        listed = ", ".join(repr(name[:40]) for name in names[:30]) + ", ..." * (len(names) > 30)
        hint = suggestion(name, names) or f"; name one with {spell(flag)}"
        return InputError(f"{self.name} has no column {name!r} for {spell(flag)}, but only {listed}{hint}")

    def batches(self, cells: Sequence[str], size: int) -> Iterator[list[tuple[str, ...]]]:
        """Yield the values of these SQL expressions for all rows, in order, `size` rows at a time."""
        with self.explained():
            result = self.connection.execute(f"SELECT {', '.join(cells)} FROM {self.rows}")
        while True:
            with self.explained():
                batch = result.fetchmany(size)
            if not batch:
                return
            yield batch

    def _describe(self, rows: str) -> None:
        described = self.connection.execute(f"DESCRIBE FROM {rows}").fetchall()
        self.rows, self.columns = rows, [Column(name, identifier(name), kind) for name, kind, *_ in described]

    def _describe_json(self, file: str) -> None:
        """Find the keys. Their values are left as JSON, or an id that looks like a date would be rewritten as one."""
        self._describe(f"read_json({file}, maximum_depth = 1, records = true, maximum_object_size = {LONGEST_ROW})")
        self.columns = [column._replace(type="JSON") for column in self.columns]
        keys = ", ".join(f"{literal(column.name)}: 'JSON'" for column in self.columns)
        self.rows = f"read_json({file}, columns = {{{keys}}}, format = 'auto', records = true)"

    def _find_header(self, options: str, wanted: Collection[str], file: IO[bytes]) -> None:
        """Take the first row that has the most of the wanted names as the header.

        DuckDB skips lines that it takes for a title. If those may have held the header, it is told not to.
        """
        readings = []
        for reader in (f"read_csv({options})", f"read_csv({options}, skip = 0)"):
            result = self.connection.execute(f"FROM {reader} LIMIT {HEADER_ROWS}")
            names = [identifier(described[0]) for described in result.description]
            for number, row in enumerate(result.fetchall()):
                cells = [cell or "" for cell in row]
                score = len({plain_name(cell) for cell in cells}.intersection(wanted)), sum(map(bool, cells))
                readings.append((score, reader, number, names, cells))
            if not wanted or any(score[0] for score, *_ in readings):
                break
        else:
            _check_row_lengths(file, self.name, wanted)
        if not readings:
            raise InputError(f"{self.name} is empty")
        _, reader, number, names, header = max(readings, key=lambda reading: reading[0])
        self.columns = [Column(cell.strip(), name, "VARCHAR") for cell, name in zip(header, names, strict=True)]
        # Spreadsheets leave empty rows, and files that were joined repeat their header.
        kept = [" OR ".join(f"trim({name}) <> ''" for name in names)]
        if len(names) > 1:
            pairs = zip(names, header, strict=True)
            kept.append(
                " OR ".join(f"{name} IS DISTINCT FROM {literal(cell) if cell else 'NULL'}" for name, cell in pairs)
            )
        if number or len(names) == 1:  # An offset is avoided where it can be, as it leaves only one thread reading.
            reader = f"(FROM {reader} OFFSET {number + 1})"
        self.rows = f"{reader} WHERE ({') AND ('.join(kept)})"


class _ArrowStream:
    """Through this interface, DuckDB reads a frame of Polars or Arrow without needing either."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def plain_name(name: str) -> str:
    """Return a column's name without its letter case and its spacing."""
    return " ".join(name.casefold().split())


def _check_row_lengths(file: IO[bytes], name: str, wanted: Collection[str]) -> None:
    """Name the likely cause if DuckDB has found none of the columns: a row that has more or fewer cells than most."""
    with open(f"/dev/fd/{file.fileno()}", encoding="utf-8", errors="replace", newline="") as text:
        lines = list(islice(text, 50_000))
    for separator in ",;\t|":
        reader, width = csv.reader(lines, delimiter=separator), 0
        try:
            for row in filter(None, reader):
                if width and len(row) != width:
                    raise InputError(
                        f"{name}, line {reader.line_num}: the row has {len(row)} cells, but the header has {width}; "
                        f"a cell that holds {separator!r} or a line end must be in double quotes"
                    )
                width = width or (len(row) if any(plain_name(cell) in wanted for cell in row) else 0)
        except csv.Error:
            continue
