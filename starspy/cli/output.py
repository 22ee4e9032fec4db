"""Results go to standard output through this module. Notes and warnings go to a `Console` instead."""

import json
from typing import Any

from starspy.errors import OutputError, explained
from starspy.system.outputs import write_fully
from starspy.text.lines import join_lines
from starspy.text.names import encode


def emit(data: bytes | memoryview | str) -> None:
    """Write to standard output without buffering, as UTF-8 whatever the locale."""
    with explained(OutputError, "cannot write to standard output"):
        write_fully(1, data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data)


def to_json(value: Any, indent: int | None = None) -> bytes:
    """Return the value as JSON and a line end. A byte that is not UTF-8 becomes a \\udcXX escape."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    for separator in "\x85\u2028\u2029":  # Some readers cut lines at these.
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode("utf-8", "backslashreplace") + b"\n"


def json_lines(records: list[dict[str, Any]]) -> bytes:
    """Return a line of JSON for each record. All must start with one key, with which no object within them starts."""
    if not records:
        return b""
    start = b"{" + to_json(next(iter(records[0])))[:-1] + b": "  # A string cannot hold this, as its quotes are escaped.
    return to_json(records)[1:-2].replace(b"}, " + start, b"}\n" + start) + b"\n"  # One call is far faster than many.


def as_fields(texts: list[str]) -> list[bytes]:
    """Return each text as a field of a tab-separated line, with spaces for its tabs and line ends."""
    return encode(join_lines(texts)).replace(b"\t", b" ").split(b"\n")[: len(texts)]
