"""This module gives sentences their trees, by a grammar."""

import unicodedata

from starspy.config.schema import Options
from starspy.errors import SettingError, counted
from starspy.language.coref.documents import Sentence
from starspy.language.grammar.parser import Parser
from starspy.language.grammar.sentences import MOST_WORDS
from starspy.language.grammar.splitting import Splitter


class Parsing:
    """This parses documents on any thread, and counts the sentences that got no tree."""

    def __init__(self, parser: Parser, options: Options) -> None:
        if not any(label.partition("-")[0] == "NP" for label in parser.grammar.labels):
            raise SettingError("the grammar has no label NP; coreference needs the Penn Treebank's labels")
        self._parser, self._most_words = parser, options.max_length or MOST_WORDS
        self.splitter = Splitter(parser.entries)
        self._unparsed: list[str] = []

    def __call__(self, sentences: list[Sentence]) -> list[Sentence]:
        """Return the sentences with their best trees."""
        return [self._parsed(sentence) for sentence in sentences]

    def warnings(self) -> list[str]:
        """Return a message on the sentences so far that got no tree, if any did."""
        if not self._unparsed:
            return []
        return [
            f"{counted(len(self._unparsed), 'sentence')} had no tree in the grammar, or over {self._most_words} words "
            f"(-maxLength); only pronouns were found there. One starts with {max(self._unparsed, key=len)!r}"
        ]

    def _parsed(self, sentence: Sentence) -> Sentence:
        words = [unicodedata.normalize("NFC", word) for word in sentence.words]
        parse = self._parser.parse(words, False) if len(words) <= self._most_words else None
        if not parse:
            self._unparsed.append(" ".join(words[:8])[:60])
        return sentence._replace(tree=parse.tree if parse else None)
