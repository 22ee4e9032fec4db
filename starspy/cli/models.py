"""Commands open their models here, so that all treat the user's settings alike."""

from collections.abc import Collection

from starspy.cli.grammar import Invocation
from starspy.config.schema import MAY_BE_MISSING, SETTINGS
from starspy.errors import counted
from starspy.formats.loading import load_model
from starspy.formats.overrides import with_runtime
from starspy.model.embeddings import Embeddings
from starspy.system.reporting import Console

QUERY_SETTINGS = (*MAY_BE_MISSING, "ngrams", "bucket")  # Only these settings can change a query's answer.


def open_for_command(path: str, call: Invocation, applicable: Collection[str] = SETTINGS) -> Embeddings:
    """Open a model with the user's settings, and refuse those that are not `applicable` or contradict it."""
    console = Console(call.options.verbose, call.options.debug)
    model = with_runtime(load_model(path, call.settings, console, applicable), call.options.runtime)
    console.detail(f"opened {path}: {counted(model.vocabulary.rows, 'row')} of {model.settings.dim}")
    return model
