"""This module describes each mention: by named features, and by numbers through which two mentions are compared."""

from collections import Counter
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from starspy.language.coref.english import CLOSING_QUOTE, CONTENT, NAMES, OPENING_QUOTE, PLURAL_WORDS, PLURALS, Kind
from starspy.language.coref.mentions import Node, Phrase, Text
from starspy.system.arrays import Ids

FEATURES = 20  # Each mention has so many named features.
CANDIDATE_FEATURES = 10  # The first ones also describe it when it is a candidate.
COMPARED_WORDS = 5  # A mention is compared by at most so many of its words.
MOST_SIBLINGS = 40  # Neighbours are not looked for in a longer phrase, which is a list or has no parse.
ABSENT = -1
ROLES = {"subject": 0, "object": 1, "PP": 2, "NP": 3}


class Profile(NamedTuple):
    """Each of these has a number for each mention. Equal strings have equal numbers."""

    start: Ids
    end: Ids
    sentence: Ids
    kind: Ids
    is_plural: Ids
    role: Ids
    is_quoted: Ids
    speaker: Ids
    governor: Ids  # This is the position of the verb or the noun that it depends on.
    head: Ids
    whole: Ids  # These are all its words.
    core: Ids  # These are its content words up to the head.
    initials: Ids
    words: Ids  # This has a row of content words for each mention, from the head outwards.


def describe(text: Text) -> tuple[list[str], Profile]:
    """Return the named features of each mention in turn, and the profile of them all."""
    words, tags = [*text.words, ""], [*text.tags, ""]  # The word after the last also stands before the first.
    stems = [word.removesuffix("s") if tag in PLURALS else word for word, tag in zip(words, tags, strict=True)]
    quoted = list(
        accumulate(tags, lambda was, tag: tag == OPENING_QUOTE or (was and tag != CLOSING_QUOTE), initial=False)
    )
    contents = [_content(mention.node, stems, tags) for mention in text.mentions]
    heads = [stems[mention.node.head] for mention in text.mentions]
    cores = [" ".join(before) for before, _ in contents]
    all_heads, all_cores, heads_before, cores_before = Counter(heads), Counter(cores), Counter[str](), Counter[str]()
    numbers: dict[str, int] = {}

    def number(string: str) -> int:
        return numbers.setdefault(string, len(numbers))

    named: list[str] = []
    rows = []
    for mention, head, core, (before, after) in zip(text.mentions, heads, cores, contents, strict=True):
        node, kind = mention.node, mention.kind
        start, end = node.start, node.end
        role, place, governor = _place(mention)
        is_plural = tags[node.head] in PLURALS or kind == Kind.LIST or words[node.head] in PLURAL_WORDS
        group = "pronoun" if kind.is_pronoun else "name" if kind.is_name else "noun"
        heads_after, cores_after = all_heads[head] - heads_before[head] - 1, all_cores[core] - cores_before[core] - 1
        named.extend(
            [
                f"kind {kind.name} {is_plural} {mention.gender and mention.gender.name}",
                f"head {head}",
                f"head_tag {tags[node.head]}",
                f"first {words[start]}",
                f"length {group} {min((end - start).bit_length(), 5)}",
                f"form {' '.join([child.label for child in node.children[:4]])}",
                f"place {place}",
                f"role {kind.name} {role}",
                f"governor {role} {words[governor]}",
                f"before {words[start - 1]}",
                f"after {words[end]}",
                f"tags_around {group} {tags[start - 1]} {tags[end]}",
                f"heads_before {group} {min(heads_before[head].bit_length(), 4)} {min(cores_before[core], 2)}",
                f"heads_after {group} {min(heads_after.bit_length(), 4)} {min(cores_after, 2)}",
                f"last {words[end - 1]}",
                f"ending {head[-3:]}",
                f"next_two {group} {tags[end]} {tags[min(end + 1, len(tags) - 1)]}",
                f"clause {group} {_clause(node)}",
                f"quoted {kind.name} {quoted[start]}",
                "any",
            ]
        )
        heads_before[head] += 1
        cores_before[core] += 1
        is_long_name = tags[node.head] in NAMES and len(before) + len(after) > 1
        initials = number("".join([word[:1] for word in before[::-1] + after])) if is_long_name else ABSENT
        content = [number(word) for word in before + after][:COMPARED_WORDS]
        whole = " ".join([words[at] for at in range(start, min(end, start + 30)) if tags[at] != "POS"])
        rows.append(
            [
                *(start, end, mention.sentence, kind, is_plural, ROLES.get(role, len(ROLES)), quoted[start]),
                *(number(text.speakers[mention.sentence]), governor, number(head), number(whole), number(core)),
                *(initials, *content, *[ABSENT] * (COMPARED_WORDS - len(content))),
            ]
        )
    table = np.array(rows, np.int32).reshape(len(rows), len(Profile._fields) - 1 + COMPARED_WORDS)
    return named, Profile._make([*table[:, :-COMPARED_WORDS].T.copy(), table[:, -COMPARED_WORDS:].copy()])


def _content(node: Node, stems: list[str], tags: list[str]) -> tuple[list[str], list[str]]:
    """Return the content words from the head backwards, and those after it."""
    reach = 2 * COMPARED_WORDS
    before = [
        stems[at] for at in range(node.head - 1, max(node.start, node.head - reach) - 1, -1) if tags[at] in CONTENT
    ]
    after = [stems[at] for at in range(node.head + 1, min(node.end, node.head + reach)) if tags[at] in CONTENT]
    return [stems[node.head], *before], after


def _place(mention: Phrase) -> tuple[str, str, int]:
    """Return a mention's role, the labels around it, and the position of the word that it depends on."""
    node, parent = mention.node, mention.node.parent
    if not parent or len(parent.children) > MOST_SIBLINGS:
        return "", "", ABSENT
    left = next((child.label for child in parent.children if child.end == node.start), "")
    right = next((child.label for child in parent.children if child.start == node.end), "")
    role = "object" if parent.label == "VP" else "subject" if parent.label.startswith("S") else parent.label
    return role, f"{left} {parent.label} {right}", parent.head


def _clause(node: Node) -> str:
    """Return the labels of the three phrases above the node."""
    labels: list[str] = []
    while len(labels) < 3 and node.parent:
        labels.append((node := node.parent).label)
    return " ".join(labels)
