"""This module turns a block's tokens into a corpus of row numbers, and bags back into text."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from starspy._native import assembly, features, lookup
from starspy._native.features import HASHES
from starspy._native.structs import LineRules
from starspy.config.modes import Mode
from starspy.config.text import TextSettings
from starspy.errors import InputError
from starspy.system.arrays import Bytes, Floats, Ids, Indices, spread, starts_of
from starspy.text.corpus import Bags, Corpus
from starspy.text.labels import shown_names
from starspy.text.lines import Block
from starspy.text.names import Names
from starspy.text.tokeniser import Scan, Tokeniser, label_prefix
from starspy.text.vocabulary import Vocabulary


def line_rules(settings: TextSettings, keep_all: bool) -> LineRules:
    """Return what a line needs in this mode and format. With `keep_all`, even unusable lines stay in the corpus."""
    mode, documents = settings.train_mode, settings.documents
    return LineRules(
        ngrams=settings.ngrams,
        buckets=settings.bucket,
        documents=documents,
        first_is_input=mode == Mode.INPUT_TO_LABEL,
        needs_input=mode == Mode.INPUT_TO_LABEL or (mode == Mode.CONTEXT_TO_WORD and not documents),
        min_labels={Mode.INPUT_TO_LABEL: 1, Mode.CONTEXT_TO_WORD: int(documents)}.get(mode, 2),
        keep_all=keep_all,
    )


class Trace(NamedTuple):
    """A trace leads from each id of a corpus back to the tokens that it stands for."""

    origins: Indices  # Each id has the positions in `numbers` of its first and its last token.
    numbers: Ids  # These are the scan's type numbers, with its marks between them.
    token_types: Names
    rows: Ids  # by type


class UnknownWords(NamedTuple):
    """The sparse term reads words that have no row, so bags keep them, under ids from HASHES on. These spell them."""

    ids: Ids  # sorted
    names: Names


NO_UNKNOWN_WORDS = UnknownWords(np.empty(0, np.int32), Names.of([]))


class Encoded(NamedTuple):
    """This is the corpus of one block, with the status of each of its lines."""

    corpus: Corpus
    statuses: Bytes  # Each is USABLE, BLANK, NO_INPUT, NO_WORDS or FEW_LABELS.
    trace: Trace | None = None
    unknown: UnknownWords = NO_UNKNOWN_WORDS


class TypeTable(NamedTuple):
    """This table gives each token type its row, its n-gram hash and its subword pieces."""

    rows: Ids  # A type without a row has UNKNOWN_WORD or UNKNOWN_LABEL.
    hashes: Ids | None
    piece_spans: Indices | None  # Each type has a start and an end in `pieces`.
    pieces: Ids | None
    piece_weights: Floats | None

    @staticmethod
    def of(token_types: Names, vocabulary: Vocabulary, settings: TextSettings, found: Ids | None = None) -> TypeTable:
        """Look up the token types in a vocabulary. `found` gives their rows if those are already known."""
        found = vocabulary.find(token_types, label_prefix(settings)) if found is None else found
        hashes = lookup.ngram_hashes(token_types) if settings.ngrams > 1 else None
        if not vocabulary.pieces:
            return TypeTable(found, hashes, None, None, None)
        pieces, weights, starts = vocabulary.pieces_in(token_types, settings.split_bytes)
        return TypeTable(found, hashes, np.column_stack([starts[:-1], starts[1:]]), pieces, weights)

    def at(self, indices: Ids) -> TypeTable:
        """Return a table of only the types at these indices."""
        hashes = None if self.hashes is None else self.hashes[indices]
        spans = None if self.piece_spans is None else self.piece_spans[indices]
        return self._replace(rows=self.rows[indices], hashes=hashes, piece_spans=spans)


def assemble(scan: Scan, type_table: TypeTable, rules: LineRules, words: int, traced: bool = False) -> Encoded:
    """Return the corpus of a scanned block. The rows from `words` on are labels, and n-grams are left as ~bucket."""
    arrays = assembly.assemble(scan, type_table, rules, words, HASHES - 1, traced)
    bags = Bags(arrays["ids"], arrays["weights"], arrays["bag_starts"])
    origins = arrays["origins"]
    trace = None if origins is None else Trace(origins, scan.numbers, Names.from_lines(scan.new_types), type_table.rows)
    return Encoded(Corpus(bags, arrays["line_starts"], arrays["line_weights"]), arrays["statuses"], trace)


def encode_block(
    block: Block,
    vocabulary: Vocabulary,
    settings: TextSettings,
    keep_all: bool = True,
    traced: bool = False,
    keeps_unknown: bool = False,
) -> Encoded:
    """Tokenise a block and encode it with a finished vocabulary."""
    scan = Tokeniser(settings, vocabulary.splitter).scan(block)
    token_types, unknown = Names.from_lines(scan.new_types), NO_UNKNOWN_WORDS
    type_table = TypeTable.of(token_types, vocabulary, settings)
    if keeps_unknown and len(indices := np.flatnonzero(type_table.rows == assembly.UNKNOWN_WORD)):
        ids = type_table.rows[indices] = features.unknown_ids(token_types.take(indices))
        unknown = UnknownWords(np.sort(ids), token_types.take(indices[np.argsort(ids)]))
    encoded = assemble(scan, type_table, line_rules(settings, keep_all), vocabulary.words, traced)
    vocabulary.place_ngrams(encoded.corpus.bags.ids)
    return encoded._replace(unknown=unknown)


def pieces_of_entries(vocabulary: Vocabulary, part: slice, split_bytes: int) -> Bags:
    """Return a bag of subword pieces for each entry in `part`. A label's bag is empty."""
    indices = np.arange(*part.indices(vocabulary.entries))
    ids, weights, starts = vocabulary.pieces_in(vocabulary.names_of(indices[indices < vocabulary.words]), split_bytes)
    return Bags(ids, weights, np.pad(starts, (0, len(indices) + 1 - len(starts)), "edge"))


def row_of_phrase(block: Block, vocabulary: Vocabulary, settings: TextSettings) -> int:
    """Return the row that training uses for a line of one word or one n-gram, or the zero row if it has none."""
    scan = Tokeniser(settings).scan(block)
    token_types, indices = Names.from_lines(scan.new_types), np.flatnonzero(scan.numbers >= 0)
    found = vocabulary.find(token_types, label_prefix(settings))[scan.numbers[indices]]
    if len(found) == 1 and found[0] >= 0:
        return int(found[0])
    hashes = lookup.ngram_hashes(token_types)[scan.numbers[indices]] if scan.hashes is None else scan.hashes[indices]
    hashes = hashes[(found < vocabulary.words) & (found != assembly.UNKNOWN_LABEL)]
    if len(hashes) > settings.ngrams:
        raise InputError(f"{block.where(0)}: {len(hashes)} words, but the model's n-grams have {settings.ngrams}")
    if len(hashes) < 2:
        return vocabulary.zero_row
    row = np.array([~assembly.bucket_of(hashes, settings.bucket)], np.int32)
    vocabulary.place_ngrams(row)
    return int(row[0])


def spell_bags(vocabulary: Vocabulary, settings: TextSettings, bags: Bags, which: Indices | None = None) -> list[bytes]:
    """Return the text of each bag as StarSpace prints it: its known tokens, each followed by a space."""
    which = np.arange(len(bags)) if which is None else which
    firsts = bags.starts[which]
    sizes = bags.starts[which + 1] - firsts
    ids = bags.ids[spread(firsts, sizes)].astype(np.int64)
    named = ids < vocabulary.entries
    names = shown_names(vocabulary, ids[named], settings)
    cuts = names.starts[starts_of(named.astype(np.int64))[starts_of(sizes)]].tolist()
    text = names.text.tobytes().replace(b"\n", b" ")
    return [text[start:end] for start, end in pairwise(cuts)]
