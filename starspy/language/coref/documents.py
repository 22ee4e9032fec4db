"""A document is a list of sentences. Its words are numbered from 0 through all of them."""

from typing import NamedTuple

from starspy.language.trees import Tree

type Cluster = list[tuple[int, int]]  # Each mention has the number of its first word, and that after its last.


class Sentence(NamedTuple):
    """A sentence's tree has a leaf for each word. Without a tree, only its pronouns can be mentions."""

    words: list[str]
    tree: Tree | None
    speaker: str = ""
