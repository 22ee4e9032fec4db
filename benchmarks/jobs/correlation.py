from collections.abc import Callable
from pathlib import Path

import numpy as np


def correlation(path: str, vectors_of: Callable[[list[str]], np.ndarray]) -> float:
    """Spearman's, of cosines with the ratings in lines of `word word rating`. An unknown word has a zero vector."""
    firsts, seconds, ratings = zip(*map(str.split, Path(path).read_text("utf-8").splitlines()), strict=True)
    a, b = vectors_of(list(firsts)), vectors_of(list(seconds))
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    known = lengths > 0
    cosines = (a * b).sum(axis=1)[known] / lengths[known]
    return float(np.corrcoef(_ranks(cosines), _ranks(np.array(ratings, float)[known]))[0, 1])


def _ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right")) / 2
