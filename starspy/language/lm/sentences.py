"""A line is a sentence. Its tokens are the ids of its words, between a start and an end mark."""

from typing import NamedTuple

import numpy as np

from starspy._native.assembly import UNKNOWN_WORD
from starspy.config.modes import Mode
from starspy.config.schema import Overrides, Settings
from starspy.config.text import NO_LABEL
from starspy.errors import InputError
from starspy.language.lm.model import MARKS, Marks, Model
from starspy.language.lm.workspace import Workspace
from starspy.system.arrays import Ids, Indices
from starspy.system.threads import slices
from starspy.text.assembly import TypeTable, assemble, line_rules
from starspy.text.corpus import Bags
from starspy.text.counting import KnownEntries, choose_entries
from starspy.text.line_stats import LineStats
from starspy.text.lines import Block
from starspy.text.names import Names
from starspy.text.reading import FirstPass
from starspy.text.sources import Input
from starspy.text.tokeniser import Tokeniser
from starspy.text.vocabulary import Vocabulary

TEXT_FLAGS = ("tokenizer", "normalize_text", "min_count")


class Sentences(NamedTuple):
    """These are the tokens of some sentences, and where each sentence starts and the last one ends."""

    tokens: Ids
    starts: Indices


def text_settings(overrides: Overrides) -> Settings:
    """Return settings under which a line is nothing but words."""
    return Settings(**overrides, train_mode=Mode.CONTEXT_TO_WORD, label=NO_LABEL)


def read_text(source: Input, settings: Settings, space: Workspace) -> tuple[Vocabulary, Ids]:
    """Return the vocabulary of a training text, and its tokens. Blank lines are left out."""
    first_pass, stats = (
        FirstPass(source.blocks(), settings, space.threads, space.folder),
        LineStats(source.name, settings),
    )
    known = KnownEntries(Vocabulary.of(MARKS, np.zeros(len(MARKS), np.int64), len(MARKS)), True)
    vocabulary, rows = choose_entries(first_pass.counted, settings, known)
    bags = first_pass.encode(vocabulary, stats, _as_words(rows, marks := Marks.of(vocabulary))).bags
    if not stats.usable:
        raise no_words(source)
    tokens = space.zeros(len(bags.ids) + 2 * len(bags), np.int32)
    for part in slices(len(bags), 1 << 16):
        some = _marked(bags.part(part), marks).tokens
        tokens[bags.starts[part.start] + 2 * part.start :][: len(some)] = some
    return vocabulary, tokens


def sentences_of(block: Block, model: Model) -> Sentences:
    """Return a sentence for each line, even a blank one."""
    model.check_unchanged()
    settings, vocabulary = model.settings, model.vocabulary
    scan = Tokeniser(settings).scan(block)
    types = Names.from_lines(scan.new_types)
    table = TypeTable.of(types, vocabulary, settings, _as_words(vocabulary.find(types, b"\n"), model.marks))
    return _marked(assemble(scan, table, line_rules(settings, True), vocabulary.words).corpus.merged(), model.marks)


def no_words(source: Input) -> InputError:
    """Return the error for a text that has only blank lines."""
    return InputError(f"{source.name} has no words; it should hold one sentence a line")


def _as_words(rows: Ids, marks: Marks) -> Ids:
    """Give the unknown word's id to each token type without one, and drop marks that a text has written out."""
    rows = np.where(rows < 0, marks.unknown, rows)
    rows[(rows == marks.start) | (rows == marks.end)] = UNKNOWN_WORD
    return rows


def _marked(bags: Bags, marks: Marks) -> Sentences:
    starts = bags.starts + 2 * np.arange(len(bags.starts))
    tokens, is_word = np.empty(starts[-1], np.int32), np.ones(starts[-1], bool)
    tokens[starts[:-1]], tokens[starts[1:] - 1] = marks.start, marks.end
    is_word[starts[:-1]] = is_word[starts[1:] - 1] = False
    tokens[is_word] = bags.ids
    return Sentences(tokens, starts)
