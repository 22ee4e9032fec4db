"""This module estimates the probability of each word under each tag, and finds a sentence's words among them.

An unknown word is read as a class: its shape, and as much of its ending as enough rare words share. A known word
borrows from its class, so it can take a tag that it never had. All classes and words of a tag have a total of 1.
"""

from collections import Counter
from collections.abc import Container, Mapping

import numpy as np

from starspy.language.trees import escaped
from starspy.system.arrays import Doubles, Indices, starts_of
from starspy.text.corpus import Bags

RARE = 2  # Words that occur no more often than this stand for the unknown ones.
LEAST_WORDS = 8  # A class needs so many rare words.
LONGEST_ENDING = 3
CLASS_PRIOR = 5.0  # A class borrows this many uses from the next wider one.
WORD_PRIOR = 0.8  # A word borrows this many from its class.
LEAST_CHANCE = 0.002  # A borrowed tag that is less likely than this is dropped, which keeps the chart sparse.
NOVELTY = 2.0  # A tag in a given place borrows from the tag at large, by this many uses for each word that it has had.


def classes_of(word: str) -> list[str]:
    """Return the names of the classes that a word can be in, from the widest to the narrowest."""
    case = "A" if word.isupper() else "Aa" if word[0].isupper() else "a" if any(map(str.isalpha, word)) else "."
    shape = case + "0" * any(map(str.isdigit, word)) + "-" * ("-" in word)
    endings = [word[-size:].lower() for size in range(1, min(LONGEST_ENDING, len(word) - 1) + 1)]
    return [" ", f" {shape}", *(f" {shape} {ending}" for ending in endings)]


def entry_of(word: str, known: Container[str], is_first: bool) -> str | None:
    """Return the name under which a learnt lexicon has the word. A capital may only mark a sentence's start."""
    if word in known:
        return word
    lowered = [word.lower()] if is_first or word.isupper() else []
    return next((name for name in [escaped(word), *lowered, *reversed(classes_of(word))] if name in known), None)


def estimate(counts: Mapping[tuple[str, int], int], labels: list[str]) -> tuple[list[str], Bags]:
    """Return the words and classes, and their tags. `counts` says how often each symbol gave each word."""
    words = {word: row for row, word in enumerate(dict.fromkeys(word for word, _ in counts))}
    tags = {tag: column for column, tag in enumerate(dict.fromkeys(labels[symbol] for _, symbol in counts))}
    rows, symbols, columns, uses = np.array([(words[w], s, tags[labels[s]], n) for (w, s), n in counts.items()]).T
    seen = np.zeros((len(words), len(tags)))
    np.add.at(seen, (rows, columns), uses)
    classes, by_tag = _smoothed(list(words), seen)
    parts = []
    for symbol in np.unique(symbols).tolist():
        own = symbols == symbol
        chances = NOVELTY * np.count_nonzero(own) * by_tag[:, tags[labels[symbol]]]
        chances[rows[own]] += uses[own]
        found: Indices = np.flatnonzero(chances)
        parts.append((found, np.full(len(found), symbol, np.int32), (chances[found] / chances.sum()).astype("f4")))
    entries, ids, weights = map(np.concatenate, zip(*parts, strict=True))
    order, sizes = np.argsort(entries, kind="stable"), np.bincount(entries, minlength=len(by_tag))
    return [*words, *classes], Bags(ids[order], weights[order], starts_of(sizes))


def _smoothed(words: list[str], seen: Doubles) -> tuple[list[str], Doubles]:
    """Return the classes, and the probability of each word and then each class under each tag."""
    totals, chains = seen.sum(axis=1), [classes_of(word) for word in words]
    rare = np.flatnonzero(totals <= max(RARE, totals.min())).tolist()
    sizes = Counter(name for row in rare for name in chains[row])
    chains = [[name for name in chain if name == " " or sizes[name] >= LEAST_WORDS] for chain in chains]
    wider = {name: chain[max(at - 1, 0)] for chain in chains for at, name in enumerate(chain)}
    numbers = {name: number for number, name in enumerate(wider)}
    chances = np.zeros((len(numbers), seen.shape[1]))
    for row in rare:
        chances[[numbers[name] for name in chains[row]]] += seen[row]
    for name, number in numbers.items():  # A wider class comes before its parts.
        chances[number] += CLASS_PRIOR * chances[numbers[wider[name]]] * bool(number)
        chances[number] /= chances[number].sum()
    own = np.array([numbers[chain[-1]] for chain in chains])
    borrowed = WORD_PRIOR * chances[own]
    borrowed[borrowed < LEAST_CHANCE * (totals[:, None] + WORD_PRIOR)] = 0
    chances[chances < LEAST_CHANCE * chances.max(axis=1, keepdims=True)] = 0
    expected = np.vstack([seen + borrowed, chances * (1 + np.bincount(own[rare], minlength=len(numbers)))[:, None]])
    return list(numbers), expected / expected.sum(axis=0)
