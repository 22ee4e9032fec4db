"""This module turns query lines into vectors. It decides which of a line's tokens count, and on which side."""

import threading
from typing import Literal, NamedTuple

import numpy as np

from starspy._native.assembly import BLANK, NO_WORDS
from starspy.config.modes import Mode
from starspy.errors import counted
from starspy.model.embeddings import Embeddings
from starspy.model.sparse import Features
from starspy.retrieval.scorer import Scorer
from starspy.system.arrays import Floats, Indices, Mask, starts_of
from starspy.text.assembly import Encoded
from starspy.text.corpus import Bags
from starspy.text.line_stats import LineCount
from starspy.text.lines import Block
from starspy.text.misreading import header_warning
from starspy.text.sources import GIVEN_TEXT

# "input" is what `predict` asks with. "lhs" is the same, except that a line of labels alone counts too.
# "rhs" is the whole line as a label, and "line" the whole line as an input, as StarSpace's programs have it.
Role = Literal["input", "lhs", "rhs", "line"]


class Queries(NamedTuple):
    """These are the encoded lines of one block and their vectors."""

    encoded: Encoded
    kept: Mask | None  # by bag of the corpus: whether it is part of its line's query; None if all are
    bags: Bags  # Each line has one.
    vectors: Floats  # Each line has a padded row.
    features: Features | None
    known: Mask  # This is true for each line that has a token that the model knows.

    def sources(self) -> Indices:
        """Return where each id of `bags` stands in the corpus."""
        bags = self.encoded.corpus.bags
        return np.arange(len(bags.ids)) if self.kept is None else np.flatnonzero(np.repeat(self.kept, bags.sizes))


class QueryEmbedder:
    """This embeds blocks of lines, on any number of threads, and counts the lines that get a zero vector."""

    def __init__(self, model: Embeddings, role: Role) -> None:
        self.model, self._role = model, role
        self._unknown, self._lock = LineCount(), threading.Lock()
        self._unit, self._skipped = "line", 0
        self._header: str | None = None

    def __call__(self, block: Block, traced: bool = False, scorer: Scorer | None = None) -> Queries:
        """Embed the lines. With a `scorer`, also find their features for its sparse term."""
        model, encoded = self.model, self.model.encode(block, traced)
        corpus, kept = encoded.corpus, self._kept_bags(encoded)
        bags = corpus.bags if len(corpus.bags) == corpus.lines else corpus.merged(kept)
        features = scorer.features(bags, encoded.unknown, traced) if scorer and self._role == "input" else None
        dense = model.with_rows(bags)
        vectors, known = (model.embed_right if self._role == "rhs" else model.embed_left)(dense), dense.sizes > 0
        if self._role == "input":
            known &= dense.sizes >= model.encoder.least_tokens
        if features and not known.all():  # An exact match is enough for an answer.
            known |= features.matches()
        if self._role == "lhs" and model.right_only is not None and (chosen := self._right_only(dense)).any():
            vectors[chosen] = model.embed_right(dense.only(chosen))
        if model.settings.columns and block.first_line == 1 and not block.rows and block.origin != GIVEN_TEXT:
            self._header = header_warning(block, model.settings.columns)
        if not known.all() or (block.rows and block.rows.skipped):
            unknown = LineCount()
            unknown.add(block, ~known & ((encoded.statuses != BLANK) | bool(block.rows)))
            with self._lock:
                self._unknown.absorb(unknown)
                self._unit, self._skipped = block.unit, self._skipped + (block.rows.skipped if block.rows else 0)
        return Queries(encoded, kept, bags, vectors, features, known)

    def vectors(self, block: Block) -> Floats:
        """Return the vector of each line, without padding."""
        vectors = self(block).vectors[:, : self.model.settings.dim]
        self.model.check_unchanged()
        return vectors

    def warnings(self) -> list[str]:
        """Return messages on the lines so far that had no known token, and on a table's rows that were skipped."""
        unknown, warnings = self._unknown, [self._header] if self._header else []
        if self._skipped:
            warnings.append(f"skipped {counted(self._skipped, 'row')} with an empty cell")
        if unknown.count:
            is_exact = self.model.settings.tokenizer == "whitespace" and not self.model.settings.bare_labels
            lack = "a name that the graph lacks" if self.model.settings.triples else "no token that the model knows"
            warnings.append(
                f"{counted(unknown.count, self._unit)} had {lack}, and got an empty answer "
                f"(first: {unknown.first})" + "; is the text cased and split as it was for training?" * is_exact
            )
        return warnings

    def _kept_bags(self, encoded: Encoded) -> Mask | None:
        """Return which bags to embed, or None for all. Most roles omit a mode 0 line's labels, its answer."""
        corpus, settings = encoded.corpus, self.model.settings
        if (
            len(corpus.bags) == corpus.lines  # No line has a label, as is usual for queries.
            or settings.train_mode != Mode.INPUT_TO_LABEL
            or self._role == "rhs"
            or (self._role == "line" and self.model.encoder.sums_rows)
        ):
            return None
        kept: Mask = ((encoded.statuses == NO_WORDS) & (self._role == "lhs"))[corpus.line_of_bag()]
        kept[corpus.line_starts[:-1]] = True
        return kept

    def _right_only(self, bags: Bags) -> Mask:
        """Return which bags have entries, and only entries whose left rows were never trained."""
        mask = self.model.right_only
        assert mask is not None
        is_entry = bags.ids < len(mask)
        on_right = is_entry & mask[np.minimum(bags.ids, len(mask) - 1)]
        entries, rights = (np.diff(starts_of(it.astype(np.int64))[bags.starts]) for it in (is_entry, on_right))
        chosen: Mask = (entries > 0) & (rights == entries)
        return chosen
