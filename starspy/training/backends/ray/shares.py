"""Each worker reads one share of the input. A share is many thin stripes, so it is a fair sample of a sorted file."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from starspy.errors import InputError, explained
from starspy.system.compression import compression_of
from starspy.text.lines import Block, count_lines, next_line_start, terminated
from starspy.text.sources import Input

MIN_STRIPES = 64  # for each worker
LONGEST_STRIPE = 1 << 20
COMPRESSED_STRIPE_LINES = 256


def share_of(text: list[str] | Input, number: int, workers: int) -> Iterator[Block]:
    """Yield one worker's blocks of a table, or of the line files at some paths."""
    if isinstance(text, Input):  # A table cannot be entered in the middle, so each worker reads all of it.
        return islice(text.blocks(COMPRESSED_STRIPE_LINES), number, None, workers)
    return _share_of_files(text, number, workers)


def _share_of_files(paths: list[str], number: int, workers: int) -> Iterator[Block]:
    """Yield whole files if there are at least four for each worker, or else stripes of each."""
    for path in paths[number::workers] if len(paths) >= 4 * workers else []:
        yield from Input(path).blocks()
    for path in paths if len(paths) < 4 * workers else []:
        with explained(InputError, f"worker {number + 1} cannot read {path}"), open(path, "rb") as file:
            if compression_of(file.read(10)):  # Such a file cannot seek, so each worker decompresses all of it.
                yield from islice(Input(path).blocks(COMPRESSED_STRIPE_LINES), number, None, workers)
            else:
                yield from _stripes(file, path, number, workers)


def _stripes(file: BinaryIO, path: str, number: int, workers: int) -> Iterator[Block]:
    """Yield one worker's stripes of a file. A line belongs to the stripe in which it starts."""
    size = os.fstat(file.fileno()).st_size
    stripe = max(1, min(size // (MIN_STRIPES * workers), LONGEST_STRIPE))
    for offset in range(number * stripe, size, workers * stripe):
        start, end = next_line_start(file, offset, size), next_line_start(file, offset + stripe, size)
        file.seek(start)
        if text := file.read(end - start):
            text = terminated(text)
            yield Block(text, count_lines(text), path, 1, start)
