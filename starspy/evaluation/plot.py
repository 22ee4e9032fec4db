"""This module draws a model's loss curves, and a map of its labels and frequent words."""

import io
import logging
import os
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from starspy.errors import SettingError, counted
from starspy.model.embeddings import Embeddings
from starspy.system.arrays import Doubles
from starspy.system.extras import require
from starspy.system.outputs import check_outputs, replacing
from starspy.system.reporting import Reporter
from starspy.text.corpus import Bags

MAX_LABELS, MAX_POINTS = 40, 160
PERPLEXITY = 15
JOINERS = {"\u200c", "\u200d"}  # These are part of the spelling of Persian and of Indic scripts.
LABEL_COLOUR, WORD_COLOUR = "#c2410c", "#334155"


def plot(model: Embeddings, path: str, report: Reporter) -> None:
    """Write the picture in the format that the path's extension names."""
    figures = require("matplotlib.figure", "plot", "plot")
    format = os.path.splitext(path)[1][1:].lower()
    if format not in ("png", "svg", "pdf"):
        raise SettingError(f"the name of a plot must end in .png, .svg or .pdf, not be {path!r}")
    check_outputs([path], [model.vocabulary.origin])
    figure = figures.Figure(figsize=(13, 7), dpi=110)
    # Without a canvas, each text that is measured makes and keeps a renderer of its own.
    require("matplotlib.backends.backend_agg", "plot", "plot").FigureCanvasAgg(figure)
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.08, top=0.94, wspace=0.06)
    picture = io.BytesIO()
    with _quiet_fonts():
        if model.history:
            curves, chart = figure.subplots(1, 2, width_ratios=[1, 2.4])
            _draw_losses(curves, model)
        else:
            chart = figure.subplots()
        _draw_map(chart, model, report)
        figure.savefig(picture, format=format)
    with replacing(path) as [output]:
        output.write(picture.getvalue())


@contextmanager
def _quiet_fonts() -> Iterator[None]:
    """Silence Matplotlib's warnings about missing bold faces and glyphs. `_draw_map` reports the glyphs once."""
    logger = logging.getLogger("matplotlib.font_manager")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(Glyph|Matplotlib currently)")
            yield
    finally:
        logger.setLevel(level)


def _draw_losses(axes: Any, model: Embeddings) -> None:
    for key, name, colour in [("loss", "training", WORD_COLOUR), ("validation_loss", "validation", LABEL_COLOUR)]:
        if points := [(record["epoch"], record.get(key)) for record in model.history if key in record]:
            axes.plot(*zip(*points, strict=True), marker="." if len(points) < 60 else "", label=name, color=colour)
    axes.set(title="Loss", xlabel="epoch")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)


def _draw_map(axes: Any, model: Embeddings, report: Reporter) -> None:
    """Draw the labels and some frequent words in two dimensions, and name those for which there is room."""
    vocabulary, dim = model.vocabulary, model.settings.dim
    labels = min(vocabulary.labels, MAX_LABELS if vocabulary.words else MAX_POINTS)
    words = _informative_words(model, MAX_POINTS - labels)
    rows = np.r_[vocabulary.words : vocabulary.words + labels, words]
    vectors = [model.trained_rows(slice(row, row + 1)) for row in rows]
    if not model.encoder.sums_rows:  # A word's place among the labels is then that of the text it makes alone.
        vectors[labels:] = [model.embed_left(Bags.singles(words.astype(np.int32)))]
    points = _project(np.concatenate(vectors)[:, :dim].astype(float))
    colours = [LABEL_COLOUR] * labels + [WORD_COLOUR] * len(words)
    axes.scatter(*points.T, s=[28] * labels + [6] * len(words), c=colours)
    axes.set(title="Labels and frequent words: similar ones lie close", xticks=[], yticks=[])
    axes.margins(0.09, 0.04)
    axes.autoscale_view()
    taken: list[Any] = []
    names = [_shown(name) for name in model.names_of(rows).as_strings()]
    families, missing = _fonts_for(set("".join(names)))
    if boxed := [name for name in names if missing.intersection(name)]:
        report.warn(
            f"no installed font can draw {counted(len(boxed), 'name')}, such as {boxed[0]!r}, so the plot shows boxes; "
            "install a font for that script, such as one of the Noto fonts"
        )
    for index, (name, point) in enumerate(zip(names, points, strict=True)):
        style = {"fontsize": 9, "fontweight": "bold"} if index < labels else {"fontsize": 8}
        _write_where_free(axes, name, point, taken, color=colours[index], family=families, parse_math=False, **style)


def _shown(name: str) -> str:
    """Shorten a name and escape its invisible characters, since some of those break SVG or PDF output."""
    text = name.removeprefix("__label__").encode("utf-8", "replace").decode()
    invisible = {it for it in text if unicodedata.category(it) in ("Cc", "Cf", "Cn", "Zl", "Zp")} - JOINERS
    return "".join(ascii(it)[1:-1] if it in invisible else it for it in text)[:28]


def _fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """Return the font families that draw these characters, the default first, and the characters that none draws."""
    fonts = require("matplotlib.font_manager", "plot", "plot")
    manager = fonts.fontManager

    def lacking(path: str, wanted: set[str]) -> set[str]:
        font = fonts.get_font(path)
        return {it for it in wanted if not font.get_char_index(ord(it))}

    default = fonts.FontProperties()
    families, missing = list(default.get_family()), lacking(manager.findfont(default), characters)
    # Matplotlib's own list is a cache, which lacks the fonts that were installed since it was made.
    for path in sorted(fonts.findSystemFonts()) if missing else []:
        with suppress(OSError, RuntimeError, ValueError):  # A damaged font or a bitmap font is skipped.
            name = fonts.ttfFontProperty(fonts.get_font(path)).name
            if name in families or "lastresort" in name.replace(" ", "").lower() or lacking(path, missing) == missing:
                continue
            if all(font.fname != path for font in manager.ttflist):
                manager.addfont(path)
            families.append(name)
            missing = lacking(manager.findfont(fonts.FontProperties(family=[name])), missing)
        if not missing:
            break
    return families, missing


def _informative_words(model: Embeddings, count: int) -> np.ndarray:
    """Return the frequent words whose rows have the largest norms, which leaves out stop words such as "the"."""
    frequent = model.trained_rows(slice(0, min(model.vocabulary.words, 8 * count)))
    return np.sort(np.argsort(-np.linalg.norm(frequent, axis=1))[:count])


def _write_where_free(axes: Any, name: str, point: Doubles, taken: list[Any], **style: Any) -> None:
    """Write a name at the first corner of its point where it overlaps no other name, or else leave it out."""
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


def _project(vectors: Doubles) -> Doubles:
    """Project the vectors to two dimensions by t-SNE on cosine distances. So few points need no approximation."""
    if len(vectors) < 2:
        return np.zeros((len(vectors), 2))
    manifold = require("sklearn.manifold", "plot", "plot")
    perplexity = min(PERPLEXITY, len(vectors) / 3)
    # A start from principal components would fail on one dimension, and on equal vectors.
    tsne = manifold.TSNE(perplexity=perplexity, metric="cosine", init="random", method="exact", random_state=0)
    return np.asarray(tsne.fit_transform(vectors), float)
