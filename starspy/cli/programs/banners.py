"""StarSpace prints these lines around its results. Other tools skip them by count, so none may be left out."""

from starspy.cli.models import QUERY_SETTINGS
from starspy.cli.output import emit
from starspy.config.flags import spell
from starspy.config.schema import Options, Overrides, Settings
from starspy.formats.loading import LoadedModel, open_model
from starspy.formats.overrides import check_overrides, with_overrides
from starspy.model.embeddings import Embeddings
from starspy.system.reporting import Console

# StarSpace lists these flags in this order, repeats included.
LISTED = """lr dim epoch max_train_time validation_patience save_every_epoch loss margin similarity max_neg_samples
neg_search_limit batch_size thread min_count min_count_label label label ngrams bucket adagrad train_mode file_format
normalize_text dropout_lhs dropout_rhs use_weight weight_sep"""


def print_arguments(settings: Settings, options: Options) -> None:
    """Print the values of the flags as StarSpace lists them."""
    values = vars(settings) | vars(options) | {"thread": options.thread or 10}
    values |= {name: int(values[name]) for name in values if name == "max_train_time" or type(values[name]) is bool}
    shown = {name: f"{value:g}" if isinstance(value, float) else value for name, value in values.items()}
    emit("Arguments: \n" + "".join(f"{spell(name)[1:]}: {shown[name]}\n" for name in LISTED.split()))


def print_loaded_arguments(model: Embeddings, options: Options) -> None:
    """Print the list of flags again, with the values that the model keeps."""
    emit("------Loaded model args:\n")
    print_arguments(model.settings, options)


def open_and_announce(path: str, overrides: Overrides) -> tuple[Embeddings, bool]:
    """Open a model and print StarSpace's lines about that. Return the model, and whether its file is binary."""
    loaded = open_model(path, overrides, Console())
    check_overrides(loaded.model, loaded.stored, overrides, QUERY_SETTINGS)
    print_loading(loaded, path, overrides)
    return with_overrides(loaded.model, overrides), loaded.format != "vectors"


def print_loading(loaded: LoadedModel, path: str, overrides: Overrides) -> None:
    """Print what StarSpace says while it loads a binary model or a file of vectors."""
    model, format = loaded.model, loaded.format
    if format != "vectors":
        emit("Start to load a trained starspace model.\nSTARSPACE-2018-2\nModel loaded.\n")
    else:
        emit("Start to load a trained embedding model in tsv format.\n")
        if model.settings.dim != overrides.get("dim", Settings.dim):
            emit(f"Setting dim from Tsv file to: {model.settings.dim}\n")
        emit(
            f"Loading dict from model file : {path}\nNumber of words in dictionary:  {model.vocabulary.words}\n"
            f"Number of labels in dictionary: {model.vocabulary.labels}\n"
            f"Loading model from file {path}\nModel loaded.\n"
        )


def print_candidates(count: int, options: Options) -> None:
    """Print how many labels or documents will be ranked."""
    if options.basedoc is None:
        emit(f"Predictions use {count} known labels.\n")
    else:
        emit(f"Loading base docs from file : {options.basedoc}\nFinished loading {count} base docs.\n")
