"""Every smoothing is stored in one form, as in ARPA: an absent n-gram gets its context's backoff and a lower order."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from starspy._native import ngrams
from starspy._native.ngrams import ABSENT, BACKOFF, CONTEXT, LOG
from starspy.config.schema import Settings
from starspy.system.arrays import Floats, Ids
from starspy.text.names import Names
from starspy.text.vocabulary import Vocabulary

MARKS = Names.of([b"<unk>", b"<s>", b"</s>"])


class Marks(NamedTuple):
    """These are the ids of the unknown word, and of a sentence's start and end."""

    unknown: int
    start: int
    end: int

    @staticmethod
    def of(vocabulary: Vocabulary) -> Marks:
        return Marks(*vocabulary.find(MARKS, b"\n").tolist())


class Table(NamedTuple):
    """This has the n-grams of one order, as csrc/language/ngrams.pyx describes. A unigram's row is its word's id."""

    rows: Ids
    segments: int = 1

    @property
    def floats(self) -> Floats:
        return self.rows.view(np.float32)

    @property
    def size(self) -> int:
        """The number of n-grams."""
        return int(np.count_nonzero(self.rows[:, CONTEXT]))

    def look_up(self, contexts: Found, words: Ids, logs: Floats) -> Found:
        """Find each word after its context, and raise `logs` from the order below to this one."""
        found = Found(np.full(len(words) + 1, ABSENT, np.int32), np.zeros(len(words) + 1, np.float32))
        ngrams.look_up(self.rows, self.segments, *contexts, words, found.rows[1:], found.backoffs[1:], logs)
        return found


class Found(NamedTuple):
    """For each position of a text, this has the row of the n-gram that ends there, or ABSENT, and its backoff."""

    rows: Ids
    backoffs: Floats


class Model(NamedTuple):
    """This is a language model, with a table for each order from 1."""

    settings: Settings  # These say how text is read.
    vocabulary: Vocabulary
    marks: Marks
    tables: list[Table]
    history: dict[str, Any]  # This says how it was made.
    check_unchanged: Callable[[], None] = lambda: None  # It raises if the model's file has been overwritten.

    def orders(self, tokens: Ids, logs: Floats) -> Iterator[Found]:
        """Yield what each order finds of the tokens, and write each token's log10 probability so far into `logs`."""
        self.check_unchanged()
        unigrams = self.tables[0].floats.take(tokens, axis=0)
        logs[:] = unigrams[:, LOG]
        yield (found := Found(tokens, unigrams[:, BACKOFF].copy()))
        for table in self.tables[1:]:
            yield (found := table.look_up(found, tokens[1:], logs[1:]))
