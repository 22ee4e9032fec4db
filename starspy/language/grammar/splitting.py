"""This module cuts raw text into the words and sentences that a grammar's treebank would have."""

import re
import unicodedata
from collections.abc import Container
from itertools import pairwise

from starspy.language.trees import escaped

MOST_MARKS = 20  # No more are taken off one token, which bounds the work.
CLITIC = re.compile(r"(.+?)(n['\u2019]t|['\u2019]\w{1,2})", re.IGNORECASE)
OPENERS, CLOSERS = "\"'\u2018\u201c([", "\"'\u2019\u201d)]"
JOINTS = re.compile(r"([\u2013\u2014]|--+|(?<=[.,!?])\[\d+\])")  # Dashes and notes such as [1] need no spaces.
PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n|\r\r")
TITLES = re.compile(r"(?:Mrs?|Ms|Dr|Prof|St|Mt|Sen|Rep|Gov|Gen|Col|Capt|Lt|Sgt|Rev|vs)\.")
STARTERS = {"He", "She", "It", "They", "We", "You", "His", "Her", "Its", "Their", "The", "This", "That", "These", "But"}
INITIALS = re.compile(r"(?:[^\W\d]\.)+")


class Splitter:
    """A splitter goes by the words that the grammar knows. It changes no character, and drops only spaces."""

    def __init__(self, known: Container[str]) -> None:
        self._known = known

    def sentences(self, text: str) -> list[list[str]]:
        """Return the words of each sentence of a text. A blank line always ends one."""
        sentences = []
        for tokens in filter(None, map(self._tokens, PARAGRAPH_END.split(text))):
            ends = [at for at in range(1, len(tokens)) if self._ends_sentence(tokens[at - 1], tokens[at])]
            sentences += [self._words(tokens[start:end]) for start, end in pairwise([0, *ends, len(tokens)])]
        return sentences

    def words(self, sentence: str) -> list[str]:
        return self._words(self._tokens(sentence))

    def _tokens(self, text: str) -> list[str]:
        return [
            part
            for it in text.replace("\ufeff", " ").split()
            for part in ([it] if self._knows(it) else JOINTS.split(it))
            if part
        ]

    def _words(self, tokens: list[str]) -> list[str]:
        return [word for at, token in enumerate(tokens, 1) for word in self._split(token, at == len(tokens))]

    def _ends_sentence(self, token: str, following: str) -> bool:
        """A plain word's full stop ends one. Other stops need a capital after them, and an abbreviation a starter."""
        word, following = token.rstrip(CLOSERS).lstrip(OPENERS), following.lstrip(OPENERS)
        if not word.endswith(".") or word.endswith(".."):
            return word.endswith(("!", "?", "..", "\u2026")) and following[:1].isupper()
        if word != "." and (self._knows(word) or TITLES.fullmatch(word) or INITIALS.fullmatch(word)):
            return following in STARTERS
        return not following[:1].islower() or (token[-1] == "." and not word[0].isupper())

    def _split(self, token: str, is_last: bool) -> list[str]:
        """Take the marks and clitics that the grammar knows off a token that it does not."""
        before: list[str] = []
        after: list[str] = []
        while len(token) > 1 and not self._knows(token) and len(before) + len(after) < MOST_MARKS:
            # Inside a sentence, a full stop belongs to an abbreviation.
            if self._is_mark(token[-1]) and (is_last or token[-1] != "."):
                token, after = token[:-1], [token[-1], *after]
            elif self._is_mark(token[0]) and token[0] not in ".-":
                token, before = token[1:], [*before, token[0]]
            elif (match := CLITIC.fullmatch(token)) and self._knows(match[2]):
                token, after = match[1], [match[2], *after]
            else:
                break
        return [*before, token, *after]

    def _knows(self, word: str) -> bool:
        return word in self._known or escaped(word) in self._known

    def _is_mark(self, character: str) -> bool:
        return unicodedata.category(character)[0] in "PS" and self._knows(character)
