"""Queries use the right rows and the right part of a line."""

import json
import pickle

import numpy as np
import pytest

import starspy
from tests.helpers import Topics, peak_megabytes, run, vectors_file, write


@pytest.fixture(scope="module")
def unshared(tmp_path_factory):
    path = tmp_path_factory.mktemp("unshared") / "m"
    starspy.train(Topics().tagged(600), model=path, share_emb=False, margin=0.5, dim=16, thread=1)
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
        copy = starspy.load(path)
        known = [line for line in lines if set(line.split()[:-2]) & set(copy.words)]  # The small one lacks half.
        assert len(known) > 70
        assert copy.test(known)["hit@1"] > (0.9 if path == tmp_path / "small" else 0.95)
        assert copy.nearest(" ".join(f"w3_{n}" for n in range(12)), k=1, among="labels")[0][0] == "__label__3"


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
    starspy.train(lines, share_emb=False, margin=0.5, model=tmp_path / "m", thread=1, **keywords)
    starspy.train(lines[:2], init_model=tmp_path / "m", model=tmp_path / "m")
    for name in ("m", "m.tsv"):
        found = starspy.load(tmp_path / name).nearest([line.split()[0] for line in lines[:20]], k=1, exclude_lhs=True)
        assert [matches[0][0] for matches in found] == [line.split()[1] for line in lines[:20]]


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


@pytest.mark.parametrize("command", ["embed", "nearest", "predict"])
def test_queries_without_a_known_token_are_counted_once(model, command):
    result = run(command, model, input="w1_1\n\nUNHEARD\n" * 30_000)
    [note] = result.stderr.splitlines()
    assert note.startswith("30,000 lines had no token that the model knows")
    assert "line 3)" in note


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


@pytest.mark.parametrize("several", [False, True])
def test_all_probabilities_are_those_that_predict_lists(several):
    lines = [line + f" __label__extra{n % 3}" * several for n, line in enumerate(Topics().tagged(600))]
    model, texts = starspy.train(lines, sparse=True, thread=1), [*Topics(1).tagged(50), "zzz"]
    listed = [dict(matches) for matches in model.predict(texts, k=99, prob=True)]
    assert model.probabilities(texts).tolist() == [[row.get(name, 0) for name in model.labels] for row in listed]
    assert bool(model._model.calibration.each) == several
