"""Trees are written in brackets, as in the Penn Treebank. No code here recurses, so a tree may be of any depth."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from starspy.errors import InputError
from starspy.language.lines import lines_of
from starspy.text.sources import Input

TOKEN = re.compile(r"[()]|[^\s()]+")
ROOT = "ROOT"  # An outer bracket without a label gets this one.
TRACE = "-NONE-"  # Such a node stands for no word.
INDEX = re.compile(r"(?<=[^-=])([-=]\d+)+$")  # This ties a node to a trace.


class Span(NamedTuple):
    """A phrase covers the words from `start` up to `end`, which it does not include."""

    label: str
    start: int
    end: int


class Tree(NamedTuple):
    """A tree has a label, and words or trees as its children. `str` gives it in brackets."""

    label: str
    children: list[Tree | str]

    def __str__(self) -> str:
        parts = (
            ")" if node is None else f" {escaped(node)}" if isinstance(node, str) else f" ({escaped(node.label)}"
            for node in self._walk()
        )
        return "".join(parts)[1:]

    @property
    def words(self) -> list[str]:
        """The sentence that the tree covers."""
        return [node for node in self._walk() if isinstance(node, str)]

    @property
    def is_tag(self) -> bool:
        """Whether it has only one word under it, and so is that word's part of speech."""
        return len(self.children) == 1 and isinstance(self.children[0], str)

    def spans(self, tags: bool = True) -> list[Span]:
        """Return the span of each node, parents first and from left to right. `tags` includes the parts of speech."""
        spans: list[Span] = []
        unclosed: list[int | None] = []
        position = 0
        for node in self._walk():
            if isinstance(node, str):
                position += 1
            elif node is not None:
                unclosed.append(len(spans) if (is_wanted := tags or not node.is_tag) else None)
                spans += [Span(node.label, position, position)] * is_wanted
            elif (index := unclosed.pop()) is not None:
                spans[index] = spans[index]._replace(end=position)
        return spans

    def _walk(self) -> Iterator[Tree | str | None]:
        """Yield the nodes and words in their written order, and None at the end of each node."""
        waiting: list[Tree | str | None] = [self]
        while waiting:
            yield (node := waiting.pop())
            if isinstance(node, Tree):
                waiting += [None, *reversed(node.children)]


def escaped(word: str) -> str:
    """Return the word with a treebank's names for round brackets."""
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def read_trees(source: Input) -> Iterator[Tree]:
    """Yield the trees of a text, each on one line or several. Traces and their indices are left out."""
    reader, count = TreeReader(), 0
    for block in source.blocks():
        for number, line in enumerate(lines_of(block)):
            for tree in reader.read(line, partial(block.where, number)):
                count += 1
                yield tree
    if reader.labels:
        raise InputError(f"{reader.start()}: the tree that starts here lacks a closing bracket")
    if not count:
        raise InputError(f"{source.name} has no tree")


class TreeReader:
    """A reader keeps the open brackets from one line to the next."""

    def __init__(self) -> None:
        self.labels: list[str | None] = []  # None stands for a label that is still to come.
        self.start: Callable[[], str] = str  # It says where the outermost of them is.
        self._children: list[list[Tree | str]] = []

    def read(self, line: str, where: Callable[[], str]) -> Iterator[Tree]:
        """Yield each tree that ends on the line. Between trees, a line may be a comment."""
        labels, children = self.labels, self._children
        for token in [] if not labels and line.startswith("#") else TOKEN.findall(line):
            if not labels:
                self.start = where
                if token != "(":
                    raise InputError(
                        f"{where()}: {token[:40]!r} is outside any tree; a tree looks like "
                        "(S (NP (N birds)) (VP (V sing))), and its brackets must pair up"
                    )
            elif labels[-1] is None:
                if token not in ("(", ")"):
                    labels[-1] = INDEX.sub("", token) if token[-1].isdigit() else token
                    continue
                if len(labels) > 1:
                    raise InputError(f"{where()}: a bracket has no label; as a word, write it -LRB- or -RRB-")
                labels[-1] = ROOT
            if token == "(":
                labels.append(None)
                children.append([])
            elif token != ")":
                children[-1].append(token)
            elif (tree := Tree(labels.pop() or "", children.pop())).children and tree.label != TRACE:
                if labels:
                    children[-1].append(tree)
                else:
                    yield tree
