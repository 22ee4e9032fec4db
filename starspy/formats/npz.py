"""This module exports the rows as NumPy arrays, in an .npz file that loads without pickle."""

import zipfile
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from starspy.model.embeddings import Embeddings
from starspy.system.outputs import Output
from starspy.system.reporting import Reporter
from starspy.system.threads import slices

PART_BYTES = 1 << 22
NOTED_BYTES = 1 << 28
MAX_NAME_BYTES = 1 << 31


def write(model: Embeddings, output: Output, report: Reporter) -> None:
    """Write the names, counts and rows of the model's words and labels."""
    vocabulary, dim = model.vocabulary, model.settings.dim
    names = model.names_of()
    arrays: dict[str, NDArray[Any]] = {
        "name_text": names.text,
        "is_label": np.arange(vocabulary.entries) >= vocabulary.words,
        "counts": vocabulary.counts,
        "left": model.entry_rows("left", slice(None))[:][:, :dim],
    }
    if model.right is not model.left:
        arrays["right"] = model.entry_rows("right", slice(None))[:][:, :dim]
    # An Output cannot seek, so the archive is written front to back, which suits pipes too.
    with zipfile.ZipFile(cast(IO[bytes], output), "w", zipfile.ZIP_DEFLATED) as archive:
        _write_names(archive, names.as_strings(), report)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def _write_names(archive: zipfile.ZipFile, names: list[str], report: Reporter) -> None:
    """Write the names compressed and in parts, because NumPy pads every string to the length of the longest."""
    dtype = np.dtype(f"<U{max(1, *map(len, names))}")
    size = dtype.itemsize * len(names)
    if size > NOTED_BYTES:
        consequence = "is left out" if size > MAX_NAME_BYTES else f"takes {size / 1e6:,.0f} MB to load"
        report.warn(
            f"the longest name has {dtype.itemsize // 4:,} characters, so the array names {consequence}; "
            "name_text has the same names in UTF-8, each followed by a line feed"
        )
    if size <= MAX_NAME_BYTES:
        with archive.open("names.npy", "w", force_zip64=True) as file:
            header = {"descr": dtype.str, "fortran_order": False, "shape": (len(names),)}
            np.lib.format.write_array_header_1_0(file, header)
            for part in slices(len(names), max(1, PART_BYTES // dtype.itemsize)):
                file.write(np.array(names[part], dtype).tobytes())
