"""A parser finds the likeliest tree of a sentence by CYK, without pruning."""

import math
from typing import NamedTuple

import numpy as np

from starspy._native.chart import Chart
from starspy.language.grammar.lexicon import entry_of
from starspy.language.grammar.rules import HIDDEN, NO_CHILD, START, Rules
from starspy.language.grammar.tables import Lists, tables_of
from starspy.language.trees import Tree


class Parse(NamedTuple):
    """This is the likeliest tree of a sentence."""

    tree: Tree
    log10: float  # This is the log of that tree's probability.
    inside: float | None  # If it was asked for, this is the log of the sentence's, which is the sum over all its trees.

    def phrases(self, *labels: str) -> list[str]:
        """Return the text of each phrase with one of these labels, outer ones first and from left to right."""
        words = self.tree.words
        return [" ".join(words[start:end]) for label, start, end in self.tree.spans() if label in labels]


class Parser:
    """Several threads can use one parser."""

    def __init__(self, grammar: Rules) -> None:
        self.grammar, self.entries = grammar, {word: entry for entry, word in enumerate(grammar.words)}
        self._best, self._total = tables_of(grammar)
        self._exact_logs = np.log10(grammar.probabilities.astype(np.float64))
        self._logs = self._exact_logs.astype(np.float32)
        self._firsts = np.searchsorted(grammar.rules[:, 0], np.arange(len(grammar.labels) + 1)).tolist()
        self._children = grammar.rules[:, 1:].tolist()

    def parse(self, words: list[str], inside: bool) -> Parse | None:
        """Return the best tree, or None if the grammar cannot give these words."""
        names = [self.name_of(word, at == 0) for at, word in enumerate(words)]
        if not words or None in names:
            return None
        bags = self.grammar.tags.take(np.array([self.entries[name] for name in names if name], np.int64))
        assert bags.weights is not None
        tags = Lists(bags.starts, bags.ids, bags.weights.astype(np.float64))
        if (chart := Chart(self._best, tags.as_logs())).score(START, 0, len(words)) == -math.inf:
            return None
        tree, log10 = self._best_tree(chart, words, tags)
        del chart  # The next chart needs the memory.
        return Parse(tree, log10, self._inside(tags, log10) if inside else None)

    def name_of(self, word: str, is_first: bool) -> str | None:
        """Return the name under which the grammar has a word. A typed grammar has only the words that were typed."""
        if self.grammar.history:
            return entry_of(word, self.entries, is_first)
        return word if word in self.entries else None

    def _best_tree(self, chart: Chart, words: list[str], tags: Lists) -> tuple[Tree, float]:
        """Follow the best rules down from the start symbol, and add up their logs without the chart's rounding."""
        grammar, starts = self.grammar, tags.starts.tolist()
        symbols, logs = tags.symbols.tolist(), np.log10(tags.scores).tolist()
        outer, total = Tree(HIDDEN, []), 0.0
        waiting = [(START, 0, len(words), outer)]
        while waiting:
            symbol, start, length, node = waiting.pop()
            if grammar.labels[symbol] != HIDDEN:
                node.children.append(node := Tree(grammar.labels[symbol], []))
            own = symbols[starts[start] : starts[start + 1]] if length == 1 else []
            as_word = logs[starts[start] + own.index(symbol)] if symbol in own else -math.inf
            first, end = self._firsts[symbol : symbol + 2]
            rule, split = chart.best_rule(grammar.rules, self._logs, first, end, start, length, as_word)
            if rule < 0:
                total += as_word
                node.children.append(words[start])
                continue
            total += float(self._exact_logs[rule])
            left, right = self._children[rule]
            waiting += [(right, start + split, length - split, node)] * (right != NO_CHILD)
            waiting.append((left, start, split, node))
        [tree] = outer.children
        assert isinstance(tree, Tree)
        return tree, total

    def _inside(self, tags: Lists, best: float) -> float:
        """Return the sentence's log probability. Its words are scaled up so that the best tree's is 1, not tiny."""
        logs = np.log10(np.maximum.reduceat(tags.scores, tags.starts[:-1]))
        logs += (best - logs.sum()) / len(logs)
        scaled = tags._replace(scores=tags.scores / np.repeat(10**logs, np.diff(tags.starts)))
        return max(math.log10(Chart(self._total, scaled).score(START, 0, len(logs))), 0) + best
