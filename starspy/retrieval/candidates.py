"""A query is ranked against candidates, which are entries of the vocabulary or the documents of a file."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from starspy._native import matrices, rows
from starspy._native.assembly import BLANK
from starspy.errors import InputError, ModelError
from starspy.model.embeddings import Embeddings
from starspy.model.rows import Rows
from starspy.model.sparse import Postings
from starspy.retrieval.duplicates import Duplicates
from starspy.system.arrays import Floats, Indices, new_matrix, rows_per_block
from starspy.system.threads import for_each, ordered_map, slices
from starspy.text.corpus import Bags
from starspy.text.labels import without_prefixes
from starspy.text.lines import Block, join_lines
from starspy.text.names import Names, encode
from starspy.text.sources import Input
from starspy.text.spill import SpillBags


class Candidates(ABC):
    """A set of candidates has a vector, a bag and a name for each of them."""

    model: Embeddings
    vectors: Rows
    unnormalised = False  # If true, the vectors still have to be divided by their norms.
    line_numbers: Indices | None = None
    ids: Names | None = None

    @cached_property
    def scales(self) -> Floats | None:
        """Return the inverse norm of each vector, or None if the vectors need no scaling."""
        if not self.unnormalised:
            return None
        dim = self.model.settings.dim
        parts = slices(len(self), rows_per_block(dim))
        return np.concatenate([rows.inverse_lengths(self.vectors[part], dim) for part in parts])

    @cached_property
    def indexes(self) -> dict[tuple[str, int], Any]:
        """Return the cache of indexes that are open for these candidates, by path and effort."""
        return {}

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    @abstractmethod
    def bags(self) -> Bags:
        """Return the bag of each candidate."""

    @abstractmethod
    def names_of(self, indices: Indices) -> Names:
        """Return the names under which these candidates are shown."""

    def keys_of(self, indices: Indices) -> Names:
        """Return what names these candidates where there is room for only one thing: the id, if they have ids."""
        return self.ids.take(indices) if self.ids else self.names_of(indices)

    @property
    @abstractmethod
    def postings(self) -> Postings | None:
        """Return the sparse term's weights for these candidates, or None if it has none."""

    @cached_property
    def duplicates(self) -> Duplicates:
        """Return the candidates grouped by equal bags."""
        return Duplicates.of(self.bags.keys())

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the open indexes, which cannot be pickled and are opened again when needed."""
        return {name: value for name, value in vars(self).items() if name != "indexes"}


class Entries(Candidates):
    """These candidates are a model's own entries.

    `among` is "words", "labels" or "all". `side` is "left", "right", or "trained" for whichever of an entry's rows was
    trained.
    """

    def __init__(self, model: Embeddings, side: str, among: str) -> None:
        vocabulary = model.vocabulary
        self._first = vocabulary.words if among == "labels" else 0
        part = slice(self._first, vocabulary.words if among == "words" else None)
        self.vectors = model.entry_rows(side, part)
        if not len(self.vectors):
            hint = "; if its labels have another prefix, give -label; to rank documents, give -basedoc"
            raise ModelError(f"{vocabulary.origin} has no {among}{hint if among == 'labels' else ''}")
        self.model, self.unnormalised = model, model.settings.cosine
        self.side = side
        self.words = vocabulary.words - self._first

    @cached_property
    def bags(self) -> Bags:
        return Bags.singles(np.arange(self._first, self._first + len(self), dtype=np.int32))

    @cached_property
    def postings(self) -> Postings | None:
        term = self.model.sparse
        return Postings(term.table, term.lists) if term and term.lists is not None and not self.words else None

    def names_of(self, indices: Indices) -> Names:
        return self.model.names_of(indices + self._first)


class BagCandidates(Candidates):
    """These candidates are given as bags, and are embedded as right sides."""

    def __init__(self, model: Embeddings, bags: Bags, threads: int = 1) -> None:
        self.model, self._bags = model, bags
        self.vectors = vectors = new_matrix(len(bags), model.settings.dim)

        def embed(part: slice) -> None:
            vectors[part] = model.embed_right(bags.part(part))

        for_each(embed, slices(len(bags), rows_per_block(model.settings.dim)), threads)

    @property
    def bags(self) -> Bags:
        return self._bags

    @cached_property
    def postings(self) -> Postings | None:
        term, vocabulary, bags = self.model.sparse, self.model.vocabulary, self._bags
        if not term or term.lists is None:
            return term.postings_of(term.count(bags, vocabulary).bags) if term else None
        # A document that is one label, as in a list of the items in stock, has that label's weights.
        is_label = (
            (vocabulary.words <= bags.ids) & (bags.ids < vocabulary.entries) & np.repeat(bags.sizes == 1, bags.sizes)
        )
        if not is_label.any():
            return None
        labels = Bags(bags.ids - np.int32(vocabulary.words), None, bags.starts).filtered(is_label)
        by_label = Bags(*matrices.transpose(labels, vocabulary.labels))
        return Postings(term.table, Bags(*matrices.multiply(term.lists, by_label, len(bags), len(bags))))

    def names_of(self, indices: Indices) -> Names:
        return Names.of(self.model.spell(self._bags, indices))


class Documents(BagCandidates):
    """These candidates are the non-blank lines or rows of a file. Each is named by its text as written."""

    def __init__(self, model: Embeddings, source: Input, threads: int) -> None:
        def read(block: Block) -> tuple[Bags, bytes, Indices, bytes]:
            corpus, statuses, *_ = model.encode(block)
            kept = statuses != BLANK
            text = b"\n".join([*compress(block.split(), kept.tolist()), b""])
            ids = encode(join_lines(list(compress(block.ids, kept.tolist())))) if block.ids and kept.any() else b""
            return corpus.merged().only(kept), text, block.first_line + np.flatnonzero(kept), ids

        spill, texts, line_numbers, all_ids = SpillBags(), [], [], []
        for bags, text, numbers, ids in ordered_map(read, source.blocks(), threads):
            all_ids.append(ids)
            spill.append(bags)
            texts.append(text)
            line_numbers.append(numbers)
        if not len(spill):
            raise InputError(f"{source.name} is empty; it should hold the documents to rank, one a line")
        if not len((bags := spill.bags()).ids):
            raise InputError(f"{source.name} has no token that the model knows; is it the right file?")
        super().__init__(model, bags, threads)
        self.line_numbers, self._texts = np.concatenate(line_numbers), Names.from_lines(b"".join(texts))
        self.ids = Names.from_lines(b"".join(all_ids)) if any(all_ids) else None

    def names_of(self, indices: Indices) -> Names:
        texts, settings = self._texts.take(indices), self.model.settings
        return without_prefixes(texts, settings) if settings.triples else texts


def answers_for(model: Embeddings, basedoc: Input | None, threads: int) -> Candidates:
    """Return the candidates of `predict` and `test`: the documents of `basedoc`, or else the labels."""
    if basedoc:
        return Documents(model, basedoc, threads)
    if model.settings.documents:
        raise ModelError("a labelDoc model ranks documents: give them with -basedoc FILE, one a line or row")
    return Entries(model, "right", "labels")


def neighbours_for(model: Embeddings, among: str) -> Candidates:
    """Return the candidates of `nearest`, which must lie in the same space as the vectors of texts."""
    if model.encoder.sums_rows:
        return Entries(model, "trained", among)
    if among == "words":
        raise ModelError("this encoder's texts lie among its labels, not its words; leave out -among words")
    return Entries(model, "right", "labels")
