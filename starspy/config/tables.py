"""The options that say how a table is read. A model remembers the columns, as its setting `columns`."""

from collections.abc import Mapping
from dataclasses import dataclass

from starspy.config.flags import Section, flag, spell
from starspy.errors import SettingError

Columns = Mapping[str, str]  # These are the values of some of COLUMN_FLAGS, by their Python names.
TEXT_FLAGS = ("text_column", "label_column", "label_sep", "negative_column")
EVENT_FLAGS = ("user_column", "item_column", "time_column")
TRIPLE_FLAGS = ("head_column", "relation_column", "tail_column")
KINDS = (TEXT_FLAGS, EVENT_FLAGS, TRIPLE_FLAGS)
COLUMN_FLAGS = (*TEXT_FLAGS, *EVENT_FLAGS, *TRIPLE_FLAGS, "id_column")


def _column(help: str, lists: bool = False) -> str | None:
    return flag(None, help, Section.TABLES, metavar="NAME", lists=lists)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class TableOptions:
    """The options that name a table's columns, and so say what the job is."""

    text_column: str | None = _column("The column that holds the text. Give several as title,body.", lists=True)
    label_column: str | None = _column("The column that holds a row's label, or a list of its labels.")
    label_sep: str | None = flag(
        None, "What separates several labels in one cell, such as ';'.", Section.TABLES, metavar="TEXT"
    )
    negative_column: str | None = _column("The column that holds labels, or a document, that are wrong for the row.")
    user_column: str | None = _column("The column that holds the user, in a table with a row for each event.")
    item_column: str | None = _column("The column that holds the item of each event.")
    time_column: str | None = _column("The column that orders a user's events: numbers, or dates like 2024-12-31.")
    head_column: str | None = _column("The column that holds the first entity, in a table with a row for each fact.")
    relation_column: str | None = _column("The column that holds the relation of each fact.")
    tail_column: str | None = _column("The column that holds the second entity of each fact.")
    id_column: str | None = _column(
        "The column whose ids go with the answers. If queries and documents differ in it, give both, as qid,docid.",
        lists=True,
    )
    table: str | None = flag(
        None,
        "The format of a table that comes through a pipe, or whose name does not show it.",
        Section.TABLES,
        choices=("csv", "tsv", "jsonl", "parquet"),
    )
    encoding: str | None = flag(
        None, "The encoding of tables that are not UTF-8, such as cp1252 or utf-16.", Section.TABLES, metavar="NAME"
    )

    @property
    def given_columns(self) -> Columns:
        """The column flags that have a value."""
        return {name: value for name in COLUMN_FLAGS if (value := getattr(self, name))}


def merged_columns(remembered: Columns | None, given: Columns) -> Columns:
    """Return a model's columns with the given ones in their place. Those of another kind of table are dropped."""
    kinds = [flags for flags in KINDS if not given.keys().isdisjoint(flags)]
    if len(kinds) > 1:
        first, second = (spell(next(name for name in flags if name in given)) for flags in kinds[:2])
        raise SettingError(f"a table holds texts, events or facts, so {first} does not go with {second}")
    dropped = [name for flags in KINDS if kinds and flags not in kinds for name in flags]
    columns = {name: value for name, value in (remembered or {}).items() if name not in dropped} | dict(given)
    if "label_sep" in columns and columns.keys().isdisjoint(["label_column", "negative_column"]):
        raise SettingError("-labelSep needs -labelColumn")
    if TRIPLE_FLAGS in kinds and not all(name in columns for name in TRIPLE_FLAGS):
        raise SettingError("a table of facts needs -headColumn, -relationColumn and -tailColumn")
    if EVENT_FLAGS in kinds and "item_column" not in columns:
        raise SettingError("a table of events needs -userColumn and -itemColumn")
    return columns


def check_remembered(columns: object) -> None:
    """Raise a SettingError unless this could be the `columns` of a model."""
    if not isinstance(columns, dict) or not all(
        name in COLUMN_FLAGS and value and isinstance(value, str) for name, value in columns.items()
    ):
        raise SettingError("its columns are not names")
