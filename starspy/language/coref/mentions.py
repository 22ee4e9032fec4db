"""The mentions of a document are its pronouns, its noun phrases, and the names inside those."""

import unicodedata
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from starspy.language.coref.documents import Sentence
from starspy.language.coref.english import DETERMINERS, GENDERS, NAMES, NOUNS, PRONOUNS, STOPS, TITLES, Kind
from starspy.language.trees import Tree


@dataclass(slots=True, eq=False)
class Node:
    """A node of a tree knows its words, by their numbers in the document."""

    label: str
    start: int
    end: int
    parent: Node | None = None
    children: list[Node] = field(default_factory=list)
    head: int = 0  # This is the word that the others depend on.


class Phrase(NamedTuple):
    """This is a phrase that may mention something. Only those that get linked are reported."""

    node: Node
    kind: Kind
    sentence: int
    gender: Kind | None  # This is HE, SHE or IT, if its words say which.


class Text(NamedTuple):
    """This is a document as its features need it. The words are in lower case."""

    words: list[str]
    tags: list[str]
    speakers: list[str]  # Each sentence has one.
    mentions: list[Phrase]  # They are in the order of their starts, and longer ones first.


def analyse(sentences: list[Sentence]) -> Text:
    """Find a document's mentions."""
    text = Text([], [], [sentence.speaker for sentence in sentences], [])
    for number, sentence in enumerate(sentences):
        words = [unicodedata.normalize("NFC", word).lower().replace("\u2019", "'") for word in sentence.words]
        nodes = _nodes(sentence.tree or _flat_tree(words), len(text.words))
        text.words.extend(words)
        text.tags.extend([node.label for node in nodes if not node.children])
        found: dict[tuple[int, int], Phrase] = {}
        for node in nodes:
            for mention, kind in _mentions_at(node, text):
                while mention.end - 1 > mention.head and text.tags[mention.end - 1] in STOPS:
                    mention = replace(mention, end=mention.end - 1)
                found.setdefault(
                    (mention.start, -mention.end), Phrase(mention, kind, number, _gender(mention, kind, text))
                )
        text.mentions.extend([found[span] for span in sorted(found)])
    return text


def _flat_tree(words: list[str]) -> Tree:
    return Tree("X", [Tree("PRP" if PRONOUNS.get(word, Kind.THAT) < Kind.THAT else "X", [word]) for word in words])


def _nodes(tree: Tree, position: int) -> list[Node]:
    """Return the tree's nodes, parents first. Those without children are the words, labelled by their tags."""
    nodes: list[Node] = []
    waiting: list[tuple[Tree | str, Node | None]] = [(tree, None)]
    while waiting:
        tree_or_word, parent = waiting.pop()
        nodes.append(node := Node("X", position, position + 1, parent, head=position))
        if parent:
            parent.children.append(node)
        if isinstance(tree_or_word, str):
            position += 1
        elif tree_or_word.is_tag:
            node.label, position = tree_or_word.label, position + 1
        else:
            node.label = tree_or_word.label.partition("-")[0]  # A function tag, as in NP-SBJ, is left out.
            waiting += [(child, node) for child in reversed(tree_or_word.children)]
    for node in reversed(nodes):
        if node.children:
            node.end, node.head = node.children[-1].end, _head_child(node).head
    return nodes


def _head_child(node: Node) -> Node:
    """Return the child that has a phrase's head. That of a list is its conjunction, so that no member stands for it."""
    children = node.children
    if len(children) == 1:
        return children[0]
    if node.label not in ("NP", "NML", "NX"):
        return next((child for child in children if child.label == "VP"), children[0])
    nouns = [child for child in children if child.label in NOUNS]
    for at, child in enumerate(children[1:-1], 1):
        if child.label == "CC" and (not nouns or nouns[-1] is children[at + 1]):
            return child
    return nouns[-1] if nouns else next((child for child in children if child.label == "NP"), children[-1])


def _mentions_at(node: Node, text: Text) -> list[tuple[Node, Kind]]:
    """Return the node if it is a mention, and any names among its children. Of phrases with one head, one counts."""
    parent = node.parent
    is_largest = not (parent and parent.label == "NP" and parent.head == node.head)
    if not node.children:
        is_pronoun = node.label in ("PRP", "PRP$") and text.words[node.start] in PRONOUNS
        return [(node, PRONOUNS[text.words[node.start]])] if is_pronoun else []
    if node.label not in ("NP", "NML"):
        return []
    found = [(node, _kind(node, text))] if node.label == "NP" and is_largest else []
    for is_name, group in groupby(node.children, lambda child: child.label in NOUNS and text.tags[child.head] in NAMES):
        run = list(group)
        if is_name and not run[0].start <= node.head < run[-1].end:
            kind = Kind.NAME if text.tags[node.head] == "CC" else Kind.MODIFIER
            found.append((Node("NML", run[0].start, run[-1].end, node, run, run[-1].head), kind))
    return found


def _kind(node: Node, text: Text) -> Kind:
    first, head_tag = text.words[node.start], text.tags[node.head]
    if head_tag == "CC":
        return Kind.LIST
    if head_tag in NAMES:
        return Kind.NAME
    if text.words[node.head] in PRONOUNS and head_tag not in NOUNS:
        return PRONOUNS[text.words[node.head]]
    if text.tags[node.start] == "PRP$" or "POS" in text.tags[node.start : node.head]:
        return Kind.POSSESSED
    return DETERMINERS.get(first, Kind.INDEFINITE if text.tags[node.start] == "CD" else Kind.BARE)


def _gender(node: Node, kind: Kind, text: Text) -> Kind | None:
    if kind in (Kind.HE, Kind.SHE, Kind.IT):
        return kind
    return TITLES.get(text.words[node.start].rstrip(".")) if kind.is_name else GENDERS.get(text.words[node.head])
