"""This module saves a grammar, and opens a saved or a typed one."""

import numpy as np

from starspy.errors import ModelError
from starspy.formats import container
from starspy.formats.mapping import map_file
from starspy.language.grammar import notation
from starspy.language.grammar.rules import HIDDEN, NO_CHILD, START, Rules
from starspy.language.lines import lines_of
from starspy.system.outputs import replacing
from starspy.text.corpus import Bags
from starspy.text.lines import Block
from starspy.text.names import Names, encode


def save(grammar: Rules, path: str) -> None:
    """Write the grammar atomically."""
    assert grammar.tags.weights is not None
    arrays: container.Arrays = {
        "rules": grammar.rules,
        "probabilities": grammar.probabilities,
        "words": Names.of(map(encode, grammar.words)).text,
        "tags.symbols": grammar.tags.ids,
        "tags.probabilities": grammar.tags.weights,
        "tags.starts": grammar.tags.starts,
    }
    with replacing(path) as [output]:
        container.write(output, "grammar", {"labels": grammar.labels, "history": grammar.history}, arrays)


def open_grammar(path: str) -> Rules:
    """Open a grammar that was saved, or one in NLTK's notation."""
    if container.looks_like(data := map_file(path)):
        return read(container.parse(data[:], path), path)  # A copy is safe from a file that is overwritten.
    if b"\0" in data[:4096]:
        raise ModelError(f"{path} is no grammar; if it was typed and saved as UTF-16, save it as UTF-8")
    lines = lines_of(Block(data[:], 0, path, 1))
    if "".join(lines[:20]).lstrip().startswith("("):
        raise ModelError(f"{path} has trees, from which starspy grammar train learns a grammar")
    return notation.read(lines, path)


def read(contents: container.Contents, path: str) -> Rules:
    """Return the grammar in an open file, after checking every index that the native chart will follow."""
    if contents.kind != "grammar":
        raise ModelError(f"{path} is no grammar, but {container.KINDS[contents.kind]}")
    contents.verify(path)
    try:
        labels, history = list(map(str, contents.metadata["labels"])), dict(contents.metadata["history"])
        words = Names.from_lines(contents.array("words", np.uint8).tobytes()).as_strings()
        probabilities, ids = contents.array("probabilities", np.float32), contents.array("tags.symbols", np.int32)
        rules = contents.array("rules", np.int32, len(probabilities), 3)
        weights = contents.array("tags.probabilities", np.float32, len(ids))
        starts = contents.array("tags.starts", np.int64, len(words) + 1)
        symbols = ids, rules[:, :2], rules[rules[:, 2] != NO_CHILD, 2]
        if not (
            labels
            and all(((each >= 0) & (each < len(labels))).all() for each in symbols)
            and all(((each > 0) & (each < 2)).all() for each in (probabilities, weights))
            and (starts[0], starts[-1]) == (0, len(ids))
            and (np.diff(starts) > 0).all()
            and (np.diff(rules[:, 0]) >= 0).all()
        ):
            raise ValueError("its rules do not fit together")
        tops = rules[rules[:, 0] == START]
        if not labels[START] and (
            START in ids or any(right != NO_CHILD or not labels[left] for _, left, right in tops)
        ):
            raise ValueError("its trees would have no root")
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged: {error}") from error
    return Rules(labels, rules, probabilities, words, Bags(ids, weights, starts), history)


def describe(grammar: Rules) -> dict[str, int]:
    """Return what `starspy info` says of a grammar."""
    classes = sum(word.startswith(" ") for word in grammar.words)
    sizes = {"labels": len(set(grammar.labels) - {HIDDEN}), "symbols": len(grammar.labels), "rules": len(grammar.rules)}
    return sizes | {"words": len(grammar.words) - classes, "word_classes": classes} | grammar.history
