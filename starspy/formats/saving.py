"""Writing a model, in our format or for other programs."""

import os

import numpy as np

from starspy.errors import OutputError, SettingError, explained
from starspy.formats import native, quantized, starspace, vectors
from starspy.model import Embeddings
from starspy.names import decode
from starspy.outputs import check_outputs, replacing
from starspy.parallel import Task


def model_paths(path: str, tsv: bool) -> list[str]:
    """The model comes last: by the time `make` sees a fresh one, its .tsv is there."""
    return [f"{path}.tsv", path] if tsv else [path]


def save_model(model: Embeddings, path: str, tsv: bool, threads: int) -> None:
    with replacing(*model_paths(path, tsv)) as outputs:
        binary = Task(lambda: outputs[-1].write_all(native.serialise(model))).start()
        if tsv:
            outputs[0].write_all(vectors.serialise_tsv(model, threads))
        binary.result()


def save_quantized(model: Embeddings, path: str, megabytes: float | None) -> Embeddings:
    """Returns what was kept of the model."""
    check_outputs([path], [model.vocabulary.origin])
    model = model if megabytes is None else quantized.pruned(model, int(megabytes * 1e6))
    with replacing(path) as [output]:
        output.write_all(quantized.serialise(model))
    return model


def export(model: Embeddings, path: str, format: str | None, threads: int) -> list[str]:
    """Returns the files written."""
    format = format or {".tsv": "tsv", ".vec": "vec", ".npz": "npz"}.get(os.path.splitext(path)[1])
    if format is None:
        raise SettingError(f"the name {path} does not say what to write; give -format")
    if format == "starspace":
        starspace.check_expressible(model)
    paths = _projector_paths(path) if format == "projector" else [path]
    check_outputs(paths, [model.vocabulary.origin])
    with replacing(*paths) as outputs:
        if format == "npz":
            with explained(OutputError, f"cannot write {path}"):
                np.savez(outputs[0].file, allow_pickle=False, **_plain_arrays(model))
        elif format == "projector":
            outputs[0].write_all(vectors.serialise_numbers(model, threads))
            outputs[1].write(_projector_metadata(model))
        else:
            writers = {"starspace": starspace.serialise, "tsv": vectors.serialise_tsv, "vec": vectors.serialise_vec}
            outputs[0].write_all(writers[format](model, threads))
    return paths


def _plain_arrays(model: Embeddings) -> dict[str, np.ndarray]:
    vocabulary, dim = model.vocabulary, model.settings.dim
    arrays = {
        "names": np.array(vocabulary.all_names().as_strings()),
        "is_label": np.arange(vocabulary.entries) >= vocabulary.words,
        "counts": vocabulary.counts,
        "left": model.entry_rows(model.left, slice(None))[:, :dim],
    }
    if model.right is not model.left:
        arrays["right"] = model.entry_rows(model.right, slice(None))[:, :dim]
    return arrays


def _projector_paths(folder: str) -> list[str]:
    with explained(OutputError, f"cannot make the folder {folder}"):
        if not os.path.isdir(folder):
            os.mkdir(folder)
    return [os.path.join(folder, name) for name in ("vectors.tsv", "metadata.tsv")]


def _projector_metadata(model: Embeddings) -> bytes:
    """With one column, TensorBoard wants no header. It skips blank lines, so a blank name is shown quoted."""
    names = [decode(name) for name in model.vocabulary.all_names().as_bytes()]
    shown = [name if name.strip() and "\r" not in name else repr(name) for name in names]
    return "".join([f"{name}\n" for name in shown]).encode("utf-8", "backslashreplace")
