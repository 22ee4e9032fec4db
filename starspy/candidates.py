"""What a query is ranked against: entries of the dictionary, or the documents of a file."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from starspy._native import rows
from starspy._native.assembly import BLANK
from starspy.arrays import Floats, Indices, Keys, new_matrix, spread
from starspy.corpus import Bags
from starspy.errors import InputError, ModelError
from starspy.inputs import Block, Input
from starspy.model import Embeddings
from starspy.names import Names
from starspy.parallel import ordered_map
from starspy.spool import BagSpool


class Candidates(ABC):
    vectors: Floats
    scales: Floats | None = None  # what each vector must still be multiplied by
    line_numbers: Indices | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    @abstractmethod
    def bags(self) -> Bags: ...

    @abstractmethod
    def names_of(self, places: Indices) -> Names: ...

    @cached_property
    def _sorted_keys(self) -> tuple[Keys, Indices]:
        keys = self.bags.keys()
        order = np.argsort(keys)
        return keys[order], order

    def matching(self, keys: Keys) -> tuple[Indices, Indices]:
        """Each (place among `keys`, candidate) whose bags are the same."""
        known, order = self._sorted_keys
        firsts = np.searchsorted(known, keys)
        sizes = np.searchsorted(known, keys, side="right") - firsts
        return np.repeat(np.arange(len(keys)), sizes), order[spread(firsts, sizes)]


class Entries(Candidates):
    """Words or labels, read in place from one of the matrices."""

    def __init__(self, model: Embeddings, matrix: Floats, among: str) -> None:
        self._vocabulary = vocabulary = model.vocabulary
        self._first = vocabulary.words if among == "labels" else 0
        self.vectors = matrix[self._first : vocabulary.words if among == "words" else vocabulary.entries]
        if not len(self.vectors):
            hint = "; if its labels have another prefix, give -label; to rank documents, give -basedoc"
            raise ModelError(f"{vocabulary.origin} has no {among}{hint if among == 'labels' else ''}")
        if model.settings.cosine:
            self.scales = rows.inverse_lengths(self.vectors, model.settings.dim)

    @cached_property
    def bags(self) -> Bags:
        return Bags.singles(np.arange(self._first, self._first + len(self), dtype=np.int32))

    def names_of(self, places: Indices) -> Names:
        return self._vocabulary.names_of(places + self._first)


class Documents(Candidates):
    """The lines of a file, but for blank ones, embedded as right sides."""

    def __init__(self, model: Embeddings, source: Input, threads: int) -> None:
        def read(block: Block) -> tuple[Bags, Floats, bytes, Indices]:
            corpus, verdicts = model.encode(block)
            kept = verdicts != BLANK
            bags = corpus.merged().only(kept)
            text = b"".join([line + b"\n" for line, keep in zip(block.split(), kept.tolist(), strict=True) if keep])
            return bags, model.embed_right(bags), text, block.first_line + np.flatnonzero(kept)

        self.model = model
        pieces = list(ordered_map(read, source.blocks(), threads))
        if not any(len(bags) for bags, *_ in pieces):
            raise InputError(f"{source.name} is empty; it should hold the documents to rank, one a line")
        all_bags, vectors, texts, line_numbers = zip(*pieces, strict=True)
        spool = BagSpool()
        for bags in all_bags:
            spool.append(bags)
        self._bags = spool.bags()
        if not len(self._bags.ids):
            raise InputError(f"{source.name} has no token that the model knows; is it the right file?")
        self.vectors = np.concatenate(vectors, out=new_matrix(len(self._bags), model.settings.dim))
        self.line_numbers = np.concatenate(line_numbers)
        self._texts = Names.from_lines(b"".join(texts))

    @property
    def bags(self) -> Bags:
        return self._bags

    def names_of(self, places: Indices) -> Names:
        return self._texts.take(places)


def answers_for(model: Embeddings, basedoc: Input | None, threads: int) -> Candidates:
    """The candidates of `predict` and `test`."""
    if basedoc:
        return Documents(model, basedoc, threads)
    if model.settings.documents:
        raise ModelError("a labelDoc model ranks documents: give them with -basedoc FILE, one a line")
    return Entries(model, model.right, "labels")
