"""DuckDB parses the tables. Its connection is in memory, and cannot load the extensions that reach a network."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from starspy.errors import InputError, OutputError
from starspy.system.extras import require
from starspy.system.machine import thread_count
from starspy.text.tables.files import wrong_encoding

MEMORY_LIMIT = "320MB"  # Beyond it, DuckDB spills to disk.
LONGEST_ROW = 1 << 24  # bytes
MAX_THREADS = 4  # Each needs a part of that memory.


def import_duckdb() -> Any:
    """Import and return DuckDB, or say how to install it."""
    return require("duckdb", "tables", "a table")


def connect(threads: int | None, spill_folder: str = "") -> Any:
    """Return a new connection. With a folder to spill into, its memory is bounded."""
    config = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "enable_external_file_cache": False,  # It goes by names, and we give one name to many files in turn.
        "threads": min(thread_count(threads), MAX_THREADS),
        "temp_directory": spill_folder,
    }
    connection = import_duckdb().connect(config=config | ({"memory_limit": MEMORY_LIMIT} if spill_folder else {}))
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    return connection


def literal(text: str) -> str:
    """Return the text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Return the name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def explained_reading(name: str, format: str) -> Iterator[None]:
    """Turn DuckDB's errors into ours, without its advice on options that our users cannot give."""
    try:
        yield
    except RuntimeError as error:
        if "interrupted" in str(error):  # DuckDB wraps what a signal's handler raises.
            raise KeyboardInterrupt from None
        raise
    except UnicodeDecodeError:  # DuckDB's own message quotes the bytes that it could not read.
        raise wrong_encoding(name) from None
    except import_duckdb().Error as error:
        message = str(error)
        if re.search("invalid (unicode|utf-8)", message, re.IGNORECASE):
            raise wrong_encoding(name) from None
        if "No space left" in message or "offload data" in message:
            raise OutputError(f"the disk has no room to sort {name}; choose another folder with -cacheDir") from None
        raise InputError(f"{name} cannot be read as {format}: {_reason(message)}") from None


def _reason(message: str) -> str:
    quoting = 'a cell that holds the separator, a " or a line end must be in double quotes, with each " in it doubled'
    if row := re.search(r"CSV Error on Line: (\d+)", message):
        if cells := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            return f"line {row[1]} has {cells[2]} cells, not {cells[1]}; {quoting}"
        if "Maximum line size" in message:
            return f"line {row[1]} is too long, or opens a quote that is never closed"
        return f"line {row[1]} has a misplaced quote; {quoting}"
    if "sniffing" in message:
        return f"its quotes do not pair up, or its rows differ in length; {quoting}"
    first = re.sub(r"""( in)?( file)? ["']/dev/fd/\d+["']""", "", message.partition("\n")[0])
    return (first.partition("Error: ")[2] or first)[:250]
