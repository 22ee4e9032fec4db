"""A table is one file or one DataFrame, whose columns are found by name and read as text."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple

from starspy.config.flags import spell, suggestion
from starspy.errors import InputError
from starspy.text.tables.database import LONGEST_ROW, explained_reading, identifier, literal
from starspy.text.tables.header import find_header, plain_name

MISSING_HINTS = {
    "JSON Lines": " (the keys are those of the first 20,000 records)",
    "TSV": "; if the file has no header, give it on standard input, where it is read as lines",
}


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
            cell = (
                f"CASE WHEN starts_with({cell}, '[') THEN {items} WHEN {cell}::VARCHAR <> 'NaN' THEN {cell} ->> '$' END"
            )
        elif self.type.endswith("]"):
            cell = joined.format(f"list_filter({cell}::VARCHAR[], lambda item: item IS NOT NULL)")
        elif self.type in ("FLOAT", "DOUBLE"):  # pandas makes floats of whole numbers if one of them is missing.
            cell = f"nullif(regexp_replace({cell}::VARCHAR, '\\.0$', ''), 'nan')"
        elif self.type == "BOOLEAN":  # Python, and so pandas in a CSV file, writes them so.
            cell = f"CASE {cell} WHEN true THEN 'True' WHEN false THEN 'False' END"
        elif self.type == "BLOB":
            cell = f"decode({cell})"
        return f"coalesce(({cell})::VARCHAR, '')"


class Table:
    """A table has its columns, and `rows`: the SQL that follows FROM in a query of its rows."""

    def __init__(self, connection: Any, name: str, format: str) -> None:
        self.connection, self.name, self._format = connection, name, format
        self.columns: list[Column] = []
        self.rows = ""
        self.is_filled = "true"  # SQL for whether a row counts as one

    @staticmethod
    def of_frame(connection: Any, frame: Any, name: str, wanted: set[str]) -> Table:
        """Return the table of a DataFrame. DuckDB sees only the wanted columns, as others may have odd types."""
        table = Table(connection, name, "a table")
        names = list(map(str, frame.column_names if hasattr(type(frame), "column_names") else frame.columns))
        shown = [index for index, column in enumerate(names) if plain_name(column) in wanted or not wanted]
        if shown:
            with table.explained():
                part = frame.iloc[:, shown] if hasattr(frame, "iloc") else frame.select([names[it] for it in shown])
                connection.register("frame", part if hasattr(frame, "iloc") else _ArrowStream(part))
                table._describe("frame")
        described = dict(zip(shown, table.columns, strict=True))
        table.columns = [described.get(it, Column("", "NULL", ""))._replace(name=names[it]) for it in range(len(names))]
        return table

    @staticmethod
    def of_file(connection: Any, file: IO[bytes], name: str, format: str, wanted: set[str]) -> Table:
        """Return the table in an open file. The `wanted` names of columns tell a header from a title above it."""
        if not os.fstat(file.fileno()).st_size:
            raise InputError(f"{name} is empty")
        table = Table(connection, name, {"jsonl": "JSON Lines", "parquet": "Parquet"}.get(format, format.upper()))
        path = literal(f"/dev/fd/{file.fileno()}")
        text = f"{path}, compression = 'none'"
        with table.explained():
            if format == "parquet":
                table._describe(f"read_parquet({path})")
            elif format == "jsonl":
                table._describe_json(text)
            else:
                header = find_header(connection, text, format, wanted, file, name)
                pairs = zip(header.cells, header.names, strict=True)
                table.columns = [Column(cell.strip(), sql, "VARCHAR") for cell, sql in pairs]
                table.rows, table.is_filled = header.rows_below(format), header.is_filled()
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
        hint = suggestion(name, names) or f"; name one with {spell(flag)}{MISSING_HINTS.get(self._format, '')}"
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


class _ArrowStream:
    """Through this interface, DuckDB reads a frame of Polars or Arrow without needing either."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__
