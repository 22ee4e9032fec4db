"""A layout says which of a table's columns make a line. That depends on the model, and on what the table is for."""

from typing import Literal, NamedTuple

from starspy.config.modes import Mode
from starspy.config.tables import TRIPLE_FLAGS, Columns
from starspy.config.text import TextSettings
from starspy.errors import SettingError
from starspy.text.tables.header import plain_name
from starspy.text.tables.table import Column, Table

# Examples are for training and testing, and hold their answers. Pairs are for `score`.
Role = Literal["examples", "queries", "documents", "pairs"]


class Layout(NamedTuple):
    """These are the columns that a line is made of. With a `user`, the line is of all that user's rows."""

    texts: list[Column]
    labels: Column | None = None  # or items
    id: Column | None = None
    user: Column | None = None
    time: Column | None = None
    negatives: Column | None = None


def wanted_names(columns: Columns) -> set[str]:
    """Return each name that these flags could mean, in the form in which it is compared with a header."""
    values = [value for flag, value in columns.items() if flag != "label_sep"]
    return {plain_name(name) for value in values for name in (value, *value.split(","))}


def layout_of(table: Table, role: Role, columns: Columns, given: Columns, settings: TextSettings) -> Layout:
    """Find the columns in the table. A remembered one may be missing if the role can do without it."""

    def one(flag: str, needed: bool = True) -> Column | None:
        found = table.find(columns[flag]) if flag in columns else None
        if flag in columns and not found and (needed or flag in given):
            raise table.missing(flag, columns[flag])
        return found

    ids = table.named_by(columns["id_column"]).values() if "id_column" in columns and role != "examples" else []
    id = next(filter(None, ids), None)
    if settings.triples != ("head_column" in columns):
        raise SettingError(
            "-headColumn, -relationColumn and -tailColumn are for a graph's model, which needs all three"
        )
    if settings.triples:
        return Layout(list(filter(None, map(one, TRIPLE_FLAGS))), None, id)
    if "item_column" in columns:
        if role == "pairs" or (role == "examples" and "user_column" not in columns):
            raise SettingError(
                "a table of events holds no pairs; give lines of a user's items, a tab and one more item"
                if role == "pairs"
                else "a table of events needs -userColumn and -itemColumn"
            )
        # Without users, each row asks about one item. A table with other columns may only have named them otherwise.
        is_list = role == "queries" and ("item_column" in given or len(table.columns) == 1 + bool(id))
        user = None if role == "documents" else one("user_column", not is_list)
        item, time = one("item_column"), one("time_column", role == "examples") if user else None
        return Layout([], item, id or (item if role == "queries" else None), user, time)
    if "text_column" not in columns and "label_column" not in columns:
        raise SettingError(f"say which column of {table.name} holds the text, with -textColumn")
    negatives = one("negative_column", False) if role == "examples" and settings.neg_label else None
    if "text_column" not in columns:
        return Layout([], one("label_column"), id, negatives=negatives)
    names = columns["text_column"]
    if settings.documents and settings.train_mode == Mode.INPUT_TO_LABEL and not table.find(names):
        query, _, documents = names.partition(",")  # The model has learnt to find the other columns by the first.
        names = {"queries": query, "documents": documents or query}.get(role, names)
    labels = one("label_column") if role in ("examples", "pairs") else None
    if labels in (texts := table.required("text_column", names)):
        raise SettingError("-labelColumn is among those of -textColumn, which would give the answers away")
    return Layout(texts, labels, id, negatives=negatives)
