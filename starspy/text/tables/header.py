"""DuckDB finds the dialect of a CSV or TSV file. This module finds its header, by the names of the wanted columns."""

import csv
from collections.abc import Collection
from itertools import islice
from typing import IO, Any, NamedTuple

from starspy.errors import InputError
from starspy.text.tables.database import LONGEST_ROW, identifier, literal

HEADER_ROWS = 20  # A title and notes may take this many rows above the header.
# Left to itself, DuckDB would take # for a comment, and expect no quotes if the first rows have none.
# Tab-separated files come both with and without quoting, so there it has to look at all rows.
DIALECTS = {"csv": "quote = '\"', escape = '\"', comment = ''", "tsv": "delim = '\t', comment = '', sample_size = -1"}


class Header(NamedTuple):
    """This is one row that may be the header, as DuckDB read it."""

    reader: str  # the SQL call that reads the file
    number: int  # of the row, from 0
    names: list[str]  # of the columns, in SQL
    cells: list[str]

    def rows_below(self, format: str) -> str:
        """Return the SQL that follows FROM in a query of the rows below the header."""
        reader, kept = self.reader, ["true"]
        if len(self.names) > 1:  # Files that were joined repeat their header.
            pairs = zip(self.names, self.cells, strict=True)
            kept.append(" OR ".join(f"coalesce({name}, '') <> {literal(cell)}" for name, cell in pairs))
        if format == "tsv" and len(self.names) > 1:
            kept += map(self._holds_no_rows, self.names)
        if self.number or len(self.names) == 1:  # An offset leaves only one thread reading, so it is used only here.
            reader = f"(FROM {reader} OFFSET {self.number + 1})"
        return f"{reader} WHERE ({') AND ('.join(kept)})"

    def is_filled(self) -> str:
        """Return SQL for whether a row is more than the separators that a spreadsheet leaves for an empty one."""
        if len(self.names) == 1:
            return f"{self.names[0]} IS NOT NULL"
        return "(" + " OR ".join(f"trim({name}) <> ''" for name in self.names) + ") IS TRUE"

    def _holds_no_rows(self, cell: str) -> str:
        """Return SQL that refuses a cell with the tabs and line ends of whole rows, which two stray quotes make."""
        ends, tabs = (f"(strlen({cell}) - strlen(replace({cell}, chr({code}), '')))" for code in (10, 9))
        message = "a cell that starts with a quote seems to run over other rows; remove that quote, or use CSV: "
        swallows = f"contains({cell}, chr(10)) AND {tabs} = {len(self.names) - 1} * {ends}"
        return f"CASE WHEN {swallows} THEN error({literal(message)} || left({cell}, 40)) ELSE true END"


def find_header(
    connection: Any, source: str, format: str, wanted: Collection[str], file: IO[bytes], name: str
) -> Header:
    """Return the first row that has the most of the wanted names or, among equals, names for nearly all columns.

    DuckDB skips lines that it takes for a title. If those may have held the header, it is told not to.
    """
    options = f"{source}, header = false, all_varchar = true, allow_quoted_nulls = false, {DIALECTS[format]}"
    options += f", max_line_size = {LONGEST_ROW}, buffer_size = {LONGEST_ROW}"

    def fit(row: Header) -> tuple[int, int]:
        filled = sum(bool(cell.strip()) for cell in row.cells)  # pandas gives its index no name.
        return len(set(map(plain_name, row.cells)).intersection(wanted)), min(filled, max(len(row.cells) - 1, 2))

    rows: list[Header] = []
    for reader in (f"read_csv({options})", f"read_csv({options}, skip = 0)"):
        result = connection.execute(f"FROM {reader} LIMIT {HEADER_ROWS}")
        names = [identifier(described[0]) for described in result.description]
        rows += [
            Header(reader, number, names, [it or "" for it in row]) for number, row in enumerate(result.fetchall())
        ]
        if not wanted or any(fit(row)[0] for row in rows):
            break
    else:
        _check_row_lengths(file, name, wanted)
    if not rows:
        raise InputError(f"{name} is empty")
    return max(rows, key=fit)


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
