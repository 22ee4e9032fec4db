"""This module lays out the matches of a block's lines, with one record for each line."""

from typing import Any

import numpy as np

from starspy._native import printing
from starspy.cli.output import as_fields, to_json
from starspy.retrieval.explanations import Explanation
from starspy.retrieval.search import Matches, Search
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
        tokens = as_fields([", ".join(filter(None, spelt(it))) for it in matches.explanations])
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
            for explanation in matches.explanations
        ]
    for key, values in further.items():
        for match, value in zip(found, values, strict=True):
            match[key] = value
    if block.ids is None:
        return b"".join([to_json({"matches": line}) for line in matches.by_line(found)])
    pairs = zip(block.ids, matches.by_line(found), strict=True)
    return b"".join([to_json({"id": id, "matches": line}) for id, line in pairs])


def spelt(explanation: Explanation) -> tuple[str, str]:
    """Return the tokens that raised a score and those that lowered it, each as text such as "card +0.41, my +0.2"."""
    raised = ", ".join(f"{token} {weight:+.2g}" for token, weight in explanation if weight > 0)
    return raised, ", ".join(f"{token} {weight:+.2g}" for token, weight in reversed(explanation) if weight < 0)
