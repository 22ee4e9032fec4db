"""The calls that learn, open and use a grammar."""

from collections.abc import Sequence
from typing import Literal, TypedDict, Unpack, overload

from starspy.api.arguments import check_keywords, check_path, query_options
from starspy.api.batching import open_queries
from starspy.api.keywords import StrPath, TableFormat
from starspy.config.run import Source
from starspy.config.schema import FLAGS, Options
from starspy.language.grammar import files, notation
from starspy.language.grammar.evaluation import Scores, evaluate
from starspy.language.grammar.parser import Parse, Parser
from starspy.language.grammar.rules import HIDDEN, Rules
from starspy.language.grammar.sentences import BLOCK_LINES, PLAIN_TEXT, SentenceParser
from starspy.language.grammar.treebank import learn
from starspy.language.lines import lines_of
from starspy.language.trees import read_trees
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs
from starspy.system.reporting import Warner
from starspy.system.threads import ordered_map
from starspy.text.lines import Block
from starspy.text.names import encode
from starspy.text.sources import Input, block_of


class TrainKeywords(TypedDict, total=False):
    """The keywords of `starspy.language.grammar.train`."""

    model: StrPath | None
    ancestors: int
    siblings: int


class TestKeywords(TypedDict, total=False):
    """The keywords of `Grammar.test`."""

    max_length: int | None
    thread: int | None


class ParseKeywords(TestKeywords, total=False):
    """The keywords of `Grammar.parse`."""

    text_column: str | Sequence[str] | None
    table: TableFormat | None
    encoding: str | None


Tokenizer = Literal["whitespace", "words"]


class Grammar:
    """A probabilistic context-free grammar, which gives each sentence its likeliest tree."""

    def __init__(self, rules: Rules) -> None:
        self.parser = Parser(rules)

    @property
    def labels(self) -> list[str]:
        """The labels that its trees can have."""
        return sorted(set(self.parser.grammar.labels) - {HIDDEN})

    @overload
    def parse(  # type: ignore[overload-overlap]
        self, sentences: str, inside: bool = ..., tokenizer: Tokenizer = ..., **keywords: Unpack[ParseKeywords]
    ) -> Parse | None: ...
    @overload
    def parse(
        self, sentences: Source, inside: bool = ..., tokenizer: Tokenizer = ..., **keywords: Unpack[ParseKeywords]
    ) -> list[Parse | None]: ...
    def parse(
        self, sentences: Source, inside: bool = False, tokenizer: Tokenizer = "words", **keywords: Unpack[ParseKeywords]
    ) -> Parse | list[Parse | None] | None:
        """Return the best parse of one sentence, of many, or of a table's, with None for any that has no tree.

        `inside` adds each sentence's own probability. With `tokenizer="whitespace"`, no punctuation is split off.
        """
        options = query_options(keywords, ParseKeywords)
        source = open_queries(sentences, PLAIN_TEXT, options)[0]
        parser = SentenceParser(self.parser, options, FLAGS["tokenizer"].checked(tokenizer), inside)
        if isinstance(source, str):
            parses = parser(block_of(source))
        else:
            blocks = ordered_map(parser, source.blocks(BLOCK_LINES), thread_count(options.thread))
            parses = [parse for block in blocks for parse in block]
        for warning in parser.warnings():
            Warner().warn(warning)
        return parses[0] if isinstance(sentences, str) else parses

    def test(self, trees: Source, **keywords: Unpack[TestKeywords]) -> Scores:
        """Return the labelled bracket "f1" and other figures, for a file of trees or for their lines."""
        return evaluate(self.parser, Input(trees), query_options(keywords, TestKeywords))

    def save(self, path: StrPath) -> None:
        """Write the grammar to a file that `load` opens."""
        check_outputs([path := check_path(path)], [])
        files.save(self.parser.grammar, path)


def train(trees: Source, **keywords: Unpack[TrainKeywords]) -> Grammar:
    """Learn a grammar from a file of bracketed trees, or from their lines. With `model=PATH` it is saved too."""
    return Grammar(learn_and_save(trees, check_keywords("train", keywords, TrainKeywords)[1]))


def learn_and_save(trees: Source, options: Options) -> Rules:
    """Learn a grammar, and save it if the options name a file."""
    source = Input(trees)
    check_outputs([] if options.model is None else [options.model], source.paths)
    rules = learn(read_trees(source), options.ancestors, options.siblings)
    if options.model is not None:
        files.save(rules, options.model)
    return rules


def load(path: StrPath) -> Grammar:
    """Open a saved grammar, or a file of rules in NLTK's notation."""
    return Grammar(files.open_grammar(check_path(path)))


def from_text(text: str) -> Grammar:
    """Return the grammar that a string gives in NLTK's notation, such as "S -> 'a' S [0.5] | 'b' [0.5]"."""
    name = "the given grammar"
    return Grammar(notation.read(lines_of(Block(encode(text), 0, name, 1)), name))
