"""No answer is wrong in silence."""

import json
import pickle
import shutil
import sqlite3
import subprocess
import warnings

import numpy as np
import pytest

import starspy
from starspy.errors import InputError, ModelError, SettingError, StarspyWarning
from tests.helpers import COMMAND, FIXTURES, Topics, figures, peak_megabytes, posts, refusal, run, vectors_file, write


@pytest.fixture(scope="module")
def unshared(tmp_path_factory):
    path = tmp_path_factory.mktemp("unshared") / "m"
    starspy.train(Topics().tagged(600), model=path, share_emb=False, margin=0.5, dim=16)
    return path


def test_an_unshared_model_answers_from_its_trained_rows(unshared, tmp_path):
    model, lines = starspy.load(unshared), Topics(1).tagged(100)
    assert model.nearest("w3_1 w3_2", among="labels") == model.predict("w3_1 w3_2")
    assert model.nearest("__label__3", k=1) == [("__label__3", pytest.approx(1))]
    assert model.nearest("__label__3", k=1, among="words")[0][0].startswith("w3_")
    assert np.array_equal(model.embed("__label__3"), model.embed("__label__3", side="rhs"))
    model.export(tmp_path / "m.vec")
    model.export(tmp_path / "theirs", "starspace")
    model.quantize(tmp_path / "small", 0.006)
    for path in (f"{unshared}.tsv", tmp_path / "m.vec", tmp_path / "theirs", tmp_path / "small"):
        assert starspy.load(path).test(lines)["hit@1"] > 0.95
        assert starspy.load(path).nearest("w3_1 w3_2 w3_3", k=1, among="labels")[0][0] == "__label__3"


def test_an_index_of_an_unshared_model_holds_its_trained_rows(unshared, tmp_path):
    model = starspy.load(unshared)
    model.index(tmp_path / "index")
    assert model.nearest("w3_1", among="labels", index=tmp_path / "index") == model.predict("w3_1")
    documents = model.documents(["w3_2", "w4_1"])
    copy, copied_documents = pickle.loads(pickle.dumps((model, documents)))
    assert copy.predict("w3_1", index=tmp_path / "index") == model.predict("w3_1")
    assert copy.predict("w3_1", basedoc=copied_documents) == model.predict("w3_1", basedoc=documents)


@pytest.mark.parametrize(
    ("layout", "keywords"),
    [("__label__q{0} __label__a{0}", {"train_mode": 4}), ("q{0}\t__label__a{0}", {"file_format": "labelDoc"})],
)
def test_what_occurs_only_on_the_right_is_found_by_its_right_row(tmp_path, layout, keywords):
    lines = [layout.format(number) for number in range(20)] * 20
    starspy.train(lines, share_emb=False, margin=0.5, model=tmp_path / "m", **keywords)
    starspy.train(lines[:2], init_model=tmp_path / "m", model=tmp_path / "m")
    for name in ("m", "m.tsv"):
        found = starspy.load(tmp_path / name).nearest([line.split()[0] for line in lines[:20]], k=1, exclude_lhs=True)
        assert [matches[0][0] for matches in found] == [line.split()[1] for line in lines[:20]]


@pytest.mark.parametrize(
    ("flags", "missing"),
    [
        (["-ngrams", 2], "n-gram"),
        (["-encoder", "conv", "-convFilters", 4], "network"),
        (["-subwords", 50], "pieces"),
        (["-shareEmb", "false", "-trainWord", "true"], "second matrix"),
    ],
)
def test_a_text_file_says_what_it_lacks(tagged, tmp_path, flags, missing):
    model = tmp_path / "m"
    assert missing in run("train", "-trainFile", tagged, "-model", model, *flags).stderr
    assert missing in run("export", model, tmp_path / "other.vec").stderr
    assert missing in run("embed", tmp_path / "m.tsv").stderr
    with pytest.warns(StarspyWarning, match=missing) as caught:
        starspy.load(model).export(tmp_path / "other.vec")
    assert caught[0].filename == __file__


def test_a_text_file_is_compared_with_the_model_beside_it(tagged, tmp_path):
    starspy.train(tagged, model=tmp_path / "m", similarity="dot")
    assert "without -similarity dot" in run("embed", tmp_path / "m.tsv").stderr
    assert run("embed", tmp_path / "m.tsv", "-similarity", "dot").stderr == ""
    starspy.train(tagged, model=tmp_path / "m", seed=1, tsv=False)
    assert "other rows" in run("embed", tmp_path / "m.tsv").stderr
    assert "n-gram" in run("embed", FIXTURES / "ngrams.model.tsv").stderr


@pytest.mark.parametrize("keywords", [{}, {"share_emb": False}, {"encoder": "conv", "conv_filters": 4}], ids=str)
def test_labels_do_not_leak_into_a_lines_vector(keywords):
    model = starspy.train(Topics().tagged(99), **keywords)
    labelled, plain, unknown, alone = model.embed(["__label__2 w1_1", "w1_1", "__label__2 unheard", "__label__2"])
    assert np.array_equal(labelled, plain)
    assert not unknown.any()
    assert np.array_equal(alone, model.embed("__label__2", side="rhs"))
    assert model.nearest("__label__2 w1_1") == model.nearest("w1_1")


def test_an_answer_document_does_not_leak_either():
    model = starspy.train(Topics().passages(99), file_format="labelDoc")
    assert np.array_equal(model.embed("w1_1\tw2_2"), model.embed("w1_1"))


def test_a_typed_temperature_is_obeyed(model):
    scores = np.array([score for _, score in starspy.load(model).predict("w1_1", k=8)])
    expected = np.exp(scores / 0.2) / np.exp(scores / 0.2).sum()
    printed = run("predict", model, "-K", 8, "-prob", "true", "-temperature", 0.2, input="w1_1").stdout.split()[1::2]
    assert np.float64(printed) == pytest.approx(expected, rel=1e-4)
    for loaded, keywords in [(starspy.load(model), {"temperature": 0.2}), (starspy.load(model, temperature=0.2), {})]:
        assert [it for _, it in loaded.predict("w1_1", k=8, prob=True, **keywords)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "words",
    [
        ["predict", "-temperature", 0.2],
        ["predict", "-label", "#"],
        ["nearest", "-similarity", "dot"],
        ["embed", "-dim", 3],
        ["embed", "-lr", 0.3],
        ["embed", "-json", "true", "-output", "x.npy"],
        ["info", "-trainMode", 1],
        ["quantize", "out", "-ngrams", 2],
    ],
    ids=str,
)
def test_a_flag_that_cannot_be_obeyed_is_refused(model, tmp_path, words):
    flag = next(word for word in words if word.startswith("-"))
    assert flag in refusal(words[0], model, *words[1:], status=2, cwd=tmp_path)


def test_flags_that_repeat_the_models_own_are_accepted(model):
    assert run("predict", model, "-dim", 12, "-lr", 0.05, input="w1_1").stdout.startswith("__label__1")
    assert "opened" in run("embed", model, "-verbose", "true").stderr


def test_a_keyword_that_cannot_be_obeyed_is_refused(model, tagged):
    loaded = starspy.load(model)
    for name, call in [
        ("label", lambda: starspy.load(model, label="#")),
        ("thread", lambda: starspy.load(model, thread=1)),
        ("dim", lambda: starspy.load(f"{model}.tsv", dim=3)),
        ("shareEmb", lambda: starspy.load(f"{model}.tsv", share_emb=False)),
        ("lr", lambda: loaded.test(tagged, lr=0.05)),
        ("similarity", lambda: loaded.test(tagged, similarity="dot")),
        ("holdOut", lambda: loaded.test(tagged, hold_out="last")),
        ("temperature", lambda: loaded.predict("w1_1", temperature=2)),
        ("basedoc", lambda: starspy.train(tagged, basedoc=tagged)),
        ("tsv", lambda: starspy.train(tagged, tsv=True)),
        ("stepRule", lambda: starspy.train(tagged, step_rule="projected")),
        ("negPower", lambda: starspy.train(Topics().passages(9), file_format="labelDoc", neg_power=0.5)),
    ]:
        with pytest.raises(SettingError, match=name):
            call()


def test_starspaces_flags_without_effect_are_named(tagged, tmp_path):
    flags = ["train", "-trainFile", tagged, "-model", tmp_path / "m"]
    notes = run(*flags, "-loss", "softmax", "-margin", 1, "-ws", 2, "-testFile", tagged).stderr
    assert all(words in notes for words in ["-margin has no effect", "-ws has no effect", "no use for -testFile"])
    assert "-perLabel" in refusal(*flags, "-perLabel", "true", status=2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        starspy.train(tagged, margin=1, bucket=2_000_000)


def test_nothing_ranked_is_no_mean_rank(model, tmp_path):
    flags = ["-model", model, "-testFile", write(tmp_path / "t", ["unheard __label__1"])]
    assert figures(*flags)["mean_rank"] is None
    assert "mean ranks : nan " in run("test", *flags).stdout


@pytest.mark.parametrize("keywords", [{"subwords": 50}, {"subwords": 50, "file_format": "labelDoc"}], ids=str)
def test_one_word_a_line_gives_no_word_pairs(keywords):
    with pytest.raises(InputError, match="two known words"):
        starspy.train([f"word{n}" for n in range(99)], train_mode=5, **keywords)


def test_a_run_that_drew_no_pair_is_an_error():
    with pytest.raises(InputError, match="no pair"):
        starspy.train(["a b"] * 9, train_mode=5, subsample=1e-30)


@pytest.mark.parametrize("command", ["embed", "nearest", "predict"])
def test_queries_without_a_known_token_are_counted_once(model, command):
    result = run(command, model, input="w1_1\n\nUNHEARD\n" * 30_000)
    [note] = result.stderr.splitlines()
    assert note.startswith("30,000 lines had no token that the model knows")
    assert "line 3)" in note


def test_misread_text_is_named_in_training_and_in_python(tmp_path):
    lines = [line.replace(" ", ",", 1) for line in posts(300, range(3))]
    assert "commas" in run("train", "-trainFile", write(tmp_path / "t", lines), "-model", tmp_path / "m").stderr
    with pytest.warns(StarspyWarning, match="commas"):
        starspy.train(lines)


def test_embed_doc_reads_weights_as_starspaces_does(tmp_path):
    vectors = vectors_file(tmp_path / "m.tsv", {"a": [1, 0], "b": [0, 1]})
    run("shims", tmp_path)
    assert run(vectors, program=[tmp_path / "embed_doc"], input="a:3 b:4").stdout.endswith("0.6 0.8 \n")


@pytest.mark.unsanitized
def test_repeats_take_little_memory(tmp_path):
    names = {"q": [1, 0]} | {f"__label__{n}": [np.cos(n), np.sin(n)] for n in range(4000)}
    model = ["test", "-model", vectors_file(tmp_path / "m.tsv", names)]
    many, same = write(tmp_path / "a", [f"q {name}" for name in list(names)[1:]]), ["q __label__1"] * 6000
    same, documents = write(tmp_path / "b", same), write(tmp_path / "c", ["__label__1", "__label__0"] * 3000)
    for flags, mean_rank in [
        (["-testFile", many, "-filterFile", many], 1),
        (["-testFile", same, "-filterFile", same, "-filterFile", many], 1),
        (["-testFile", same, "-basedoc", documents, "-perLabel", "true"], 3001),
    ]:
        assert peak_megabytes(*model, *flags) < 150
        assert json.loads(run(*model, *flags, "-json", "true").stdout)["mean_rank"] == mean_rank


def test_a_model_that_is_overwritten_in_place_is_refused(model, tagged, tmp_path):
    shutil.copy(model, tmp_path / "m")
    starspy.train(tagged, model=tmp_path / "other", dim=12, seed=1)
    loaded = starspy.load(tmp_path / "m")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", tmp_path / "m"], bufsize=0, **pipes) as process:
        process.stdin.write(b"w1_1\n")
        process.stdout.readline()
        shutil.copy(tmp_path / "other", tmp_path / "m")
        answer, error = process.communicate(b"w1_1\n")
    assert (process.returncode, answer, error.count(b"\n")) == (1, b"", 1)
    assert b"overwritten while in use" in error
    write(tmp_path / "m", "")
    with pytest.raises(ModelError, match="overwritten while in use"):
        loaded.embed("w1_1")


def test_a_bus_error_ends_with_one_line(tmp_path):
    code = "import mmap\ndef main(words):\n file = open(words[0], 'r+b')\n data = mmap.mmap(file.fileno(), 0)\n"
    write(tmp_path / "reader.py", code + " file.truncate(0)\n data[9000]\n")
    start = "import sys; sys.path.append('.'); from starspy.cli.process import run_program; run_program('reader')"
    assert "overwritten" in refusal(write(tmp_path / "f", "x" * 9999), program=[COMMAND[0], "-c", start], cwd=tmp_path)


def test_the_callers_generator_stays_on_its_thread(many_cores):
    database = sqlite3.connect(":memory:")
    database.execute("create table posts(line)")
    database.executemany("insert into posts values (?)", zip(Topics().tagged(9000)))

    def lines():
        return (line for (line,) in database.execute("select line from posts"))

    model = starspy.train(lines(), validation_file=lines(), epoch=1)
    assert len(model.predict(lines())) == len(model.embed(lines())) == len(model.documents(lines())) == 9000
    assert model.test(lines(), filter_file=[lines()])["examples"] == 9000
    database.close()
