"""Many short byte strings are held in two arrays, which native code can read and a model file can map."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from starspy._native import lookup
from starspy.system.arrays import Bytes, Indices

LINE_FEED = 10


def decode(text: bytes) -> str:
    """Decode UTF-8 in such a way that `encode` restores even the bytes that are not valid."""
    return text.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    """Encode as UTF-8, and restore any invalid bytes that `decode` has met."""
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True, eq=False, repr=False)
class Names:
    """A list of byte strings, such as tokens or documents, none of which holds a line feed."""

    text: Bytes  # each name, then a line feed
    starts: Indices  # where each name starts in `text`, then where the last one ends

    @staticmethod
    def from_lines(text: bytes) -> Names:
        """Return the names in a text that has a line feed after each."""
        array = np.frombuffer(text, np.uint8)
        return Names(array, np.concatenate([[0], np.flatnonzero(array == LINE_FEED) + 1]))

    @staticmethod
    def of(names: Iterable[bytes]) -> Names:
        return Names.from_lines(b"\n".join([*names, b""]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, indices: Indices) -> Names:
        """Return the names at these indices."""
        return Names(*lookup.take(self, indices))

    def as_bytes(self) -> list[bytes]:
        return self.text.tobytes().split(b"\n")[:-1]

    def as_strings(self) -> list[str]:
        return decode(self.text.tobytes()).split("\n")[:-1]
