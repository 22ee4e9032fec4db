"""The call that opens a saved model."""

from typing import Unpack

from starspy.api.arguments import check_keywords, check_path
from starspy.api.keywords import Device, SettingKeywords, StrPath
from starspy.api.model import Model
from starspy.config.schema import Options
from starspy.formats.loading import load_model
from starspy.formats.overrides import with_runtime
from starspy.system.reporting import Warner


def load(path: StrPath, device: Device = "cpu", **keywords: Unpack[SettingKeywords]) -> Model:
    """Open a saved model.

    Args:
        path: A model from starspy or StarSpace, or a .tsv or .vec file of vectors. Its contents tell which it is.
        device: Where a neural encoder runs: "cpu", or "cuda" for a GPU.
        **keywords: Settings that the file lacks, such as `label` or `similarity` for a file of vectors.
            `help(starspy.train)` says what each means. Only `train_mode`, `file_format` and `temperature` may differ
            from a setting that the file holds.

    Returns:
        The model.

    Raises:
        ModelError: The file is missing, damaged, or no model.
        SettingError: A keyword is no setting, has a wrong value, or contradicts the file.

    Example:
        >>> import starspy
        >>> posts = ["fresh bread from the oven #baking", "a bright moon in the sky #astronomy"] * 100
        >>> starspy.train(posts, label="#").save("tags.model", tsv=True)
        >>> starspy.load("tags.model").labels
        ('#baking', '#astronomy')
        >>> starspy.load("tags.model.tsv", label="#").labels
        ('#baking', '#astronomy')
    """
    settings, _ = check_keywords("load", keywords, SettingKeywords)
    return Model(with_runtime(load_model(check_path(path), settings, Warner()), Options(device=device).runtime))
