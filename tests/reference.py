"""Plain statements of the rules, for the native code to be compared with."""

import re
import unicodedata

import numpy as np

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def lines_of(data):
    return [line.decode("utf-8", "surrogateescape") for line in data.splitlines()]


def tokens_of(text, use_weight=False, normalize_text=False):
    """(name, weight) for each token."""
    found = []
    for token in filter(None, (token.lstrip("\ufeff") for token in text.split())):
        name, _, weight = token.rpartition(":")
        if not (use_weight and name and NUMBER.fullmatch(weight)):
            name, weight = token, "1"
        name = unicodedata.normalize("NFC", name)
        if normalize_text and not name.startswith("__label__"):
            name = unicodedata.normalize("NFC", name.lower())
            if name.isascii() and not re.search("[a-z]", name):
                name = re.sub("[0-9]", "0", name)
        found.append((name, float(np.float32(weight))))
    return found


def word_hash(word):
    value = 2166136261
    for byte in word.encode("utf-8", "surrogateescape"):
        value = (value ^ (byte - 256 * (byte > 127)) % 2**32) * 16777619 % 2**32
    return (value - 2**32 * (value >= 2**31)) % 2**64


def buckets_of(words, ngrams, buckets):
    found = []
    for start in range(len(words)):
        value = word_hash(words[start])
        for word in words[start + 1 : start + ngrams]:
            value = (value * 116049371 + word_hash(word)) % 2**64
            found.append(value % buckets)
    return found


def embed(matrix, bag, settings):
    total = sum(weight * matrix[row] for row, weight in bag)
    return total / (np.linalg.norm(total) if settings.cosine else len(bag) ** settings.p)


def pulls(scores, own, settings):
    """A pair's loss, its own pull, and that of each negative; or None if it makes no step."""
    if settings.loss == "softmax":
        chances = np.exp(np.array([own, *scores.values()]) / settings.temperature)
        chances /= chances.sum()
        return -np.log(chances[0]), 1 - chances[0], dict(zip(scores, -chances[1:], strict=True))
    violations = {draw: settings.margin - own + score for draw, score in scores.items()}
    taken = [draw for draw in scores if violations[draw] > 0][: settings.max_neg_samples or None]
    if not taken:
        return None
    return sum(violations[draw] for draw in taken) / settings.neg_search_limit, 1, dict.fromkeys(taken, -1 / len(taken))


def step(left, right, pairs, negatives, settings):
    """One batch of (left bag, right bag, weight), in place. Returns the mean loss."""
    left_steps, right_steps, negative_steps, loss = [], [], [], 0
    vectors = [embed(right, bag, settings) for bag in negatives]
    for left_bag, right_bag, weight in pairs:
        query, answer = embed(left, left_bag, settings), embed(right, right_bag, settings)
        scores = {draw: query @ vectors[draw] for draw, bag in enumerate(negatives) if bag != right_bag}
        if (found := pulls(scores, query @ answer, settings)) is None:
            continue
        loss += found[0]
        direction = found[1] * answer + sum(pull * vectors[draw] for draw, pull in found[2].items())
        left_steps.append((left_bag, direction, weight))
        right_steps.append((right_bag, query, weight * found[1]))
        negative_steps += [(negatives[draw], query, weight * pull) for draw, pull in found[2].items()]
    apply_steps(left, right, [(0, left_steps), (1, right_steps), (1, negative_steps)], settings)
    return loss / len(pairs)


def apply_steps(left, right, rounds, settings):
    sums = np.zeros((2, len(left)))
    for side, steps in rounds:  # A row's steps in each round are summed.
        for bag, direction, _ in steps:
            sums[side, [row for row, _ in bag]] += direction @ direction / settings.dim
        for bag, direction, factor in steps:
            for row, weight in bag:
                divisor = np.sqrt(sums[side, row] + 1e-6) if settings.adagrad else 1
                (left, right)[side][row] += settings.lr * weight * factor * direction / divisor
        left /= np.maximum(np.linalg.norm(left, axis=1, keepdims=True) / settings.norm, 1)


def projected_step(left, right, pairs, negatives, settings):
    """As `step`, under -stepRule projected: each right bag makes one step, along the sum of its pulls."""
    left_steps, own_steps, pulled, loss = [], [], {}, 0

    def projected(direction, vector):
        return direction - (direction @ vector) * vector if settings.cosine else direction

    vectors = [embed(right, bag, settings) for bag in negatives]
    for left_bag, right_bag, weight in pairs:
        query, answer = embed(left, left_bag, settings), embed(right, right_bag, settings)
        scores = {draw: query @ vectors[draw] for draw, bag in enumerate(negatives) if bag != right_bag}
        pair_loss, own, others = pulls(scores, query @ answer, settings)
        loss += pair_loss
        direction = own * answer + sum(pull * vectors[draw] for draw, pull in others.items())
        left_steps.append((left_bag, projected(direction, query), weight))
        own_steps.append((right_bag, projected(weight * own * query, answer), 1))
        for draw, pull in others.items():
            bag = tuple(negatives[draw])
            pulled[bag] = pulled.get(bag, 0) + projected(weight * pull * query, vectors[draw])
    negative_steps = [(bag, direction, 1) for bag, direction in pulled.items()]
    apply_steps(left, right, [(0, left_steps), (1, own_steps), (1, negative_steps)], settings)
    return loss / len(pairs)
