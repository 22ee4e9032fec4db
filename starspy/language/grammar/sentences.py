"""This module parses blocks of lines, each of which is a sentence."""

import numpy as np

from starspy.config.schema import Options, Settings
from starspy.config.text import NO_LABEL
from starspy.errors import counted
from starspy.language.grammar.parser import Parse, Parser
from starspy.language.grammar.splitting import Splitter
from starspy.language.lines import lines_of
from starspy.text.line_stats import LineCount
from starspy.text.lines import Block

MOST_WORDS = 150  # The time grows with the cube of the length.
BLOCK_LINES = 16
PLAIN_TEXT = Settings(label=NO_LABEL)  # Under these settings, a table's cells are read as they are.


class SentenceParser:
    """This parses blocks on any thread, and counts the sentences that got no tree."""

    def __init__(self, parser: Parser, options: Options, tokenizer: str, inside: bool) -> None:
        self._parser, self._most_words = parser, options.max_length or MOST_WORDS
        self._words = Splitter(parser.entries).words if tokenizer == "words" else str.split
        self._inside = inside
        self._too_long, self._failed = LineCount(), LineCount()

    def __call__(self, block: Block) -> list[Parse | None]:
        sentences = [self._words(line) for line in lines_of(block)]
        sizes = np.array(list(map(len, sentences)))
        parses = [self._parser.parse(it, self._inside) if len(it) <= self._most_words else None for it in sentences]
        failed = np.array([parse is None for parse in parses]) & (sizes > 0) & (sizes <= self._most_words)
        for counts, lines in (self._too_long, sizes > self._most_words), (self._failed, failed):
            (own := LineCount()).add(block, lines)
            counts.absorb(own)
        return parses

    def warnings(self) -> list[str]:
        """Return messages on the lines so far that got no tree."""
        reasons = (
            (self._too_long, f"had over {self._most_words} words, which -maxLength sets; give one sentence a line"),
            (self._failed, "had no tree in the grammar"),
        )
        return [f"{counted(it.count, 'line')} {why} (first: {it.first})" for it, why in reasons if it.count]
