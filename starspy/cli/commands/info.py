"""`starspy info` describes a model file."""

from importlib import import_module
from typing import Any

from starspy.cli.flag_sets import MODEL, SETTINGS_AND_COMMON
from starspy.cli.grammar import Command, Invocation
from starspy.cli.output import emit, emit_figures, to_json
from starspy.config.flags import show, spell
from starspy.config.schema import FLAGS, MAY_BE_MISSING, SETTINGS
from starspy.formats import container
from starspy.formats.loading import LoadedModel, read_model
from starspy.formats.mapping import map_file
from starspy.formats.overrides import check_overrides
from starspy.system.reporting import Console


def run(call: Invocation) -> None:
    """Print a model's settings, sizes and training history."""
    data = map_file(path := call.arguments[0])
    if container.looks_like(data) and (contents := container.parse(data, path)).kind in ("lm", "grammar", "coref"):
        files = import_module(f"starspy.language.{contents.kind}.files")
        figures = {"format": "starspy", "kind": contents.kind, **files.describe(files.read(contents, path))}
        if call.options.verify:
            contents.verify(path)
            figures["checksum"] = "ok"
        emit_figures(figures, call.options.json)
        return
    loaded = read_model(data, path, call.settings, Console(), any_kind=True)
    check_overrides(loaded.model, loaded.stored, call.settings, set(SETTINGS).difference(loaded.stored))
    metadata = _metadata(loaded)
    if call.options.verify:
        loaded.model.check_intact()
        metadata["checksum"] = "ok" if loaded.contents else "this format has none"
    emit(to_json(metadata, indent=2) if call.options.json else _as_text(metadata))


def _metadata(loaded: LoadedModel) -> dict[str, Any]:
    """Return what there is to say about a model, as plain values that JSON can hold."""
    model, vocabulary = loaded.model, loaded.model.vocabulary
    if model.settings.architecture:
        from starspy.seq2seq.settings import TRAINING_FLAGS

        settings = {name: value for name, value in vars(model.settings).items() if name in (*TRAINING_FLAGS, "columns")}
        size = {"pieces" if model.settings.subwords else "words": vocabulary.words}
        return {"format": loaded.format, "kind": "seq2seq", **size, "settings": settings, "history": model.history}
    return {
        "format": loaded.format,
        "words": vocabulary.words,
        "labels": vocabulary.labels,
        "ngram_rows": len(vocabulary.buckets.numbers) if vocabulary.buckets else 0,
        "pieces": vocabulary.pieces.entries if vocabulary.pieces else 0,
        "tokens": int(vocabulary.counts.sum()),
        "sample_lines": model.summary.sample.lines if model.summary and model.summary.sample else 0,
        "sparse_features": len(model.sparse.frequencies) if model.sparse else 0,
        "sparse_weight": model.sparse.weight if model.sparse else 0,
        "calibrated": model.calibration is not None,
        "settings": vars(model.settings),
        "history": model.history,
    }


def _as_text(metadata: dict[str, Any]) -> str:
    """Lay the metadata out for a person, with the settings as one would type them."""
    lines = [f"{name}: {show(value)}" for name, value in metadata.items() if not isinstance(value, dict | list)]
    lines.append("settings:")
    lines += [
        f"  {spell(name)} {show(value)}"
        for name, value in metadata["settings"].items()
        if name in FLAGS and value is not None
    ]
    lines += [f"  {spell(name)} {value}" for name, value in (metadata["settings"]["columns"] or {}).items()]
    lines.append("history:" if metadata["history"] else "history: none")
    for record in metadata["history"]:
        shown = {name: f"{value:g}" if isinstance(value, float) else value for name, value in record.items()}
        lines.append("  " + ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in shown.items()))
    return "\n".join([*lines, ""])


COMMAND = Command(
    run,
    example="starspy info tags -json true",
    arguments=(MODEL,),
    shown=("verify", "json", *MAY_BE_MISSING),
    hidden=SETTINGS_AND_COMMON,
)
