"""A later calibration goes into the model's file, or beside it if that is another program's."""

import json
import os
from dataclasses import replace

from starspy.errors import ModelError, explained
from starspy.formats import container, model_file
from starspy.model.calibration import Calibration
from starspy.model.embeddings import Embeddings
from starspy.system.outputs import replacing
from starspy.system.reporting import Reporter

# Another program's file leaves these to the flags, and they change what its scores are.
SCORE_SETTINGS = ("similarity", "p", "label")


def calibration_path(model_path: str) -> str:
    return f"{model_path}.calibration"


def save_calibration(
    calibration: Calibration, model: Embeddings, contents: container.Contents | None, path: str
) -> None:
    """Write the model's own file anew with the calibration or, if it has no `contents`, the file beside it."""
    model.check_intact()
    with replacing(path) as [output]:
        if contents:  # The arrays are copied as they are, so a quantized model stays so, and an index stays valid.
            metadata = contents.metadata | {"calibration": calibration._asdict()}
            container.write(output, contents.kind, metadata, contents.arrays)
        else:
            output.write(json.dumps({"model": _identity(model), **calibration._asdict()}).encode() + b"\n")


def with_saved_calibration(model: Embeddings, model_path: str, report: Reporter) -> Embeddings:
    """Return another program's model with the calibration that lies beside it, if that was made for it."""
    if not os.path.isfile(path := calibration_path(model_path)):
        return model
    try:
        with explained(ModelError, f"cannot read {path}"), open(path, "rb") as file:
            stored = json.load(file)
        if stored["model"] == _identity(model):
            return replace(model, calibration=Calibration.from_json(stored))
    except ValueError, KeyError, TypeError, OverflowError, RecursionError:
        raise ModelError(f"{path} is damaged; remove it, and calibrate again") from None
    report.warn(f"{path} is ignored, as it was made for other vectors or another -similarity, -p or -label")
    return model


def _identity(model: Embeddings) -> list[object]:
    return [model_file.checksum(model), *(getattr(model.settings, name) for name in SCORE_SETTINGS)]
