"""This module counts the rules of a treebank.

A symbol carries the labels of its nearest ancestors, since a phrase's form depends on where it stands. A long rule is
cut into steps from left to right, each of which remembers only the last few children, so unseen rules get a chance.
"""

from collections import Counter
from collections.abc import Iterable

from starspy.language.grammar.lexicon import estimate
from starspy.language.grammar.rules import HIDDEN, NO_CHILD, Rule, Rules, Symbols
from starspy.language.trees import Tree


def learn(trees: Iterable[Tree], ancestors: int, siblings: int) -> Rules:
    """Return the grammar under which the trees are likeliest, with smoothed probabilities for its words."""
    symbols, rules, words = Symbols(), Counter[Rule](), Counter[tuple[str, int]]()
    start = symbols(HIDDEN, "start")

    def symbol_of(node: Tree, above: tuple[str, ...]) -> int:
        return symbols(node.label, (node.is_tag, above, _form(node)))

    for tree in trees:
        rules[start, top := symbol_of(tree, ()), NO_CHILD] += 1
        waiting: list[tuple[Tree, int, tuple[str, ...]]] = [(tree, top, ())]
        while waiting:
            node, symbol, above = waiting.pop()
            if isinstance(word := node.children[0], str) and node.is_tag:
                words[word, symbol] += 1
                continue
            above = (node.label, *above)[:ancestors]
            children = [Tree(HIDDEN, [child]) if isinstance(child, str) else child for child in node.children]
            numbers = [symbol_of(child, above) for child in children]
            waiting += [(child, number, above) for child, number in zip(children, numbers, strict=True)]
            parent = symbol
            for done, number in enumerate(numbers[:-2], 1):
                remembered = tuple(child.label for child in children[max(done - siblings, 0) : done])
                rules[parent, number, parent := symbols(HIDDEN, (symbol, remembered))] += 1
            left, right, *_ = *numbers[-2:], NO_CHILD
            rules[parent, left, right] += 1
    totals = Counter[int]()
    for (parent, _, _), uses in rules.items():
        totals[parent] += uses
    probabilities = {rule: uses / totals[rule[0]] for rule, uses in rules.items()}
    history = {"trees": totals[start], "tokens": words.total(), "ancestors": ancestors, "siblings": siblings}
    return Rules.of(symbols, probabilities, *estimate(words, symbols.labels), history)


def _form(node: Tree) -> str | bool:
    """Return what else sets a phrase's rules apart: a verb phrase's first tag, or else whether it has only tags."""
    first = node.children[0]
    if node.label == "VP" and isinstance(first, Tree):
        return first.is_tag and first.label
    return all(isinstance(child, str) or child.is_tag for child in node.children)
