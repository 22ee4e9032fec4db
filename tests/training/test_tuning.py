"""The preset and -autotune choose flags that work, and print them."""

import random
import re
import shlex

import numpy as np
import pytest

import starspy
from starspy.cli import app
from starspy.config.schema import Settings
from tests.helpers import Topics, figures, run, write


def test_the_preset_prints_flags_that_repeat_it(tagged, tmp_path):
    common = ["train", "-trainFile", tagged, "-thread", 1, "-lr", 0.003, "-ngrams", 2]
    log = run(*common, "-model", tmp_path / "a", "-preset", "strong").stderr
    chosen = " ".join(re.findall(r"chose: ([^,\n]*)", log)).split()
    assert "-temperature" in chosen
    assert not {"-lr", "-ngrams", "-p", "-shareEmb", "-normalizeText"} & set(chosen)
    run(*common, "-model", tmp_path / "b", *chosen)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("mode", range(5))
@pytest.mark.parametrize("documents", [False, True])
def test_the_preset_learns_in_each_mode(mode, documents):
    lines = Topics().passages(300) if documents else Topics().baskets(300) if mode else Topics().tagged(300)
    file_format = "labelDoc" if documents else "fastText"
    model = starspy.train(lines, preset="strong", train_mode=mode, file_format=file_format, thread=1)
    # A single token's vector varies too much with the seed, so this compares means over the topics.
    prefix = "__label__" if mode and not documents else "w"
    first, second = (model.embed([f"{prefix}{topic}_{number}" for topic in range(8)]) for number in (1, 2))
    scores = first @ second.T
    assert scores.diagonal().mean() > scores[~np.eye(8, dtype=bool)].mean() + 0.2


def test_autotune_on_a_graph_holds_out_whole_facts_and_prints_usable_flags(tmp_path, autotune, capfd):
    draw = random.Random(0)
    facts = write(tmp_path / "t", [f"e{draw.randrange(200)}\tr\te{draw.randrange(200)}" for _ in range(400)])
    starspy.train(facts, file_format="triples", epoch=30, autotune=autotune, thread=1, verbose=True)
    log = capfd.readouterr().err
    assert max(map(float, re.findall(r"MRR ([\d.]+)", log))) < 0.15  # Random facts cannot be foreseen.
    run(
        "train", "-trainFile", facts, "-model", tmp_path / "m", *shlex.split(re.search("-autotune chose: (.*)", log)[1])
    )
    assert "-dropoutLHS" not in log


def test_autotune_prints_flags_that_repeat_its_model(tagged, tmp_path, autotune, capfd):
    common = ["train", "-trainFile", str(tagged), "-thread", "1"]
    app.main([*common, "-model", str(tmp_path / "a"), "-autotune", str(autotune), "-dim", "8"])
    flags, log = capfd.readouterr()
    assert int(re.search(r"(\d+) trials", log)[1]) > 3
    run(*common, "-model", tmp_path / "b", *shlex.split(flags))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert figures("-model", tmp_path / "a", "-testFile", tagged)["hit@1"] > 0.95


@pytest.mark.parametrize(("mode", "file_format"), [(1, "fastText"), (2, "labelDoc"), (0, "labelDoc"), (5, "fastText")])
def test_autotune_scores_every_kind_of_data(mode, file_format, autotune, capfd):
    lines = Topics().baskets(200) if mode == 1 else Topics().passages(200)
    keywords = {"train_mode": mode, "file_format": file_format, "dim": 8, "epoch": 3, "thread": 1}
    starspy.train(lines, autotune=autotune, validation_file=lines, verbose=True, **keywords)
    assert float(capfd.readouterr().err.split("MRR ")[-1].split()[0]) > 0.08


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
