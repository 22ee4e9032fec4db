"""A job checks its flags, reads and counts the text, smooths the counts, and saves the model."""

from typing import Any

import numpy as np

from starspy.config.flags import spell
from starspy.config.run import Source
from starspy.config.schema import Options, Overrides
from starspy.errors import SettingError, counted
from starspy.language.lines import checked_text
from starspy.language.lm import files, smoothing
from starspy.language.lm.counting import count_all
from starspy.language.lm.interpolation import as_weights, fitted_shares, given_shares
from starspy.language.lm.model import Marks, Model
from starspy.language.lm.sentences import read_text, text_settings
from starspy.language.lm.workspace import Workspace
from starspy.system.machine import thread_count
from starspy.system.outputs import check_outputs
from starspy.system.reporting import Reporter
from starspy.text.inputs import Wanted, open_inputs
from starspy.text.sources import Input
from starspy.training.preflight import spill_folder

OWN_FLAGS = {"add_k": "add", "weights": "interpolated", "validation_file": "interpolated"}


def train(source: Source, overrides: Overrides, options: Options, report: Reporter) -> Model:
    """Learn a model, and save it if the options name a file."""
    _check_flags(options)
    settings = text_settings({"tokenizer": "words" if options.text_column else "whitespace", **overrides})
    wanted = [Wanted(source, "queries"), Wanted(options.validation_file, "queries", "the given validation text")]
    text, held_out = open_inputs(wanted, settings, options)
    assert text
    text, held_out = checked_text(text), held_out and checked_text(held_out)
    check_outputs(
        [] if options.model is None else [options.model], [*text.paths, *(held_out.paths if held_out else [])]
    )
    space = Workspace(thread_count(options.thread), spill_folder(options))
    vocabulary, tokens = read_text(text, settings, space)
    marks = Marks.of(vocabulary)
    tables = count_all(tokens, vocabulary.words, marks.start, options.order, space)
    sentences = sum(space.for_parts(lambda part: int(np.count_nonzero(tokens[part] == marks.end)), len(tokens)))
    history = {"sentences": sentences, "tokens": len(tokens) - 2 * sentences, "smoothing": options.smoothing}
    model = Model(settings, vocabulary, marks, tables, history)
    smoothings, details = _smoothings(model, held_out, options, space, report)
    model = model._replace(tables=smoothing.estimate(tables, smoothings, marks.start, space), history=history | details)
    if options.model is not None:
        files.save(model, options.model)
        report.note(f"saved {options.model}, from {counted(sentences, 'sentence')}")
    return model


def _check_flags(options: Options) -> None:
    for name, owner in OWN_FLAGS.items():
        if getattr(options, name) is not None and options.smoothing != owner:
            raise SettingError(f"{spell(name)} has no meaning without -smoothing {owner}")
    if options.smoothing == "interpolated" and (options.weights is None) == (options.validation_file is None):
        raise SettingError("-smoothing interpolated needs either -weights, or a -validationFile to fit them on")
    if options.weights is not None:
        given_shares(options.weights, options.order)


def _smoothings(
    model: Model, held_out: Input | None, options: Options, space: Workspace, report: Reporter
) -> tuple[list[smoothing.Smoothing], dict[str, Any]]:
    """Return each order's smoothing, and the numbers that describe it. The tables' counts may change."""
    if options.smoothing == "kneser-ney":
        smoothings, discounts = smoothing.kneser_ney(model.tables, space)
        return smoothings, {"discounts": np.round(discounts, 6).tolist()}
    if options.smoothing == "interpolated":
        shares = (
            fitted_shares(model, held_out, space) if held_out else given_shares(options.weights or "", options.order)
        )
        if held_out:
            report.note(f"fitted -weights {','.join(f'{weight:.4g}' for weight in as_weights(shares))}")
        return smoothing.interpolated(shares), {"weights": as_weights(shares)}
    k = (options.add_k or 1.0) if options.smoothing == "add" else 0
    return smoothing.additive(model.tables, k, space), {"add_k": k} if k else {}
