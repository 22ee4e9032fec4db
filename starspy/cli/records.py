"""This module lays out the matches of a block's lines, with one record for each line."""

from operator import add
from typing import Any

import numpy as np

from starspy._native import printing
from starspy.cli.output import as_fields, json_lines
from starspy.retrieval.explanations import Explanations
from starspy.retrieval.search import Matches, Search
from starspy.system.arrays import starts_of
from starspy.text.lines import Block
from starspy.text.names import Names


def as_columns(search: Search, block: Block, matches: Matches) -> bytes | memoryview:
    """Return a line of tab-separated fields for each query: any id, then each match's name, score and any tokens."""
    names = search.candidates.keys_of(matches.indices)
    names = Names(
        np.frombuffer(names.text.tobytes().translate(bytes.maketrans(b"\t\r", b"  ")), np.uint8), names.starts
    )
    if matches.explanations is None:
        text = printing.print_matches(names, matches.scores, matches.counts)
        if block.ids is None:
            return text
        lines = bytes(text).split(b"\n")[:-1]
    else:
        scored = bytes(printing.print_matches(names, matches.scores, np.ones(len(names), np.int64))).split(b"\n")[:-1]
        tokens = as_fields([", ".join(filter(None, both)) for both in zip(*spelt(matches.explanations), strict=True)])
        lines = list(map(b"\t".join, matches.by_line(list(map(b"\t".join, zip(scored, tokens, strict=True))))))
    if block.ids is not None:
        lines = [id + b"\t" + line if line else id for id, line in zip(as_fields(block.ids), lines, strict=True)]
    return b"\n".join([*lines, b""])


def as_json(search: Search, block: Block, matches: Matches) -> bytes:
    """Return a line of JSON for each query."""
    candidates, scores = search.candidates, printing.as_printed(matches.scores).tolist()
    names = candidates.names_of(matches.indices).as_strings()
    found: list[dict[str, Any]] = [{"name": name, "score": score} for name, score in zip(names, scores, strict=True)]
    further: dict[str, list[Any]] = {}
    if candidates.line_numbers is not None:
        further["line"] = candidates.line_numbers[matches.indices].tolist()
    if candidates.ids:
        further["id"] = candidates.ids.take(matches.indices).as_strings()
    if matches.explanations is not None:
        further["explain"] = [
            [{"token": token, "weight": weight} for token, weight in explanation]
            for explanation in matches.explanations.as_lists()
        ]
    for key, values in further.items():
        for match, value in zip(found, values, strict=True):
            match[key] = value
    if block.ids is None:
        return json_lines([{"matches": line} for line in matches.by_line(found)])
    return json_lines([{"id": id, "matches": line} for id, line in zip(block.ids, matches.by_line(found), strict=True)])


def spelt(explanations: Explanations) -> tuple[list[str], list[str]]:
    """Return for each match the tokens that raised its score, as "card +0.41, my +0.2", and those that lowered it."""
    weights, places = np.unique(explanations.weights, return_inverse=True)
    endings = np.array([f" {weight:+.2g}" for weight in weights.tolist()], object)[places]
    texts, starts = list(map(add, explanations.tokens, endings, strict=True)), explanations.starts
    middles = (starts[:-1] + np.diff(starts_of((explanations.weights > 0).astype(np.int64))[starts])).tolist()
    raised = [", ".join(texts[start:end]) for start, end in zip(starts[:-1].tolist(), middles, strict=True)]
    return raised, [", ".join(texts[start:end][::-1]) for start, end in zip(middles, starts[1:].tolist(), strict=True)]
