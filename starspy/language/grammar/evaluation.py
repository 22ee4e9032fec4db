"""This module compares a parser's trees with a treebank's, by their labelled brackets."""

from collections import Counter
from itertools import batched
from typing import TypedDict

from starspy.config.schema import Options
from starspy.errors import InputError
from starspy.language.grammar.parser import Parser
from starspy.language.grammar.sentences import BLOCK_LINES, MOST_WORDS
from starspy.language.trees import ROOT, Span, Tree, read_trees
from starspy.system.machine import thread_count
from starspy.system.threads import ordered_map
from starspy.text.sources import Input


class Scores(TypedDict):
    """These are the figures of a test. A bracket is right if its label and its span are."""

    f1: float
    precision: float
    recall: float
    exact: float  # This is the share of the sentences whose brackets are all right.
    tagging: float  # This is the share of the words whose parts of speech are right.
    sentences: int
    unparsed: int  # These got no tree, and count as wrong.
    skipped: int  # These were too long, and do not count.


def evaluate(parser: Parser, source: Input, options: Options) -> Scores:
    """Parse the words of each tree, and compare. Punctuation counts as any word does."""
    most_words = options.max_length or MOST_WORDS

    def compare(trees: tuple[Tree, ...]) -> Counter[str]:
        counts = Counter[str]()
        for tree in trees:
            if len(words := tree.words) > most_words:
                counts["skipped"] += 1
                continue
            parse = parser.parse(words, False)
            (right, right_tags), (found, tags) = _brackets(tree), _brackets(parse and parse.tree)
            counts.update(right=right.total(), found=found.total(), shared=(right & found).total(), sentences=1)
            counts.update(exact=bool(parse) and right == found, unparsed=not parse)
            counts.update(tags=right_tags.total(), shared_tags=(right_tags & tags).total())
        return counts

    parts = batched(read_trees(source), BLOCK_LINES, strict=False)
    sums = sum(ordered_map(compare, parts, thread_count(options.thread)), Counter[str]())
    if not sums["sentences"]:
        raise InputError(f"{source.name} has no tree of up to {most_words} words, which -maxLength sets")

    def share(part: int, whole: int) -> float:
        return round(part / max(whole, 1), 6)

    return Scores(
        f1=share(2 * sums["shared"], sums["right"] + sums["found"]),
        precision=share(sums["shared"], sums["found"]),
        recall=share(sums["shared"], sums["right"]),
        exact=share(sums["exact"], sums["sentences"]),
        tagging=share(sums["shared_tags"], sums["tags"]),
        sentences=sums["sentences"],
        unparsed=sums["unparsed"],
        skipped=sums["skipped"],
    )


def _brackets(tree: Tree | None) -> tuple[Counter[Span], Counter[Span]]:
    """Return the spans of the phrases, without a root that every tree has, and those of the parts of speech."""
    if tree is None:
        return Counter(), Counter()
    phrases = tree.spans(tags=False)
    return Counter(phrases[tree.label in (ROOT, "TOP") :]), Counter(tree.spans()) - Counter(phrases)
