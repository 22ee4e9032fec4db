"""A picture of a model: its loss curves, and a map of its labels and frequent words."""

import io
import os
import warnings
from typing import Any

import numpy as np

from starspy.arrays import Doubles
from starspy.corpus import Bags
from starspy.errors import SettingError
from starspy.extras import require
from starspy.model import Embeddings
from starspy.outputs import check_outputs, replacing

MOST_LABELS, MOST_POINTS = 40, 160
LABEL_COLOUR, WORD_COLOUR = "#c2410c", "#334155"


def plot(model: Embeddings, path: str) -> None:
    figures = require("matplotlib.figure", "plot", "plot")
    format = os.path.splitext(path)[1][1:].lower()
    if format not in ("png", "svg", "pdf"):
        raise SettingError(f"the name of a plot must end in .png, .svg or .pdf, not be {path!r}")
    check_outputs([path], [model.vocabulary.origin])
    figure = figures.Figure(figsize=(13, 7), dpi=110)
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.08, top=0.94, wspace=0.06)
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Glyph|Matplotlib currently)")  # a script that the font lacks
        if model.history:
            curves, chart = figure.subplots(1, 2, width_ratios=[1, 2.4])
            _draw_losses(curves, model)
        else:
            chart = figure.subplots()
        _draw_map(chart, model)
        figure.savefig(picture, format=format)
    with replacing(path) as [output]:
        output.write(picture.getvalue())


def _draw_losses(axes: Any, model: Embeddings) -> None:
    for key, name, colour in [("loss", "training", WORD_COLOUR), ("validation_loss", "validation", LABEL_COLOUR)]:
        if points := [(record["epoch"], record[key]) for record in model.history if key in record]:
            axes.plot(*zip(*points, strict=True), marker="." if len(points) < 60 else "", label=name, color=colour)
    axes.set(title="Loss", xlabel="epoch")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)


def _draw_map(axes: Any, model: Embeddings) -> None:
    vocabulary, dim = model.vocabulary, model.settings.dim
    labels = min(vocabulary.labels, MOST_LABELS if vocabulary.words else MOST_POINTS)
    words = _telling_words(model, MOST_POINTS - labels)
    rows = np.r_[vocabulary.words : vocabulary.words + labels, words]
    vectors = [
        model.entry_rows(model.left if row < vocabulary.words else model.right, slice(row, row + 1)) for row in rows
    ]
    if model.settings.convolves:  # a word's place among the labels is that of the text it makes alone
        vectors[labels:] = [model.embed_left(Bags.singles(words.astype(np.int32)))]
    points = _flatten(np.concatenate(vectors)[:, :dim].astype(float))
    colours = [LABEL_COLOUR] * labels + [WORD_COLOUR] * len(words)
    axes.scatter(*points.T, s=[28] * labels + [6] * len(words), c=colours)
    axes.set(title="Labels and frequent words: similar ones lie close", xticks=[], yticks=[])
    axes.margins(0.09, 0.04)
    axes.autoscale_view()
    taken: list[Any] = []
    for place, (name, point) in enumerate(zip(vocabulary.names_of(rows).as_strings(), points, strict=True)):
        shown = name.removeprefix("__label__").encode("utf-8", "replace").decode()[:28]
        style = {"fontsize": 9, "fontweight": "bold"} if place < labels else {"fontsize": 8}
        _write_where_free(axes, shown, point, taken, color=colours[place], parse_math=False, **style)


def _telling_words(model: Embeddings, count: int) -> np.ndarray:
    """Of the most frequent words, those with the longest rows: "the" has a short one."""
    frequent = model.entry_rows(model.left, slice(0, min(model.vocabulary.words, 8 * count)))
    return np.sort(np.argsort(-np.linalg.norm(frequent, axis=1))[:count])


def _write_where_free(axes: Any, name: str, point: Doubles, taken: list[Any], **style: Any) -> None:
    for x, y, across, up in [
        (3, 2, "left", "bottom"),
        (-3, 2, "right", "bottom"),
        (3, -2, "left", "top"),
        (-3, -2, "right", "top"),
    ]:
        text = axes.annotate(name, point, (x, y), textcoords="offset points", ha=across, va=up, **style)
        box = text.get_window_extent()
        if not box.count_overlaps(taken) and axes.bbox.containsx(box.x0) and axes.bbox.containsx(box.x1):
            taken.append(box)
            return
        text.remove()


def _flatten(vectors: Doubles) -> Doubles:
    """t-SNE on cosines, from the first two principal components. So few points need no approximation."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    count, cosines = len(units), units @ units.T
    points = np.pad(np.linalg.svd(units - units.mean(axis=0), full_matrices=False)[0], ((0, 0), (0, 2)))[:, :2]
    if count < 4:
        return points
    # Affinity falls with a neighbour's rank, which stands in for tuning each point's perplexity.
    ranks = np.argsort(np.argsort(-cosines, axis=1), axis=1)
    wanted = np.exp(-ranks / min(12, count / 4)) * (1 - np.eye(count))
    wanted, velocity = (wanted + wanted.T) / (2 * wanted.sum()), np.zeros_like(points)
    for _ in range(500):
        offsets = points[:, None] - points[None]
        closeness = (1 - np.eye(count)) / (1 + (offsets**2).sum(axis=2))
        forces = (wanted - closeness / closeness.sum()) * closeness
        velocity = 0.8 * velocity - count / 2 * (forces[:, :, None] * offsets).sum(axis=1)
        points = points + velocity
    return points
