"""Results go to standard output through this module. Notes and warnings go to a `Console` instead."""

import json
import math
from collections.abc import Mapping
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


def with_ids(answers: list[str | dict[str, object]], ids: list[str] | None) -> bytes:
    """Return a line of text or of JSON for each answer, led by the id of any table's row."""
    texts = [answer for answer in answers if isinstance(answer, str)]
    if texts and ids:
        return b"".join(b"%s\t%s\n" % (id, encode(text)) for id, text in zip(as_fields(ids), texts, strict=True))
    if texts:
        return encode("\n".join(texts) + "\n")
    records = [answer for answer in answers if isinstance(answer, dict)]
    return json_lines([{"id": id, **record} for id, record in zip(ids, records, strict=True)] if ids else records)


def emit_figures(figures: Mapping[str, object], as_json: bool) -> None:
    """Print the figures of a test, one on each line or as one line of JSON."""
    emit(to_json(finite(figures)) if as_json else "".join(f"{name}: {value}\n" for name, value in figures.items()))


def finite(figures: Mapping[str, object]) -> dict[str, object]:
    """Return the figures with None for any that is infinite, which JSON cannot hold."""
    return {name: None if value in (math.inf, -math.inf) else value for name, value in figures.items()}
