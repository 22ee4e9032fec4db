"""The vocabulary maps tokens to the rows of a matrix, and back.

The rows of a matrix are the words, then the labels, then any subword pieces. With n-grams there follow
one zero row, which stands for every bucket that training never saw, and a row for each bucket that it did.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from starspy._native import lookup
from starspy._native.assembly import UNKNOWN_LABEL
from starspy.errors import ModelError
from starspy.system.arrays import Floats, Ids, Indices, starts_of
from starspy.text.names import Names

if TYPE_CHECKING:
    from starspy.text.splitter import Splitter

PIECE_BYTES = 24
LONG_WORD = 1024  # In a word of more bytes, a piece counts once however often it occurs, which bounds the bag.


@dataclass(frozen=True, eq=False, repr=False)
class Buckets:
    """The n-gram buckets that have a row."""

    numbers: Ids  # sorted
    guide: Ids  # where each group of buckets starts among them
    shift: int  # A bucket's group is the bucket without this many low bits.

    @staticmethod
    def of(numbers: Ids, limit: int, stored_guide: Callable[[int], Ids] | None = None) -> Buckets:
        """Return these sorted buckets, out of `limit` in all. `stored_guide` fetches their guide, given its length."""
        shift = (limit // (len(numbers) + 2)).bit_length()  # A group then has about one bucket with a row.
        groups = (limit >> shift) + 1
        if stored_guide:
            return Buckets(numbers, stored_guide(groups + 1), shift)
        return Buckets(numbers, starts_of(np.bincount(numbers >> shift, minlength=groups)).astype(np.int32), shift)


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """A model's words and labels with their counts, and its word pieces and n-gram buckets, if it has any."""

    names: Names
    counts: Indices
    words: int  # how many of the names are words; the labels follow them
    slots: Ids  # the hash table over `names`
    buckets: Buckets | None = None
    pieces: Vocabulary | None = None
    splitter: Splitter | None = None  # It cuts texts into these words, which are then pieces of a tokeniser's.
    origin: str = "the model"  # the path of the model's file, if it has one

    @staticmethod
    def of(names: Names, counts: Indices, words: int, **more: Any) -> Vocabulary:
        """Return a vocabulary of these names, of which the first `words` are words and the others are labels."""
        return Vocabulary(names, counts, words, lookup.index(names), **more)

    def with_buckets(self, numbers: Ids, limit: int) -> Vocabulary:
        """Return a copy that has a row for each of these sorted n-gram buckets, out of `limit` in all."""
        return replace(self, buckets=Buckets.of(numbers, limit))

    @property
    def entries(self) -> int:
        """The number of words and labels together."""
        return len(self.names)

    @property
    def labels(self) -> int:
        return self.entries - self.words

    @property
    def zero_row(self) -> int:
        """The index of the row that stands for every n-gram bucket that training never saw."""
        return self.entries + (self.pieces.entries if self.pieces else 0)

    @property
    def rows(self) -> int:
        """The number of rows in a matrix for this vocabulary."""
        return self.zero_row + (1 + len(self.buckets.numbers) if self.buckets else 0)

    def pieces_in(self, words: Names, split_bytes: int) -> tuple[Ids, Floats, Indices]:
        """Return the rows of the pieces that each word contains, their weights, and where each word's pieces start.

        A word's pieces together weigh about as much as the word, however many they are.
        Unless `split_bytes` is 0, only that much of a word is split.
        """
        pieces = self.pieces
        assert pieces
        indices, starts = self._checked(
            lookup.find_within, pieces.names, pieces.slots, words, split_bytes, PIECE_BYTES, LONG_WORD
        )
        sizes = np.diff(starts)
        weights = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
        return indices + np.int32(self.entries), weights, starts

    def find(self, names: Names, prefix: bytes) -> Ids:
        """Return the row of each name. An unknown one gets UNKNOWN_LABEL if it has the prefix, or else UNKNOWN_WORD."""
        rows = self._checked(lookup.find, self.names, self.slots, names)
        rows[(rows < 0) & lookup.start_with(names, prefix)] = UNKNOWN_LABEL
        return rows

    def names_of(self, rows: Indices) -> Names:
        return self._checked(self.names.take, rows)

    def all_names(self) -> Names:
        return self.names_of(np.arange(self.entries))

    def place_ngrams(self, ids: Ids) -> None:
        """Replace each ~bucket among the ids by that bucket's row, in place."""
        if self.buckets:
            self._checked(lookup.place_ngrams, ids, self.buckets, self.zero_row)

    def _checked[**Arguments, Result](
        self, call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Make a native call, and report an index that is out of range as damage to the model's file."""
        try:
            return call(*args, **kwargs)
        except IndexError as error:
            raise ModelError(f"{self.origin} is damaged: {error}") from None
