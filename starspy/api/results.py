"""The types of the queries' results. At run time, the results are plain tuples and dicts."""

from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

Match = tuple[str, float]  # a candidate's name, and its score or probability
ExplainedMatch = tuple[str, float, list[tuple[str, float]]]  # a match, then tokens with what each adds to its score


class Answers[Item](list[list[Item]]):
    """A list with the matches of each query. For a table, `ids` has each query's id, or each user; otherwise None."""

    ids: list[str] | None = None


class Confusion(TypedDict):
    """How often the best answer was `predicted` when the right one was `label`."""

    label: str
    predicted: str
    count: int


class ThresholdMetrics(TypedDict):
    """The share of lines whose best answer has at least this probability, and the share of those that are right."""

    threshold: float
    coverage: float
    accuracy: float | None


class LabelMetrics(TypedDict):
    """How well one label was predicted. `support` is the number of test lines that have the label."""

    precision: float
    recall: float
    f1: float
    support: int


class Metrics(dict[str, Any]):
    """The type of the dict that `Model.test` returns. Like a TypedDict, it is for annotations, not for `isinstance`.

    Keys:
        hit@1, hit@10, hit@20, hit@50: The share of lines with a right answer at that rank or better.
        mean_rank: The mean rank of a line's best right answer, or None if no line could be ranked.
        mrr: The mean of 1 / rank.
        precision@K, recall@K, ndcg@K: Figures over all of a line's answers. K stands for the call's `k`, as in ndcg@5.
        examples, unranked, candidates: The counts of lines, of lines that could not be ranked, and of candidates.
        per_label: The `LabelMetrics` of each label by its name, if the call had `per_label=True`. So too:
        confusions: The ten commonest mistakes, each a dict of `label`, `predicted` and `count`.
        thresholds: A dict of `threshold`, `coverage` and `accuracy` for each of twelve least probabilities.
        calibration_error: The mean gap between the best answer's probability and its accuracy, in ten equal bins.
    """

    # A TypedDict would have to list its keys, and some of these depend on K.
    if TYPE_CHECKING:

        @overload
        def __getitem__(self, key: Literal["mean_rank"]) -> float | None: ...  # type: ignore[overload-overlap]
        @overload
        def __getitem__(self, key: Literal["per_label"]) -> dict[str, LabelMetrics]: ...  # type: ignore[overload-overlap]
        @overload
        def __getitem__(self, key: Literal["confusions"]) -> list[Confusion]: ...  # type: ignore[overload-overlap]
        @overload
        def __getitem__(self, key: Literal["thresholds"]) -> list[ThresholdMetrics]: ...  # type: ignore[overload-overlap]
        @overload
        def __getitem__(self, key: Literal["examples", "unranked", "candidates"]) -> int: ...  # type: ignore[overload-overlap]
        @overload
        def __getitem__(self, key: str) -> float: ...
        def __getitem__(self, key: str) -> Any: ...
