"""Answering a query's texts block by block, on threads if there are many."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, Literal

from starspy.api.results import Answers
from starspy.config.run import Source
from starspy.config.schema import Options, Settings
from starspy.errors import InputError
from starspy.retrieval.search import Search
from starspy.system.machine import thread_count
from starspy.system.threads import ordered_map
from starspy.text.inputs import Wanted, basedoc_of, open_inputs
from starspy.text.lines import Block
from starspy.text.sources import Input, block_of

SHORT_TEXT = 1 << 16  # A text of fewer bytes is answered too soon to be worth a thread.


def open_queries(
    texts: Source, settings: Settings, options: Options, role: Literal["queries", "pairs"] = "queries"
) -> tuple[Input | str, Input | None]:
    """Return a query's texts and any `basedoc`, ready to be read. One string is a text, and never a path."""
    if isinstance(texts, str) and options.basedoc is None and not (options.given_columns or settings.triples):
        return texts, None
    wanted = [Wanted([texts] if isinstance(texts, str) else texts, role), basedoc_of(options)]
    source, basedoc = open_inputs(wanted, settings, options)
    if source is None or (source.paths and not source.is_table):
        raise InputError(f"a query takes texts, not {'a path; pass the open file' if source else None}")
    return source, basedoc


def map_blocks[Result](
    function: Callable[[Block], Result], source: Input | str, most_lines: int, threads: int | None
) -> Iterator[Result]:
    """Cut the texts into blocks of at most `most_lines` lines, and yield the function's result for each, in order."""
    if isinstance(source, str):
        return map(function, [block_of(source)])
    blocks = source.blocks(most_lines)
    first = list(islice(blocks, 2))
    if len(first) == 1 and len(first[0].text) < SHORT_TEXT:
        return map(function, first)
    return ordered_map(function, chain(first, blocks), thread_count(threads))


def answers_of(search: Search, source: Input | str) -> Answers[Any]:
    """Run the search, and return each query's matches as tuples."""

    def answer(block: Block) -> tuple[list[list[Any]], list[str] | None]:
        matches = search(block)
        parts: list[list[Any]] = [search.candidates.keys_of(matches.indices).as_strings(), matches.scores.tolist()]
        parts += [] if matches.explanations is None else [matches.explanations.as_lists()]
        return matches.by_line(list(zip(*parts, strict=True))), block.ids

    answers: Answers[Any] = Answers()
    all_ids: list[str] = []
    for lines, ids in map_blocks(answer, source, search.lines_per_block, search.options.thread):
        answers += lines
        all_ids += ids or ()
    answers.ids = all_ids or None
    return answers
