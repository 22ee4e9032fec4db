"""Answering a query's texts block by block, on threads if there are many."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from starspy.errors import InputError
from starspy.system.machine import thread_count
from starspy.system.threads import ordered_map
from starspy.text.lines import Block
from starspy.text.sources import Input, block_of

SHORT_TEXT = 1 << 16  # A text of fewer bytes is answered too soon to be worth a thread.
Result = TypeVar("Result")


def map_blocks(
    function: Callable[[Block], Result], texts: str | Iterable[str], most_lines: int, threads: int | None
) -> Iterator[Result]:
    """Cut the texts into blocks of at most `most_lines` lines, and yield the function's result for each, in order."""
    if isinstance(texts, os.PathLike):
        raise InputError("a query takes texts, not a path; pass the open file")
    if isinstance(texts, str):
        return map(function, [block_of(texts)])
    blocks = Input(texts).blocks(most_lines)
    first = list(islice(blocks, 2))
    if len(first) == 1 and len(first[0].text) < SHORT_TEXT:
        return map(function, first)
    return ordered_map(function, chain(first, blocks), thread_count(threads))
