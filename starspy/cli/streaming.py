"""Queries write a record for each line of input as soon as it is known, so that they can serve a pipe."""

from collections.abc import Callable

import numpy as np

from starspy._native import printing
from starspy.cli.output import emit, to_json
from starspy.config.schema import Options
from starspy.retrieval.queries import QueryEmbedder
from starspy.retrieval.search import Matches, Search
from starspy.system.machine import thread_count
from starspy.system.reporting import Console
from starspy.system.threads import ordered_map
from starspy.text.lines import Block
from starspy.text.names import Names
from starspy.text.sources import Input

Bytes = bytes | memoryview


def stream(answer: Callable[[Block], Bytes], source: Input, block_lines: int, options: Options) -> None:
    """Answer blocks of up to `block_lines` lines on several threads, and print the answers in order."""
    for text in ordered_map(answer, source.blocks(block_lines), thread_count(options.thread), source.may_wait):
        emit(text)


def stream_matches(search: Search, source: Input) -> None:
    """Print the best matches for each line, as columns or as JSON."""
    layout = _as_json if search.options.json else _as_columns
    stream(lambda block: layout(search, search(block)), source, search.lines_per_block, search.options)
    warn_of_unknown_lines(search.embedder)


def warn_of_unknown_lines(embedder: QueryEmbedder) -> None:
    """Warn if some queries had no token that the model knows."""
    if warning := embedder.warning():
        Console().warn(warning)


def _as_columns(search: Search, matches: Matches) -> Bytes:
    """Return a line of tab-separated names and scores for each query. Tabs within a name become spaces."""
    names = search.candidates.names_of(matches.indices)
    text = np.frombuffer(names.text.tobytes().translate(bytes.maketrans(b"\t\r", b"  ")), np.uint8)
    return printing.print_matches(Names(text, names.starts), matches.scores, matches.counts)


def _as_json(search: Search, matches: Matches) -> Bytes:
    """Return a line of JSON for each query."""
    names, scores = search.candidates.names_of(matches.indices).as_strings(), printing.as_printed(matches.scores)
    found = [{"name": name, "score": score} for name, score in zip(names, scores.tolist(), strict=True)]
    if search.candidates.line_numbers is not None:
        for match, line in zip(found, search.candidates.line_numbers[matches.indices].tolist(), strict=True):
            match["line"] = line
    return b"".join([to_json({"matches": line}) for line in matches.by_line(found)])
