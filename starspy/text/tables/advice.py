"""This module suggests the column flags for a table that was given without any."""

from typing import NamedTuple

from starspy.config.flags import as_flags
from starspy.errors import StarspyError
from starspy.text.tables import database
from starspy.text.tables.files import plain_file
from starspy.text.tables.table import Table

SAMPLE_ROWS = 2000
FOR_TRIPLES = "; if its lines are the facts of a graph, give -fileFormat triples instead"
USER_NAMES = ("user", "customer", "client", "member", "session", "visitor", "basket", "order", "account")
TIME_NAMES = ("time", "date", "created", "_at")
LABEL_NAMES = ("label", "categor", "class", "tag", "intent", "topic", "team", "target", "type", "sentiment")
ITEM_NAMES = ("item", "product", "movie", "article", "sku", "song", "track", "book", "place")


class ColumnStats(NamedTuple):
    """This describes a sample of one column's cells."""

    name: str
    mean_bytes: float
    distinct_share: float
    cells: list[str]

    def is_named(self, hints: tuple[str, ...]) -> bool:
        return any(hint in self.name.lower() for hint in hints)


def suggested_flags(table: Table) -> str:
    """Return a sentence that lists the columns, and names the flags that probably suit them."""
    columns = [column for column in table.columns if column.name]
    rows = next(table.batches([column.text(lists_as_json=True) for column in columns], SAMPLE_ROWS), [])
    stats = [
        ColumnStats(column.name, len("".join(cells).encode()) / len(rows), len(set(cells)) / len(rows), list(cells))
        for column, cells in zip(columns, zip(*rows, strict=True), strict=False)
    ]
    listed = ", ".join(repr(column.name[:40]) for column in columns[:30])
    flags = as_flags(_likely_flags(stats)) if stats else "-textColumn NAME -labelColumn NAME"
    return f"{table.name} is a table with the columns {listed}; say what they hold, probably with {flags}"


def suggested_flags_for(path: str, format: str) -> str | None:
    """Return `suggested_flags` for a file, or None for a .tsv that has no header and so is more likely a line file."""
    try:
        with plain_file(path, format != "parquet", None, None) as file:
            table = Table.of_file(database.connect(1), file, path, format, set())
            is_headed = len(table.columns) > 1 and all(column.name.count(" ") < 3 for column in table.columns)
            if format != "tsv":
                return suggested_flags(table)
            return suggested_flags(table) + FOR_TRIPLES * (len(table.columns) == 3) if is_headed else None
    except StarspyError as error:
        advice = f"if {path} is a table, say what its columns hold, as in -textColumn NAME -labelColumn NAME"
        return None if format == "tsv" else f"{advice}; {error}"


def _likely_flags(stats: list[ColumnStats]) -> dict[str, str | None]:
    time = next((column for column in stats if column.is_named(TIME_NAMES) or column.name == "ts"), None)
    others = [column for column in stats if column is not time] or stats
    text = max(others, key=lambda column: column.mean_bytes * column.distinct_share**0.5)
    user = next((column for column in others if column.is_named(USER_NAMES)), None)
    item = next((column for column in others if column is not user and column.is_named(ITEM_NAMES)), None)
    if user and len(others) > 1 and (text is item or text is user or text.mean_bytes < 20):
        item = item or next(column for column in others if column is not user)
        return {"user_column": user.name, "item_column": item.name, "time_column": time.name if time else None}
    labels = [it for it in others if it is not text and (it.is_named(LABEL_NAMES) or it.distinct_share < 0.5)]
    label = min(labels, key=lambda column: not column.is_named(LABEL_NAMES), default=None)
    separator = next((mark for mark in ";|" if label and any(mark in cell for cell in label.cells)), None)
    return {"text_column": text.name, "label_column": label.name if label else None, "label_sep": separator}
