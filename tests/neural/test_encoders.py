"""The recurrent and attention encoders, through the calls that every model has."""

import pickle
import random
import sys

import numpy as np
import pytest
import torch

import starspy
from starspy.config.schema import split
from starspy.errors import ModelError, SettingError, StarspyWarning
from starspy.formats import container
from starspy.formats.mapping import open_container
from starspy.system.reporting import Reporter
from starspy.training import job
from tests.helpers import Topics, posts, run, write

pytestmark = pytest.mark.unsanitized
KINDS = ["lstm", "gru", "transformer"]
SMALL = {"encoder": "lstm", "dim": 24, "epoch": 3, "thread": 1, "calibrate": False, "lr": 0.01, "row_lr": 0.05}


def far_apart(count, seed):
    """The order of two words decides the label, and ten or more others lie between them. Neither is near an end."""
    draw = random.Random(seed)

    def line(label):
        words, first = [f"w{draw.randrange(20)}" for _ in range(25)], draw.randrange(5, 7)
        words[first], words[first + draw.randrange(11, 14)] = ("a", "b") if label else ("b", "a")
        return f"{' '.join(words)} __label__{label}"

    return [line(draw.randrange(2)) for _ in range(count)]


@pytest.fixture(scope="module")
def network(tagged):
    starspy.train(tagged, model=(path := tagged.with_name("network")), **SMALL | {"calibrate": True})
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_distant_words_is_learnt(kind):
    model = starspy.train(far_apart(800, 0), **SMALL | {"encoder": kind, "epoch": 6, "dropout_hidden": 0})
    assert model.test(far_apart(200, 1))["hit@1"] >= 0.95


def test_a_convolution_cannot_learn_that_order():
    model = starspy.train(far_apart(800, 0), encoder="conv", conv_filters=50, dim=24, thread=1)
    assert model.test(far_apart(400, 1))["hit@1"] < 0.62


@pytest.mark.parametrize("kind", KINDS)
def test_a_vector_does_not_depend_on_the_texts_beside_it(kind, tagged):
    model = starspy.train(tagged, **SMALL | {"encoder": kind, "epoch": 0, "layers": 2})
    texts = [Topics(size).words(size % 8, size) for size in (1, 2, 5, 9, 40)]
    together = model.embed([*texts, "unheard", ""])
    assert np.allclose(together[:5], [model.embed(text) for text in texts], atol=1e-5)
    assert np.allclose(np.linalg.norm(together, axis=1), [1] * 5 + [0, 0], atol=1e-5)
    assert not np.allclose(model.embed("w1_1 w2_2"), model.embed("w2_2 w1_1"), atol=1e-4)


@pytest.mark.parametrize("more", [{}, {"loss": "hinge"}, {"share_emb": False, "similarity": "dot"}], ids=str)
def test_the_network_reads_documents_on_both_sides(more):
    lines = [line.rpartition("\t")[0] for line in Topics().passages(400)]
    model, topics = starspy.train(lines, file_format="labelDoc", **SMALL | {"epoch": 8} | more), Topics(1)
    documents = [topics.words(topic) for topic in range(8)]
    found = model.predict([topics.words(topic) for topic in range(8)], k=1, basedoc=documents)
    assert [matches[0][0] for matches in found] == documents
    assert not np.allclose(*model.embed(["w1_1 w2_2", "w2_2 w1_1"], side="rhs"), atol=1e-4)


def test_a_saved_model_answers_alike_in_every_form(network, tmp_path):
    model, lines = starspy.load(network), Topics(1).tagged(40)
    expected = model.embed(lines)
    assert model.test(lines)["hit@1"] > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(model)).embed(lines), expected)
    model.quantize(tmp_path / "small")
    assert np.allclose(starspy.load(tmp_path / "small").embed(lines), expected, atol=0.03)
    name, chance, tokens = model.predict("w3_1 w3_2 the", k=1, prob=True, explain=True)[0]
    assert (name, chance > 0.5, tokens[0][0][:2]) == ("__label__3", True, "w3")


def test_a_long_text_is_read_in_parts_and_said_to_be(network):
    model, halves = starspy.load(network), [Topics().words(topic, 400) for topic in (1, 2)]
    with pytest.warns(StarspyWarning, match="longer than the 512 tokens"):
        whole = model.embed(" ".join(halves))
    mean = model.embed(halves).sum(axis=0)
    assert whole @ mean / np.linalg.norm(mean) > 0.99
    result = run("predict", network, input=f"{' '.join(halves)}\nw3_1\n")
    assert (result.stdout.count("\n"), result.stderr.count("\n"), "512 tokens" in result.stderr) == (2, 1, True)


def test_a_seed_gives_one_model_and_leaves_the_programs_random_numbers(tagged):
    state = torch.get_rng_state()
    first, second, other = (starspy.train(tagged, seed=seed, **SMALL | {"epoch": 1}) for seed in (1, 1, 2))
    assert np.array_equal(first.left, second.left)
    assert not np.array_equal(first.left, other.left)
    assert torch.equal(state, torch.get_rng_state())


class InterruptsAfterAnEpoch(Reporter):
    def epoch(self, record, epochs):
        if record["epoch"] == 2:
            raise KeyboardInterrupt


def test_an_interrupted_run_resumes_to_the_same_model(tagged, tmp_path):
    keywords = SMALL | {"validation_file": Topics(1).tagged(40), "model": tmp_path / "m"}
    whole = starspy.train(tagged, **keywords)
    with pytest.raises(KeyboardInterrupt):
        job.train(tagged, *split(keywords), InterruptsAfterAnEpoch())
    resumed = starspy.train(tagged, resume=True, **keywords)
    assert resumed.history == whole.history
    assert np.array_equal(resumed.embed("w1_1 w1_2"), whole.embed("w1_1 w1_2"))


def test_a_label_that_only_held_out_lines_have_is_still_learnt():
    lines = posts(1200, range(4))
    lines[0] = "__label__rare ibis heron egret"  # With seed 0, the first line is held out for the calibration.
    model = starspy.train(lines, encoder="lstm", dim=96, epoch=10, thread=1)
    assert model.predict("ibis heron egret", k=1)[0][0] == "__label__rare"


def test_an_update_learns_a_new_label_and_keeps_the_old(network):
    lines = [f"n{number % 5} n{number % 7} the __label__new" for number in range(60)]
    model = starspy.train(lines, init_model=network, thread=1, epoch=5)
    assert model.test(lines)["hit@1"] > 0.9
    assert model.test(Topics(1).tagged(100))["hit@1"] > 0.9


def test_a_network_can_start_from_a_bags_frozen_rows(model, tagged):
    bag, network = starspy.load(model), starspy.train(tagged, init_model=model, encoder="gru", freeze="words", epoch=1)
    words = len(bag.words)
    assert np.array_equal(network.left[:words], bag.left[:words])
    assert not np.array_equal(network.left[words:], bag.left[words:])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"encoder": "lstm", "dim": 7}, "multiple of 2"),
        ({"encoder": "transformer", "dim": 30}, "multiple of 4"),
        ({"encoder": "lstm", "heads": 2}, "-heads has no meaning without -encoder transformer"),
        ({"layers": 2}, "-layers has no meaning"),
        ({"encoder": "gru", "ngrams": 2}, "in order"),
        ({"encoder": "gru", "ray": "local"}, "-ray is for"),
        ({"encoder": "gru", "adagrad": False}, "AdaGrad"),
        ({"encoder": "pretrained"}, "needs -pretrained"),
        ({"device": "cuda"}, "for neural networks"),
    ],
    ids=str,
)
def test_flags_that_cannot_apply_are_refused(tagged, keywords, message):
    with pytest.raises(SettingError, match=message):
        starspy.train(tagged, **keywords)


def test_a_missing_gpu_is_named(network, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SettingError, match="needs a GPU"):
        starspy.load(network, device="cuda")


def test_weights_that_do_not_fit_are_refused(network, tmp_path):
    contents = open_container(str(network), "embeddings")
    arrays = {name: array for name, array in contents.arrays.items() if name != "encoder.query"}
    path = write(tmp_path / "m", b"".join(container.serialise("embeddings", contents.metadata, arrays)))
    with pytest.raises(ModelError, match="do not fit"):
        starspy.load(path).embed("w1_1")


def test_only_a_network_needs_pytorch(network, tagged, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from starspy.__main__ import main; main()"
    without = {"program": [sys.executable, "-c", code]}
    run("train", "-trainFile", tagged, "-model", tmp_path / "m", **without)
    assert "-encoder lstm" in run("info", network, **without).stdout
    for words in (
        ["predict", network, tagged],
        ["train", "-trainFile", tagged, "-model", tmp_path / "n", "-encoder", "gru"],
        ["distill", "name", tmp_path / "n", "-trainFile", tagged],
        ["seq2seq", "train", "-trainFile", tagged, "-model", tmp_path / "n"],
    ):
        [line] = run(*words, status=1, **without).stderr.splitlines()
        assert "neural extra" in line
