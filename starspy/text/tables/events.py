"""A table of events has a row for each use of an item. DuckDB sorts the rows, and each user's items become a line."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from starspy.config.text import TextSettings
from starspy.errors import InputError
from starspy.system.arrays import Indices, group_ids, starts_of
from starspy.text.corpus import Bags
from starspy.text.labels import label_token
from starspy.text.lines import Block, Rows, join_lines
from starspy.text.names import Names, encode
from starspy.text.spill import SpillBags
from starspy.text.tables.layout import Layout
from starspy.text.tables.table import Column, Table

BATCH_EVENTS = 1 << 19
BLOCK_EVENTS = 1 << 15
# Beside those that start with the year, only these ways to write a date leave no doubt which number is the month.
DAY_FORMATS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
TIME_FORMATS = ("", " %H:%M", " %H:%M:%S")


class Histories(NamedTuple):
    """These are the users in the order of their first rows, each with their distinct items in the order of time."""

    users: Names
    items: Bags  # of indices into `tokens`
    tokens: Names
    skipped: int  # the number of rows with an empty cell

    def blocks(self, name: str, most_lines: int, with_ids: bool) -> Iterator[Block]:
        """Yield a line for each user."""
        for part in _runs(self.items.starts, BLOCK_EVENTS, most_lines):
            cuts = self.items.starts[part.start : part.stop + 1]
            tokens = self.tokens.take(self.items.ids[cuts[0] : cuts[-1]].astype(np.int64))
            tokens.text[tokens.starts[1:] - 1] = ord(" ")
            tokens.text[tokens.starts[cuts[1:] - cuts[0]] - 1] = ord("\n")
            ids = self.users.take(np.arange(part.start, part.stop)).as_strings() if with_ids else None
            rows = Rows("user", ids, skipped=0 if part.start else self.skipped)
            yield Block(tokens.text.tobytes(), len(cuts) - 1, name, part.start + 1, rows=rows)


def read_histories(
    connection: Any,
    tables: Iterable[tuple[Table, Layout]],
    settings: TextSettings,
    folder: str | None,
    keeps_undated: bool,
) -> Histories:
    """Gather the events of all the tables, which must be open on this connection. Undated ones come first, if kept."""
    connection.execute("CREATE TABLE events (user VARCHAR, item VARCHAR, time DOUBLE)")
    for table, layout in tables:
        assert layout.user
        assert layout.labels
        time = f"coalesce({_seconds(layout.time)}, {'-1e300' if keeps_undated else 'NULL'})"
        cells = ", ".join([_trimmed(layout.user), _trimmed(layout.labels), time])
        with table.explained():
            connection.execute(f"INSERT INTO events SELECT {cells} FROM {table.rows}")
    with table.explained():
        return _sorted(connection, table.name, settings, folder)


def _trimmed(column: Column) -> str:
    return f"nullif(trim({column.text()}), '')"


def _seconds(column: Column | None) -> str:
    """Return SQL for a number that orders the events. It refuses dates such as 01/02/24, which could mean either."""
    if column is None:
        return "0"
    cell = _trimmed(column)
    date = f"CASE WHEN regexp_matches({cell}, '^\\d{{4}}[-/]') THEN epoch(try_cast({cell} AS TIMESTAMPTZ)) END"
    advice = " of -timeColumn is no number, and no date that starts with its year, like 2024-12-31 23:59:00"
    refusal = f"CASE WHEN {cell} IS NOT NULL THEN error('the value ' || {cell} || '{advice}') END"
    written = f"epoch(try_strptime({cell}, {[day + time for day in DAY_FORMATS for time in TIME_FORMATS]}))"
    number = f"coalesce(try_cast({cell} AS DOUBLE), {date}, {written}, {refusal})"
    return f"epoch({column.sql})" if column.type.startswith(("TIMESTAMP", "DATE")) else number


def _sorted(connection: Any, name: str, settings: TextSettings, folder: str | None) -> Histories:
    """Number the users and the items, sort the events by those numbers, and fetch them a batch at a time."""
    connection.execute("""
        CREATE VIEW whole AS SELECT *, rowid AS place FROM events
            WHERE user IS NOT NULL AND item IS NOT NULL AND time IS NOT NULL;
        CREATE TABLE users AS SELECT user, count(*) AS size FROM whole GROUP BY user ORDER BY min(place);
        CREATE TABLE items AS SELECT DISTINCT item FROM whole;
        CREATE TABLE numbered AS SELECT users.rowid::INTEGER AS user, items.rowid::INTEGER AS item, time, place
            FROM whole JOIN users USING (user) JOIN items USING (item);
        CREATE TABLE total AS SELECT count(*) FROM events;
        DROP TABLE events;
        CREATE TABLE sorted AS SELECT item FROM numbered ORDER BY user, time, place;
    """)
    starts = starts_of(connection.execute("SELECT size FROM users").fetchnumpy()["size"])
    if not starts[-1]:
        raise InputError(f"{name} has no row in which the user, the item and any time are all filled in")
    spill = SpillBags(folder)
    for part in _runs(starts, BATCH_EVENTS, len(starts)):
        cuts = starts[part.start : part.stop + 1]
        batch = connection.execute(f"SELECT item FROM sorted WHERE rowid >= {cuts[0]} AND rowid < {cuts[-1]}")
        spill.append(_without_repeats(Bags(batch.fetchnumpy()["item"], None, cuts - cuts[0])))
    users = Names.from_lines(b"".join(encode(join_lines(batch)) for batch in _texts(connection, "user")))
    tokens = ([label_token(item, settings) for item in batch] for batch in _texts(connection, "item"))
    [(events,)] = connection.execute("FROM total").fetchall()
    names = Names.from_lines(b"".join(encode(join_lines(batch)) for batch in tokens))
    return Histories(users, spill.bags(), names, events - int(starts[-1]))


def _texts(connection: Any, column: str) -> Iterator[list[str]]:
    """Yield the users or the items, in the order of their numbers."""
    result = connection.execute(f"SELECT {column} FROM {column}s")
    while batch := result.fetchmany(BLOCK_EVENTS):
        yield [text for (text,) in batch]


def _without_repeats(bags: Bags) -> Bags:
    """Keep only the first use of each item in a bag. A repeat would be predicted from itself."""
    owners = group_ids(bags.starts)
    firsts = np.sort(np.unique(owners << 32 | bags.ids, return_index=True)[1])
    return Bags(bags.ids[firsts], None, np.searchsorted(firsts, bags.starts))


def _runs(starts: Indices, events: int, most_users: int) -> Iterator[slice]:
    """Yield runs of users who together have about that many events."""
    first = 0
    while first < len(starts) - 1:
        end = min(int(np.searchsorted(starts, starts[first] + events)), first + most_users, len(starts) - 1)
        yield slice(first, end)
        first = end
