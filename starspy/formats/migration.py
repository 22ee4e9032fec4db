"""This module upgrades files of format version 1 as they are opened, so that they give the same answers as before.

It describes version 1 as released, and therefore takes no value from the rest of the package.
"""

import json
from typing import Any

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

# Version 1 split tokens only at spaces, tabs and no-break spaces, so this white space stays inside them.
KEPT_SPACES = (
    "\v\f\x1c\x1d\x1e\x1f\x85\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
SPLIT_BYTES = 96
# Version 1's preset may have chosen any of these, and a resumed run must keep them even if the preset now differs.
PRESET_SETTINGS = (
    *("loss", "temperature", "neg_power", "batch_size", "batch_negatives", "neg_search_limit", "margin", "lr"),
    *("adagrad", "epoch", "dropout_lhs", "dropout_rhs", "ws", "subsample", "word_weight", "similarity"),
)


def upgrade(fields: dict[str, str], arrays: Arrays) -> tuple[str, dict[str, Any], Arrays]:
    """Return the kind, the metadata and the arrays of a file with these header fields."""
    metadata = dict(json.loads(fields["facts"]))
    if "settings" not in metadata:
        return "index" if "index_of" in metadata else "cache", metadata, arrays
    settings = metadata["settings"] = _settings(metadata["settings"])
    arrays, encoder_sizes = dict(arrays), _encoder_sizes(settings)
    if encoder_sizes:
        arrays |= _split(arrays.pop("network"), encoder_sizes)
    if "run" not in metadata:
        return "embeddings", metadata, arrays

    sizes = {name: len(arrays[name]) for name in ("left", "right") if name in arrays} | encoder_sizes
    if "sums" in arrays:
        arrays |= {f"accumulators.{name}": rows.T for name, rows in _split(arrays.pop("sums").T, sizes).items()}
    if "best" in arrays:
        arrays |= {f"best.{name}": rows for name, rows in _split(arrays.pop("best"), sizes).items()}
    # The file does not say whether the preset was used, but that always set one of these.
    by_preset = settings["temperature"] != 1 or settings["neg_power"] is not None or settings["margin"] == 0.3
    chosen = [
        "step_rule",
        "update",
        "normalize_weights",
        "calibrate",
        "sparse",
        *(PRESET_SETTINGS if by_preset else ()),
    ]
    run = metadata.pop("run")
    metadata |= {"saved_by": {"data": run["data"]}, "totals": run["tally"], "chosen": chosen}
    return "checkpoint", metadata, arrays


def _settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Add the settings that came later, with the values that the model was trained under."""
    projected = stored["loss"] == "softmax" and stored["temperature"] != 1
    return {
        "kept_spaces": KEPT_SPACES,
        "split_bytes": SPLIT_BYTES if stored["subwords"] else 0,
        "calibrate": False,
        "step_rule": "projected" if projected else "starspace",
        **stored,
    }


def _encoder_sizes(settings: dict[str, Any]) -> dict[str, int]:
    """Return the rows of each part of the one array that held the convolutional network."""
    if settings["encoder"] != "conv":
        return {}
    widths, filters = [int(width) for width in settings["conv_width"].split(",")], settings["conv_filters"]
    banks = {f"encoder.filters.{number}": width * filters for number, width in enumerate(widths)}
    return banks | {"encoder.output": len(widths) * filters}


def _split(matrix: NDArray[Any], sizes: dict[str, int]) -> Arrays:
    """Cut a matrix into named ranges of rows, in the order of `sizes`."""
    end = 0
    return {name: matrix[end : (end := end + size)] for name, size in sizes.items()}
