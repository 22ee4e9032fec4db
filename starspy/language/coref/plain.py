"""This module resolves a document of raw text, and gives the result in that text's own characters."""

import re
from typing import NamedTuple

from starspy.language.coref.documents import Cluster, Sentence
from starspy.language.coref.english import NAMES, PLURALS, Kind
from starspy.language.coref.mentions import Phrase, Text, analyse
from starspy.language.coref.parsing import Parsing
from starspy.language.coref.ranker import Ranker

REPLACED = (Kind.HE, Kind.SHE, Kind.IT, Kind.THEY)
ENDING = re.compile(r"['\u2019](re|ve|ll|d)\b", re.IGNORECASE)  # These cannot follow a noun.
VERBS = {"re": "are", "ve": "have", "ll": "will"}  # A pronoun with 'd stays, as that may be "had" or "would".
LONGEST_NAME = 8  # A pronoun is replaced by a mention of more words only if its cluster has no other.


class Mention(NamedTuple):
    """A mention is the characters `document[start:end]`."""

    text: str
    start: int
    end: int


class Resolution(NamedTuple):
    """This is what was found in one document."""

    clusters: list[list[Mention]]  # The mentions of a cluster mean the same thing. There are at least two.
    replaced: str  # This is the document, with what they mean in place of "he", "she", "it" and "they".


def resolve(ranker: Ranker, parsing: Parsing, document: str) -> Resolution:
    """Cut a document into sentences, parse those, and find its clusters."""
    sentences = parsing([Sentence(words, None) for words in parsing.splitter.sentences(document)])
    starts, ends = [], [0]
    for written in [word for sentence in sentences for word in sentence.words]:
        starts.append(document.index(written, ends[-1]))
        ends.append(starts[-1] + len(written))

    def mention(start: int, end: int) -> Mention:
        return Mention(document[starts[start] : ends[end]], starts[start], ends[end])

    clusters = ranker.clusters(text := analyse(sentences))
    pieces, done, written_words = [], 0, {word for sentence in sentences for word in sentence.words}
    for word, name in _replacements(text, clusters):
        pronoun, meant = mention(word, word + 1), " ".join(mention(*name).text.split())
        first_tag, lowered = text.tags[name[0]], text.words[name[0]]
        # A noun's capital may be a name's, unless the document also has the word without it.
        if first_tag in ("DT", "PRP$", "CD") or (first_tag not in NAMES and lowered in written_words):
            meant = meant[0].lower() + meant[1:] if meant[1:2] == meant[1:2].lower() else meant
        if text.tags[word] == "PRP$" or text.words[word] in ("his", "hers", "theirs"):
            meant += "'" if meant.endswith("s") and text.tags[name[1] - 1] in PLURALS else "'s"
        if ending := ENDING.match(document, pronoun.end):
            if not (verb := VERBS.get(ending[1].lower())):
                continue
            meant += f" {verb}"
        pieces += [document[done : pronoun.start], meant[0].upper() + meant[1:] if pronoun.text.istitle() else meant]
        done = ending.end() if ending else pronoun.end
    return Resolution([[mention(*span) for span in it] for it in clusters], "".join([*pieces, document[done:]]))


def _replacements(text: Text, clusters: list[Cluster]) -> list[tuple[int, tuple[int, int]]]:
    """Return each pronoun that can be replaced, with the span of its cluster's first name, or else its first noun."""
    by_span, found = {(it.node.start, it.node.end): it for it in text.mentions}, []

    def awkwardness(it: Phrase) -> tuple[int, bool]:
        return max(it.node.end - it.node.start, LONGEST_NAME), not it.kind.is_name

    for cluster in clusters:
        members = [by_span[span] for span in cluster]
        if best := min([it for it in members if not it.kind.is_pronoun], key=awkwardness, default=None):
            start, end = best.node.start, best.node.end
            name = start, end - (text.tags[end - 1] == "POS" and end - start > 1)
            words = [it.node.start for it in members if it.kind in REPLACED and it.node.end - it.node.start == 1]
            found += [
                (at, name) for at in words if not (start <= at < end or text.words[at].endswith(("self", "selves")))
            ]
    return sorted(found)
