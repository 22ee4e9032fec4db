"""Opening a command's model."""

from collections.abc import Collection

from starspy.cli.grammar import Invocation
from starspy.config.schema import FOREIGN, SETTINGS
from starspy.errors import counted
from starspy.formats.loading import load_model
from starspy.model.embeddings import Embeddings
from starspy.system.reporting import Console

FOR_QUERIES = (*FOREIGN, "ngrams", "bucket")  # the settings that change an answer


def load(path: str, call: Invocation, useful: Collection[str] = SETTINGS) -> Embeddings:
    console = Console(call.options.verbose, call.options.debug)
    model = load_model(path, call.settings, console, useful)
    console.detail(f"opened {path}: {counted(model.vocabulary.rows, 'row')} of {model.settings.dim}")
    return model
