"""The preset, -autotune, filtered and per-label figures, quantizing and plots."""

import shlex
import sys

import numpy as np
import pytest

import starspy
from starspy.config.schema import Settings
from tests.helpers import Topics, figures, refusal, run, vectors_file, write


def test_the_preset_prints_flags_that_repeat_it(tagged, tmp_path):
    common = ["train", "-trainFile", tagged, "-thread", 1, "-lr", 0.003, "-ngrams", 2]
    chosen = run(*common, "-model", tmp_path / "a", "-preset", "strong").stderr.splitlines()[0].split(": ")[1].split()
    assert "-temperature" in chosen
    assert not {"-lr", "-ngrams", "-p", "-shareEmb", "-normalizeText"} & set(chosen)
    run(*common, "-model", tmp_path / "b", *chosen)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("mode", range(5))
@pytest.mark.parametrize("documents", [False, True])
def test_the_preset_learns_in_each_mode(mode, documents):
    lines = Topics().passages(300) if documents else Topics().baskets(300) if mode else Topics().tagged(300)
    model = starspy.train(lines, preset="strong", train_mode=mode, file_format="labelDoc" if documents else "fastText")
    one, same, other = model.embed(
        ["__label__1_1", "__label__1_2", "__label__2_1"] if mode and not documents else ["w1_1", "w1_2", "w2_1"]
    )
    assert one @ same > one @ other + 0.2


@pytest.mark.unsanitized
def test_autotune_prints_flags_that_repeat_its_model(tagged, tmp_path):
    common = ["train", "-trainFile", tagged, "-thread", 1]
    tuned = run(*common, "-model", tmp_path / "a", "-autotune", 4, "-dim", 8)
    assert "trials" in tuned.stderr
    run(*common, "-model", tmp_path / "b", *shlex.split(tuned.stdout))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert figures("-model", tmp_path / "a", "-testFile", tagged)["hit@1"] > 0.95


@pytest.mark.unsanitized
@pytest.mark.parametrize(("mode", "file_format"), [(1, "fastText"), (2, "labelDoc"), (0, "labelDoc"), (5, "fastText")])
def test_autotune_scores_every_kind_of_data(mode, file_format, capfd):
    lines = Topics().baskets(200) if mode == 1 else Topics().passages(200)
    starspy.train(
        lines, train_mode=mode, file_format=file_format, autotune=2, validation_file=lines, dim=8, epoch=3, verbose=True
    )
    assert float(capfd.readouterr().err.split("MRR ")[-1].split()[0]) > 0.08


@pytest.fixture
def line(tmp_path):
    rows = {"q": [1, 0], "r": [-1, 0], "__label__a": [3, 0], "__label__b": [2, 0], "__label__c": [1, 0]}
    return ["-model", vectors_file(tmp_path / "m.tsv", rows), "-similarity", "dot"]


def test_filters_leave_out_the_other_answers_to_the_same_query(line, tmp_path):
    flags = [*line, "-testFile", write(tmp_path / "t", ["q __label__c"])]
    first = ["-filterFile", write(tmp_path / "a", ["q __label__a", "r __label__b", "q __label__c"])]
    second = ["-filterFile", write(tmp_path / "b", ["q __label__b"])]
    assert [figures(*flags, *more)["mean_rank"] for more in ([], first, first + second)] == [3, 2, 1]


def test_figures_for_each_label(line, tmp_path):
    lines = ["q __label__a", "q __label__b", "r __label__c __label__a", "unheard __label__c"]
    flags = [*line, "-testFile", write(tmp_path / "t", lines), "-perLabel", "true"]
    assert figures(*flags)["per_label"] == {
        "__label__a": {"precision": 0.5, "recall": 0.5, "f1": 0.5, "support": 2},
        "__label__b": {"precision": 0, "recall": 0, "f1": 0, "support": 1},
        "__label__c": {"precision": 1, "recall": 0.5, "f1": 2 / 3, "support": 2},
    }
    table = run("test", *flags, "-K", 2).stdout.splitlines()
    assert "__label__b\t0.333333\t1\t0.5\t1" in table
    assert table[-2] == "Evaluation Metrics : "


@pytest.mark.parametrize("keywords", [{}, {"ngrams": 2, "share_emb": False}, {"encoder": "conv", "conv_filters": 8}])
def test_a_quantized_model_answers_as_its_original(tmp_path, keywords):
    lines = Topics().tagged(300)
    model = starspy.train(lines, model=tmp_path / "m", margin=0.5, **keywords)
    run("quantize", tmp_path / "m", tmp_path / "q")
    assert np.allclose(starspy.load(tmp_path / "q").embed(lines), model.embed(lines), atol=0.02)
    assert (tmp_path / "q").stat().st_size < 0.7 * (tmp_path / "m").stat().st_size


def test_pruning_fits_the_size_and_keeps_what_matters(tmp_path):
    lines = [f"rare{n} {line}" for n, line in enumerate(Topics().tagged(2000))]
    starspy.train(lines, model=tmp_path / "m", preset="strong", ngrams=2)
    run("quantize", tmp_path / "m", tmp_path / "q", "-maxSize", 0.03)
    assert 25_000 < (tmp_path / "q").stat().st_size <= 30_000
    assert starspy.load(tmp_path / "q").test(Topics(1).tagged(200))["hit@1"] > 0.95
    assert "raise -maxSize" in refusal("quantize", tmp_path / "m", tmp_path / "q", "-maxSize", 0.001)


@pytest.mark.unsanitized
def test_a_plot_shows_names_as_text(tmp_path):
    lines = [*Topics().tagged(100), "$\\bad$ 饺子 caf\udce9 __label__$^$"]
    starspy.train(lines, validation_file=lines, model=tmp_path / "m")
    run("plot", tmp_path / "m", "-output", tmp_path / "m.png")
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    run("plot", tmp_path / "m.tsv", "-output", tmp_path / "m.svg")
    assert "$^$" in (tmp_path / "m.svg").read_text("utf-8")


def test_a_missing_extra_says_how_to_install_it(model, tagged, tmp_path, monkeypatch):
    for module in ("optuna", "matplotlib.figure", "usearch.index", "ray"):
        monkeypatch.setitem(sys.modules, module, None)
    for call in (
        lambda: starspy.train(tagged, autotune=1),
        lambda: starspy.train(tagged, ray="local"),
        lambda: starspy.load(model).plot(tmp_path / "m.png"),
        lambda: starspy.load(model).index(tmp_path / "index"),
    ):
        with pytest.raises(starspy.StarspyError, match="pip install"):
            call()


def test_queries_that_differ_in_unknown_words_are_not_filtered_alike(line, tmp_path):
    known = write(tmp_path / "known", ["q this __label__a", "q that __label__b"])
    test = write(tmp_path / "t", ["this q __label__c"])
    assert figures(*line, "-testFile", test, "-filterFile", known)["mean_rank"] == 2


@pytest.mark.parametrize("keywords", [{"similarity": "dot"}, {"train_word": True}, {"loss": "warp"}], ids=str)
def test_the_preset_suits_typed_flags(keywords):
    model = starspy.train(Topics().tagged(500), preset="strong", **keywords)
    assert model.test(Topics(1).tagged(200))["hit@1"] > 0.95


def test_a_new_task_leaves_the_old_recipe_behind(tagged, tmp_path):
    starspy.train(
        tagged, train_mode=5, preset="strong", subsample=0.01, epoch=2, max_train_time=50, model=tmp_path / "m"
    )
    same, other = (starspy.train(tagged, init_model=tmp_path / "m", train_mode=mode).settings for mode in (5, 0))
    assert (same.loss, same.epoch, same.max_train_time) == ("softmax", 2, Settings.max_train_time)
    assert other == Settings(update=False)
