"""This module writes a model, in starspy's own format or for other programs."""

import os

from starspy.errors import OutputError, SettingError, explained
from starspy.formats import container, model_file, quantized, starspace, text_limits, vectors
from starspy.model.embeddings import Embeddings
from starspy.system.compression import compressed_as_named
from starspy.system.outputs import check_outputs, replacing
from starspy.system.reporting import Reporter
from starspy.system.threads import Task
from starspy.text.names import decode

PROJECTOR_FILES = ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")
PROJECTOR_CONFIG = (
    b'embeddings {\n  tensor_name: "starspy"\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'
)


def model_paths(path: str, tsv: bool) -> list[str]:
    """Return the files to write. The model comes last, so that its .tsv exists by the time `make` sees it."""
    return [f"{path}.tsv", path] if tsv else [path]


def save_model(model: Embeddings, path: str, tsv: bool, threads: int) -> None:
    """Write the model atomically, and its .tsv too if `tsv` is true."""
    model.check_intact()
    kind = model_file.kind_of(model.settings)
    with replacing(*model_paths(path, tsv)) as outputs:
        # Writing the model mostly waits for the disk, so the .tsv is formatted meanwhile.
        binary = Task(lambda: container.write(outputs[-1], kind, *model_file.contents_of(model))).start()
        if tsv:
            outputs[0].write_all(vectors.serialise_tsv(model, threads))
        binary.result()


def save_quantized(model: Embeddings, path: str, megabytes: float | None) -> Embeddings:
    """Write a quantized model, pruned to fit any limit in `megabytes`, and return the model that was kept."""
    check_outputs([path], [model.vocabulary.origin])
    model.check_intact()
    model = model if megabytes is None else quantized.pruned(model, int(megabytes * 1e6))
    with replacing(path) as [output]:
        output.write_durably(quantized.serialise(model))
    return model


def export(model: Embeddings, path: str, format: str | None, threads: int, report: Reporter) -> list[str]:
    """Write the model in `format`, or else in the one that the path's extension names, and return the paths written."""
    format = format or {".tsv": "tsv", ".vec": "vec", ".npz": "npz"}.get(os.path.splitext(path)[1])
    if format is None:
        raise SettingError(f"the name {path} does not say what to write; give -format")
    if format == "starspace":
        starspace.check_expressible(model)
    paths = _projector_paths(path) if format == "projector" else [path]
    check_outputs(paths, [model.vocabulary.origin])
    model.check_intact()
    with replacing(*paths) as outputs:
        if format == "npz":
            from starspy.formats import npz

            npz.write(model, outputs[0], report)
        elif format == "projector":
            outputs[0].write_all(vectors.serialise_numbers(model, threads))
            outputs[1].write(_projector_metadata(model))
            outputs[2].write(PROJECTOR_CONFIG)
        elif format == "starspace":
            outputs[0].write_durably(starspace.serialise(model, threads))
        else:
            serialise = vectors.serialise_tsv if format == "tsv" else vectors.serialise_vec
            outputs[0].write_all(compressed_as_named(serialise(model, threads), path))
    if format != "starspace" and (warning := text_limits.writing_warning(model, paths[0], format == "npz")):
        report.warn(warning)
    elif model.sparse:
        report.warn(f"{path} lacks the sparse term, so it will not answer as the model does")
    return paths


def _projector_paths(folder: str) -> list[str]:
    """Create the folder if it is missing, and return the paths of the TensorBoard projector's files in it."""
    with explained(OutputError, f"cannot make the folder {folder}"):
        if not os.path.isdir(folder):
            os.mkdir(folder)
    return [os.path.join(folder, name) for name in PROJECTOR_FILES]


def _projector_metadata(model: Embeddings) -> bytes:
    """Return the names as one column without a header. Blank ones are quoted, or TensorBoard would skip them."""
    names = [decode(name) for name in model.names_of().as_bytes()]
    shown = [name if name.strip() and "\r" not in name else repr(name) for name in names]
    return "".join([f"{name}\n" for name in shown]).encode("utf-8", "backslashreplace")
