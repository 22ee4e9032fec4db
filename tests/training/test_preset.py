"""The preset against the defaults on many shapes of data, and weights of any scale."""

import shlex

import numpy as np
import pytest

import starspy
from starspy.config.schema import Settings
from starspy.text.reading import read_training
from starspy.text.sources import Input
from starspy.training.checkpoint import Checkpoint
from starspy.training.corpus_stats import CorpusStats
from starspy.training.token_weights import unit_line_weights, weight_scale_problem
from tests.helpers import run, write

QUERIES = 1000
SMALL = {"dim": 32, "thread": 1}
DOCUMENTS = {"file_format": "labelDoc"}


class Data:
    """Each method makes one line for each of the given classes."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.centres = self.rng.normal(size=(200, 400))

    def classes(self, count, shares):
        return self.rng.choice(len(shares), count, p=np.divide(shares, sum(shares)))

    def words(self, classes, length, signal=0.0, sure=0, keys=20, leak=0.0):
        """Words by Zipf's law. The first `sure` of a text, and a share `signal` of the rest, belong to its class.

        A share `leak` of those belong to one of the first two classes instead.
        """
        size = (len(classes), length)
        telling = (self.rng.random(size) < signal) | (np.arange(length) < sure)
        owners = np.where(self.rng.random(size) < leak, self.rng.integers(2, size=size), classes[:, None])
        own = 5000 + keys * owners + self.rng.integers(keys, size=size)
        return [
            [f"w{it}" for it in row]
            for row in np.where(telling, own, 5000 ** self.rng.random(size)).astype(int).tolist()
        ]

    def weighted(self, bags, weights, scale):
        """`scale` is a number, or a function that draws one for each bag."""
        if scale is None:
            return [" ".join(bag) for bag in bags]
        weights = weights * (scale(self.rng, len(bags))[:, None] if callable(scale) else scale)
        return [
            " ".join(map("{}:{:.9g}".format, bag, row, strict=True))
            for bag, row in zip(bags, weights.tolist(), strict=True)
        ]

    def counted(self, bags, scale):
        return self.weighted(bags, self.rng.integers(1, 4, (len(bags), len(bags[0]))), scale)

    def labelled(self, classes, texts, label=None, line=None):
        names = self.counted([[f"__label__{it}"] for it in classes], label)
        marks = [""] * len(texts) if line is None else self.counted([["__weight__"]] * len(texts), line)
        return [" ".join(parts).strip() for parts in zip(marks, names, texts, strict=True)]

    def texts(self, classes, length=10, scale=None, label=None, line=None, **kind):
        return self.labelled(classes, self.counted(self.words(classes, length, **kind), scale), label, line)

    def dense(self, classes, width=20, noise=1.5, offset=0, scale=1):
        values = self.centres[classes, :width] + noise * self.rng.normal(size=(len(classes), width)) + offset
        return self.labelled(classes, self.weighted([[f"f{i}" for i in range(width)]] * len(classes), values, scale))

    def one_hot(self, classes, scale=1):
        bins = np.clip(self.centres[classes, :12] + self.rng.normal(size=(len(classes), 12)), -2, 2).astype(int)
        bags = [[f"f{i}_{it}" for i, it in enumerate(row)] for row in bins.tolist()]
        return self.labelled(classes, self.weighted(bags, np.ones(bins.shape), scale))

    def baskets(self, classes, length=5, items=20, scale=None):
        picks = np.argsort(self.rng.random((len(classes), items)))[:, :length] + items * classes[:, None]
        return self.counted([[f"__label__{it}" for it in row] for row in picks.tolist()], scale)

    def edges(self, classes, relations=4):
        """The tail follows from the head and the relation, but for one line in five."""
        kinds = self.rng.integers(relations, size=len(classes))
        tails = (classes + 7 * kinds + (self.rng.random(len(classes)) < 0.2)) % 120
        return [f"h{head} r{kind} __label__{tail}" for head, kind, tail in zip(classes, kinds, tails, strict=True)]

    def titled(self, classes, **kind):
        texts = self.words(classes, **kind)
        return [f"{' '.join(text)}\ttitle{it}" for text, it in zip(texts, classes, strict=True)]

    def passages(self, classes, parts=3, scale=None):
        texts = [self.counted(self.words(classes, 8, 0.4, keys=4), scale) for _ in range(parts)]
        return ["\t".join(line) for line in zip(*texts, strict=True)]


def any_scale(rng, count):
    return 10 ** rng.uniform(-9, 12, count)


def outliers(rng, count):
    return np.where(rng.random(count) < 0.01, 1e9, 1)


def case(make, lines, shares, flags=None, **kind):
    return make, lines, [1] * shares if isinstance(shares, int) else shares, flags or {}, kind


ZIPF = [1 / rank for rank in range(1, 201)]
SWEEP = {
    "dense and small": case(Data.dense, 600, 10, width=200, noise=3, offset=5, scale=5e-4),
    "dense and signed": case(Data.dense, 1500, 10, scale=1e-9),
    "dense and large": case(Data.dense, 1500, 10, offset=20, noise=1, scale=1e12),
    "dense in four dimensions": case(Data.dense, 1500, 5, width=4, noise=0.6, scale=30),
    "dense at any scale": case(Data.dense, 1000, 10, scale=any_scale),
    "dense with outliers": case(Data.dense, 1000, 10, scale=outliers),
    "dense with many labels": case(Data.dense, 1500, 100, noise=1, scale=0.02),
    "dense with a rare label": case(Data.dense, 3000, [99, 1], scale=0.1),
    "a rare label in two dimensions": case(Data.dense, 2000, [19, 19, 2], width=2, noise=0.15, offset=3, scale=1),
    "one-hot with a rare label": case(Data.one_hot, 4000, [25] * 4 + [1], scale=1),
    "one-hot": case(Data.one_hot, 1500, 10, scale=1e-3),
    "counts": case(Data.texts, 2000, 20, signal=0.2, scale=1),
    "large counts": case(Data.texts, 2000, 20, signal=0.2, scale=50),
    "weights on labels": case(Data.texts, 2000, 20, signal=0.2, label=1e9),
    "weights on lines": case(Data.texts, 2000, 20, signal=0.2, line=1e9),
    "outliers among lines": case(Data.texts, 2000, 20, signal=0.2, line=outliers),
    "tiny": case(Data.texts, 60, 3, signal=0.5, keys=5),
    "one telling word": case(Data.texts, 2000, 5, length=40, sure=1),
    "1% of two labels": case(Data.texts, 20000, [99, 1], length=11, sure=1),
    "0.3% of two labels": case(Data.texts, 10000, [997, 3], length=8, sure=1, keys=5),
    "5% of two labels": case(Data.texts, 2000, [95, 5], length=11, sure=1),
    "2% in long lines": case(Data.texts, 3000, [98, 2], length=60, signal=0.05, sure=1),
    "a third in long noisy lines": case(Data.texts, 2000, [2, 1], length=60, signal=0.05, keys=10, leak=0.3),
    "uneven labels in long lines": case(Data.texts, 3000, [60, 30, 20, 15, 12], length=60, sure=1, keys=3),
    "1% of three labels": case(Data.texts, 5000, [49, 49, 1], length=20, signal=0.1, sure=1),
    "0.5% of ten labels": case(Data.texts, 6000, [11] * 9 + [0.5], signal=0.15),
    "1% of six labels in long lines": case(Data.texts, 3000, [20] * 5 + [1], length=50, signal=0.03, sure=1),
    "sixty rare labels": case(Data.texts, 5000, [70] + [0.5] * 60, signal=0.1, sure=1, keys=8),
    "labels by Zipf's law": case(Data.texts, 4000, ZIPF, signal=0.2, keys=5),
    "graph": case(Data.edges, 3000, 120),
    "baskets": case(Data.baskets, 1000, 20, {"train_mode": 1}),
    "weighted baskets": case(Data.baskets, 1000, 20, {"train_mode": 1}, scale=1e9),
    "sets": case(Data.baskets, 500, 20, {"train_mode": 2}, scale=1e-9),
    "pairs of items": case(Data.baskets, 1000, 20, {"train_mode": 3}, scale=1e-6),
    "first and second item": case(Data.baskets, 1500, 20, {"train_mode": 4}, length=2, scale=1e6),
    "documents": case(Data.passages, 500, 50, DOCUMENTS, parts=2),
    "a rare document": case(Data.titled, 4000, [98, 2], DOCUMENTS, length=11, sure=1),
    "weighted documents": case(Data.passages, 500, 50, DOCUMENTS | {"train_mode": 3}, scale=any_scale),
}


def compare(seed, make, lines, shares, flags, kind, small=SMALL):
    """The scores of the defaults and of the preset: on all classes, and on the rarest."""
    data = Data(seed)
    train = make(data, data.classes(lines, shares), **kind)
    tests = [make(data, data.classes(QUERIES, shares), **kind)]
    if max(shares) > min(shares):
        tests.append(make(data, data.classes(QUERIES, np.less(shares, 1.5 * min(shares))), **kind))
    flags = flags | small | {"use_weight": bool({"scale", "label"} & set(kind))}
    models = [starspy.train(train, preset=preset, calibrate=False, **flags) for preset in ("none", "strong")]
    return np.array([[score(model, test) for test in tests] for model in models])


def score(model, lines):
    """Many items or documents suit a query as well as the one on its line, so for them the best ten count."""
    settings, keywords = model.settings, {"thread": 1}
    if settings.documents:
        lines = ["\t".join(line.split("\t")[:2]) for line in lines[:500]]
        keywords["basedoc"] = [line.split("\t")[1] for line in lines]
        if keywords["basedoc"][0].startswith("title"):
            return model.test(lines, thread=1, basedoc=["title0", "title1"])["hit@1"]
    return model.test(lines, **keywords)["hit@10" if settings.train_mode or settings.documents else "hit@1"]


@pytest.mark.parametrize("name", SWEEP)
def test_the_preset_is_no_worse_than_the_defaults(name):
    defaults, preset = compare(0, *SWEEP[name])
    assert (preset >= defaults - 0.02).all(), (defaults, preset)


def sample(make=Data.texts, lines=300, **kind):
    data = Data(1)
    return make(data, data.classes(lines, [1] * 5), **({"signal": 0.5} if make is Data.texts else {}), **kind)


def fit(lines, **keywords):
    return starspy.train(lines, **SMALL | {"use_weight": True} | keywords)


@pytest.mark.parametrize(
    ("make", "weight", "flags"),
    [
        (Data.dense, "scale", {}),
        (Data.texts, "scale", {"similarity": "dot"}),
        (Data.texts, "scale", {"train_mode": 5}),
        (Data.texts, "scale", {"encoder": "conv", "conv_filters": 8}),
        (Data.texts, "label", {}),
        (Data.texts, "line", {"use_weight": False}),
        *[(Data.baskets, "scale", {"train_mode": mode}) for mode in range(1, 5)],
        (Data.passages, "scale", DOCUMENTS),
    ],
)
def test_the_preset_does_not_depend_on_the_unit_of_the_weights(make, weight, flags):
    first, *others = (
        fit(sample(make, **{weight: scale}), preset="strong", epoch=2, **flags) for scale in (1, 1e-9, 1e12)
    )
    for other in others:
        assert other.settings == first.settings
        assert np.linalg.norm(other.left - first.left) < 0.01 * np.linalg.norm(first.left)


def test_the_preset_prints_flags_that_repeat_it_on_weights(tmp_path):
    text = write(tmp_path / "t", sample(scale=3, line=5))
    common = ["train", "-trainFile", text, "-thread", 1, "-useWeight", "true", "-dim", 8]
    said = run(*common, "-model", tmp_path / "a", "-preset", "strong").stderr
    run(*common, "-model", tmp_path / "b", *shlex.split(said.splitlines()[0].split(": ")[1]))
    assert "-normalizeWeights true" in said
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_query_has_the_vector_of_its_normalised_weights():
    model = fit(sample(scale=1), similarity="dot", normalize_weights=True)
    weights = np.array([3, -4, 0, 0.5])
    expected = weights / np.sqrt(np.mean(weights**2)) @ model.left[:4] / np.sqrt(4)
    for scale in (1e-30, 1, 1e14):
        query = " ".join(map("{}:{}".format, model.words[:4], weights * scale, strict=True))
        np.testing.assert_allclose(model.embed(query), expected, rtol=1e-4, atol=1e-7)
    assert not model.embed(f"{model.words[0]}:0").any()


def test_training_uses_the_normalised_weights():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(50, 3)) * any_scale(rng, 50)[:, None]
    labels, lines = any_scale(rng, 50), rng.uniform(1e8, 1e9, 50)

    def text(inputs, labels, lines):
        rows = enumerate(zip(inputs, labels, lines, strict=True))
        return [f"__weight__:{line} a:{a} b:{b} c:{c} __label__{i % 3}:{label}" for i, ((a, b, c), label, line) in rows]

    flags = {"similarity": "dot", "loss": "softmax", "neg_power": 1, "init_rand_sd": 0.1}
    by_hand = text(inputs / np.sqrt(np.mean(inputs**2, axis=1, keepdims=True)), np.ones(50), lines / lines.mean())
    model = fit(text(inputs, labels, lines), normalize_weights=True, **flags)
    np.testing.assert_allclose(model.left, fit(by_hand, normalize_weights=False, **flags).left, atol=1e-5)


def test_outliers_among_line_weights_are_capped():
    weights = unit_line_weights(np.array([0, 1e30, *[2] * 99], np.float32))
    np.testing.assert_allclose(weights, np.array([0, 200, *[2] * 99]) / 3.98, rtol=1e-6)
    assert not unit_line_weights(np.zeros(3, np.float32)).any()


@pytest.mark.parametrize("weight", ["scale", "label", "line"])
@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1e3, 1e12, any_scale, outliers])
def test_ruinous_weights_are_normalised_without_the_preset(weight, scale):
    model = fit(sample(**{weight: scale}))
    assert model.settings.normalize_weights
    assert model.test(sample(lines=600, **{weight: scale})[300:], thread=1)["hit@1"] > 0.8


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ({"scale": 0.01}, {}),
        ({"scale": 50}, {}),
        ({"line": 20}, {}),
        ({"scale": 1}, {"lr": 10}),
        ({"scale": 1e9}, {"lr": 1e-11}),
        ({"scale": 1e-4}, {"lr": 50}),
        ({"line": 1e6}, {"lr": 1e-8}),
        ({"scale": 1e9}, {"normalize_weights": False}),
        ({"scale": 1e9}, {"normalize_weights": False, "preset": "strong"}),
        ({}, {"use_weight": False, "preset": "strong"}),
    ],
    ids=str,
)
def test_other_weights_are_left_alone(kind, flags):
    assert not fit(sample(**kind), **flags).settings.normalize_weights


def test_a_note_says_why_and_the_run_can_be_resumed(tmp_path, monkeypatch):
    text = write(tmp_path / "t", sample(scale=5e8))
    command = ["train", "-trainFile", text, "-model", tmp_path / "m", "-useWeight", "true", "-dim", 8]
    note = "weights of about 1e+09 are too large for -lr 0.01, so -normalizeWeights is on\n"
    assert note in run(*command).stderr

    def save_and_stop(*arguments, save=Checkpoint.save):
        save(*arguments)
        raise KeyboardInterrupt

    flags = {"model": tmp_path / "r", "save_every_epoch": True}
    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        fit(text, **flags)
    monkeypatch.undo()
    assert (tmp_path / "r.checkpoint").exists()
    np.testing.assert_array_equal(fit(text, resume=True, **flags).left, fit(text).left)


@pytest.mark.parametrize("preset", ["none", "strong"])
@pytest.mark.parametrize("similarity", ["cosine", "dot"])
def test_a_trained_model_keeps_its_vectors(tmp_path, preset, similarity):
    old = fit(sample(scale=1), similarity=similarity, model=tmp_path / "m")
    lines = sample(scale=1e3)
    new = fit(lines, init_model=tmp_path / "m", preset=preset, epoch=0)
    assert new.settings.normalize_weights == (similarity == "cosine")
    np.testing.assert_allclose(new.embed(lines[:5]), old.embed(lines[:5]), rtol=1e-4, atol=1e-5)


def test_the_shapes_of_shares_add_up():
    settings, lines = Settings(use_weight=True, ngrams=2), sample(scale=1e-9, line=3)

    def shape_of(lines):
        dataset, vocabulary = read_training(Input(lines), settings, 1, None, None)
        return CorpusStats.of(dataset.corpus, vocabulary.entries)

    whole = shape_of(lines)
    total = CorpusStats(
        *np.sum([shape_of(lines[:100]), CorpusStats(0, 0, 0, 0), shape_of(lines[100:])], axis=0).tolist()
    )
    assert total[:4] == whole[:4]
    assert isinstance(total.lines, int)
    np.testing.assert_array_equal(total.scales.counts, whole.scales.counts)
    assert "too small" in weight_scale_problem(total.scales, settings)


@pytest.mark.parametrize("items", [500, 6000])
def test_a_batch_gives_negatives_only_among_many_items(items):
    """Among few, the other answers of a batch would too often be right ones."""
    lines = [" ".join(f"__label__{item}" for item in range(first, first + 5)) for first in range(0, items, 5)] * 8
    model = starspy.train(lines, train_mode=1, preset="strong", sparse=False, **SMALL)
    assert model.settings.batch_negatives == (items == 6000)
    assert model.test(lines[:100], hold_out="last", exclude_lhs=True)["hit@1"] > 0.95
