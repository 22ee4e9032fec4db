"""This module reads a grammar in NLTK's notation, such as `S -> NP VP [0.9] | 'hello' [0.1]`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from starspy.errors import ModelError
from starspy.language.grammar.rules import HIDDEN, NO_CHILD, Rule, Rules, Symbols
from starspy.system.arrays import starts_of
from starspy.text.corpus import Bags

TOLERANCE = 0.01  # This lets three thirds be typed as 0.333.
ARROW = re.compile(r"\s*([^\s'\"|\[\]]+?)\s*(?:-+>|\u2192)(.*)")
ITEM = re.compile(
    r"""\s*(?:(?P<word>'[^']*'|"[^"]*"|\u2018[^\u2019]*\u2019|\u201c[^\u201d]*\u201d)|\[(?P<chance>[^\]]*)\]"""
    r"""|(?P<bar>\|)|#.*|(?P<symbol>[^\s'"|\[\]#]+)|(?P<stray>\S))"""
)


class Word(NamedTuple):
    """This is a word on a rule's right side."""

    text: str


class Production(NamedTuple):
    """This is a rule as it was typed."""

    parent: str
    children: list[str | Word]
    probability: float | None
    where: str


def read(lines: Iterable[str], name: str) -> Rules:
    """Return the grammar in normal form. Without any probabilities, a symbol's rules are equally likely."""
    by_parent, start = defaultdict[str, list[Production]](list), None
    for number, line in _statements(lines):
        if directive := re.fullmatch(r"%\s*start\s+([^\s#]+)\s*(#.*)?", line):
            start = directive[1]
        else:
            for production in _productions(line, f"{name}, line {number}"):
                by_parent[production.parent].append(production)
    if (start := start or next(iter(by_parent), "")) not in by_parent:
        raise ModelError(f"{name} has no rule{f' for its start symbol {start}' if start else ''}")
    has_probabilities = any(each.probability is not None for own in by_parent.values() for each in own)
    for parent, own in by_parent.items():
        if not has_probabilities:
            own[:] = [each._replace(probability=1 / len(own)) for each in own]
        for each in own:
            if each.probability is None:
                raise ModelError(f"{each.where}: a rule of {parent} has no probability; end it with one, like [0.5]")
            if unknown := [child for child in each.children if isinstance(child, str) and child not in by_parent]:
                raise ModelError(f"{each.where}: no rule has {unknown[0]} on its left; if it is a word, quote it")
        if abs((total := sum(each.probability or 0 for each in own)) - 1) > TOLERANCE + 1e-9:
            raise ModelError(f"{own[0].where}: the probabilities of the rules of {parent} sum to {total:g}, not 1")
    return _normal_form([each for own in by_parent.values() for each in own], start)


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield each rule with its first line's number. It goes on after a backslash, and on a line that starts with |."""
    first, held = 0, ""
    for number, line in enumerate(map(str.strip, lines), 1):
        if held.endswith("\\") or (held and line.startswith("|")):
            held = held.removesuffix("\\") + "\n" + line
        elif line and not line.startswith("#"):
            if held:
                yield first, held
            first, held = number, line
    if held:
        yield first, held


def _productions(statement: str, where: str) -> Iterator[Production]:
    """Yield a production for each alternative of a rule."""
    if not (match := ARROW.match(statement)):
        raise ModelError(f"{where}: {statement[:60]!r} is no rule; one looks like S -> NP VP [1.0]")
    children: list[str | Word] = []
    probability = None
    for item in ITEM.finditer(statement[match.start(2) :] + "\n|"):
        if item["bar"]:
            if not children:
                raise ModelError(f"{where}: a rule of {match[1]} gives nothing; write its parents' rules without it")
            yield Production(match[1], children, probability, where)
            children, probability = [], None
        elif item["stray"] or (item.lastgroup and probability is not None):
            raise ModelError(f"{where}: cannot read {item[0].strip()!r}; is a quote, a bracket or a | missing?")
        elif item["chance"] is not None:
            if not re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)([eE]-?\d+)?\s*", item["chance"]):
                raise ModelError(f"{where}: [{item['chance']}] is no probability; write one like [0.25]")
            probability = float(item["chance"])
        elif item["word"]:  # A sentence is cut at white space, so 'New York' is two words.
            children += map(Word, item["word"][1:-1].split())
        elif item["symbol"]:
            children.append(item["symbol"])


def _normal_form(productions: list[Production], start: str) -> Rules:
    """Give each word in a longer rule a symbol, and cut a long rule into pairs. Each tree keeps its probability."""
    symbols, rules = Symbols(), defaultdict[Rule, float](float)
    words = defaultdict[str, dict[int, float]](lambda: defaultdict(float))
    symbols(start)
    for name, children, probability, _ in productions:
        if not probability:
            continue
        parent = symbols(name)
        if len(children) == 1 and isinstance(children[0], Word):
            words[children[0].text][parent] += probability
            continue
        for word in children:
            if isinstance(word, Word):
                words[word.text][symbols(HIDDEN, word.text)] = 1
        numbers = [symbols(HIDDEN, it.text) if isinstance(it, Word) else symbols(it) for it in children]
        while len(numbers) > 2:
            left, right = numbers[-2:]
            numbers[-2:] = [symbols(HIDDEN, (left, right))]
            rules[numbers[-1], left, right] = 1
        rules[parent, numbers[0], numbers[1] if len(numbers) > 1 else NO_CHILD] += probability
    ids = np.array([symbol for own in words.values() for symbol in own], np.int32)
    weights = np.array([weight for own in words.values() for weight in own.values()], np.float32)
    starts = starts_of(np.array(list(map(len, words.values())), np.int64))
    return Rules.of(symbols, rules, list(words), Bags(ids, weights, starts), {})
