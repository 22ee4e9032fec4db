"""This stub gives the types of csrc/language/ngrams.pyx, which documents them."""

from starspy.system.arrays import Bytes, Floats, Ids

CONTEXT: int
WORD: int
LOG: int
BACKOFF: int
COUNT: int
SUFFIX: int
ABSENT: int

def mark(marks: Bytes, contexts: Ids, words: Ids, start: int) -> None: ...
def count(
    rows: Ids,
    segments: int,
    first_segment: int,
    end_segment: int,
    contexts: Ids,
    words: Ids,
    suffixes: Ids,
    start: int,
    found: Ids,
) -> bool: ...
def look_up(
    rows: Ids,
    segments: int,
    contexts: Ids,
    context_backoffs: Floats,
    words: Ids,
    found: Ids,
    backoffs: Floats,
    logs: Floats,
) -> None: ...
