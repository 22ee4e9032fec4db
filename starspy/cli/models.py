"""Opening a command's model."""

from starspy.cli.flag_sets import FOREIGN
from starspy.config import Typed
from starspy.flags import as_flags
from starspy.formats.loading import load_model
from starspy.model import Embeddings
from starspy.reporting import Console


def load(path: str, typed: Typed) -> Embeddings:
    """Says so if the model overrules a flag that would have changed the answers."""
    model = load_model(path, typed)
    own = vars(model.settings)
    if overruled := {name: own[name] for name in FOREIGN if typed.get(name, own[name]) != own[name]}:
        Console().note(f"{path} was trained with {as_flags(overruled)}, which holds over what was typed")
    return model
