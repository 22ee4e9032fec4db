"""The call that learns a model."""

from collections.abc import Iterable
from typing import Unpack

from starspy.api.arguments import check_keywords, reporter_for, with_labels
from starspy.api.docstrings import lists_keywords
from starspy.api.keywords import TrainKeywords
from starspy.api.model import Model
from starspy.config.run import Source
from starspy.errors import SettingError
from starspy.training import job


@lists_keywords(TrainKeywords, has_model=False)
def train(source: Source, labels: Iterable[object] | None = None, **keywords: Unpack[TrainKeywords]) -> Model:
    """Learn a model from lines of text, or from a table.

    Args:
        source: The path of a file, or the lines themselves. By default, a line holds words and labels between spaces,
            and the model learns to predict the labels from the words. With keywords such as `text_column`, it is a
            DataFrame of pandas, Polars or Arrow, or the path of a table.
        labels: A label or a list of labels for each text of `source`, which is then read as a table's column is.
        **keywords: The flags of `starspy train`, in snake_case. With `model=PATH` the model is saved too, as the
            command does. Nothing is printed without `verbose=True`.

    Returns:
        The trained model.

    Raises:
        SettingError: A keyword is unknown, has a wrong value, or contradicts another.
        InputError: The text cannot be read, or has no usable line.
        ModelError: `init_model` cannot be read.
        OutputError: The model cannot be written.
        TrainingError: The run cannot start or go on.

    Example:
        >>> import starspy
        >>> posts = ["fresh bread from the oven #baking", "a bright moon in the sky #astronomy"] * 100
        >>> starspy.train(posts, label="#", dim=20, epoch=10)
        <starspy.Model: 10 words, 2 labels, dim 20>
        >>> starspy.train(["Fresh bread!", "A bright moon."] * 100, labels=["home baking", "astronomy"] * 100).labels
        ('home baking', 'astronomy')
    """
    settings, options = check_keywords("train", keywords, TrainKeywords)
    if keywords.get("tsv") and options.model is None:
        raise SettingError("tsv needs model, the file to save to")
    return Model(job.train(with_labels(source, labels), settings, options, reporter_for(options)))
