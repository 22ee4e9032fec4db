"""This module parses blocks of lines, each of which is a sentence."""

import re
import unicodedata

import numpy as np

from starspy.config.schema import Options, Settings
from starspy.config.text import NO_LABEL
from starspy.errors import counted
from starspy.language.grammar.parser import Parse, Parser
from starspy.language.lines import lines_of
from starspy.language.trees import escaped
from starspy.text.line_stats import LineCount
from starspy.text.lines import Block

MOST_WORDS = 150  # The time grows with the cube of the length.
BLOCK_LINES = 16
PLAIN_TEXT = Settings(label=NO_LABEL)  # Under these settings, a table's cells are read as they are.
CLITIC = re.compile(r"(.+?)(n['\u2019]t|['\u2019]\w{1,2})", re.IGNORECASE)


class SentenceParser:
    """This parses blocks on any thread, and counts the sentences that got no tree."""

    def __init__(self, parser: Parser, options: Options, tokenizer: str, inside: bool) -> None:
        self._parser, self._most_words = parser, options.max_length or MOST_WORDS
        self._splits, self._inside = tokenizer == "words", inside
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

    def _words(self, line: str) -> list[str]:
        tokens = line.split()
        if not self._splits:
            return tokens
        return [word for at, token in enumerate(tokens, 1) for word in self._split(token, at == len(tokens))]

    def _split(self, token: str, is_last: bool) -> list[str]:
        """Take the marks and clitics that the grammar knows off a token that it does not, as treebanks do."""
        before: list[str] = []
        after: list[str] = []
        while len(token) > 1 and not self._knows(token):
            # Inside a sentence, a full stop belongs to an abbreviation.
            if self._is_mark(token[-1]) and (is_last or token[-1] != "."):
                token, after = token[:-1], [token[-1], *after]
            elif self._is_mark(token[0]) and token[0] not in ".-":
                token, before = token[1:], [*before, token[0]]
            elif (match := CLITIC.fullmatch(token)) and self._knows(match[2]):
                token, after = match[1], [match[2], *after]
            else:
                break
            if len(before) + len(after) > self._most_words:
                break
        return [*before, token, *after]

    def _knows(self, word: str) -> bool:
        return word in self._parser.entries or escaped(word) in self._parser.entries

    def _is_mark(self, character: str) -> bool:
        return unicodedata.category(character)[0] in "PS" and self._knows(character)
