"""Many short byte strings in two arrays."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from starspy._native import lookup
from starspy.system.arrays import Bytes, Indices

LINE_FEED = 10


def decode(text: bytes) -> str:
    """Bytes that are not UTF-8 survive the trip back through `encode`."""
    return text.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True, eq=False, repr=False)
class Names:
    text: Bytes  # each name, then a line feed
    starts: Indices

    @staticmethod
    def from_lines(text: bytes) -> "Names":
        array = np.frombuffer(text, np.uint8)
        return Names(array, np.concatenate([[0], np.flatnonzero(array == LINE_FEED) + 1]))

    @staticmethod
    def of(names: Iterable[bytes]) -> "Names":
        return Names.from_lines(b"\n".join([*names, b""]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, indices: Indices) -> "Names":
        return Names(*lookup.take(self, indices))

    def as_bytes(self) -> list[bytes]:
        return self.text.tobytes().split(b"\n")[:-1]

    def as_strings(self) -> list[str]:
        return decode(self.text.tobytes()).split("\n")[:-1]
