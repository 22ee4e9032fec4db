"""-explain and score."""

import json

import numpy as np
import pytest

import starspy
from starspy.errors import InputError
from tests.helpers import Topics, refusal, run


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"similarity": "dot", "share_emb": False},
        {"ngrams": 3},
        {"subwords": 30},
        {"use_weight": True, "normalize_weights": True, "similarity": "dot"},
    ],
    ids=str,
)
def test_the_tokens_weights_add_up_to_the_score(keywords):
    model = starspy.train(Topics().tagged(400), dim=12, lr=0.05, margin=0.5, thread=1, **keywords)
    text = "w1_1:2 w2_3:0.5 w1_1" if "use_weight" in keywords else "w1_1 __label__5 w1_2 w2_3 w1_1 w1_99"
    [_, matches] = model.predict(["w4_4 w4_5", text], k=8, explain=True)
    assert [match[:2] for match in matches] == model.predict(text, k=8)
    for _, score, tokens in matches:
        assert sum(weight for _, weight in tokens) == pytest.approx(score, abs=2e-3)
        assert [weight for _, weight in tokens] == sorted((weight for _, weight in tokens), reverse=True)
        assert {token for token, _ in tokens} <= {"w1_1", "w1_2", "w2_3", "w1_99"}
    assert (matches[0][0], matches[0][2][0][0]) == ("__label__1", "w1_1")


def test_a_convolution_is_explained_by_leaving_each_token_out():
    model = starspy.train(Topics().tagged(400), encoder="conv", conv_filters=16, dim=12, thread=1)
    [(name, score, tokens)] = model.predict("w1_1 w2_3 new w1_2", k=1, explain=True)
    assert dict(tokens)["w2_3"] == pytest.approx(score - dict(model.predict("w1_1 w1_2", k=8))[name], rel=1e-3)


def test_only_the_strongest_tokens_are_given(model):
    text = " ".join(f"w{topic}_{word}" for topic in range(8) for word in range(8))
    weights = [weight for _, weight in starspy.load(model).predict(text, k=1, explain=True)[0][2]]
    assert np.sign(weights).tolist() == [1] * 5 + [-1] * 5


def test_the_command_explains_in_columns_and_in_json(model):
    first, blank, _ = run("predict", model, "-K", 2, "-explain", "true", input="w1_1 w1_2\nnew\n").stdout.split("\n")
    fields = first.split("\t")
    assert (len(fields), fields[0], blank) == (6, "__label__1", "")
    assert sorted(term.split(" +")[0] for term in fields[2].split(", ")) == ["w1_1", "w1_2"]
    [match] = json.loads(run("predict", model, "-K", 1, "-explain", 1, "-json", 1, input="w1_1").stdout)["matches"]
    assert match["explain"] == [{"token": "w1_1", "weight": pytest.approx(match["score"], abs=1e-3)}]


@pytest.mark.parametrize("prob", [False, True])
def test_a_pair_gets_the_score_that_predict_gives(model, prob):
    loaded, text = starspy.load(model), "w1_1 w2_2"
    matches = loaded.predict(text, k=8, prob=prob)
    scores = loaded.score([*((text, name) for name, _ in matches), ("new", "__label__1"), (text, "new")], prob=prob)
    assert scores[:8].tolist() == pytest.approx([score for _, score in matches], rel=1e-5)
    assert np.isnan(scores[8:]).all()


def test_two_texts_get_the_score_of_a_document(model):
    loaded = starspy.load(model)
    [(_, score)] = loaded.predict("w1_1", basedoc=["w1_2 w3_3"])
    assert loaded.score([("w1_1", "w1_2 w3_3")]).tolist() == pytest.approx([score])
    with pytest.raises(InputError, match="two strings"):
        loaded.score(("ab", "cd"))


def test_the_score_command_keeps_its_lines(model):
    result = run("score", model, input="w1_1\t__label__1\r\n\nnew\t__label__1\nw1_1\tw1_1\t\n")
    best = run("predict", model, "-K", 1, input="w1_1").stdout.split()[1]
    assert result.stdout == f"{best}\n\n\n1\n"
    assert "1 pair had a side that the model does not know (first: standard input, line 3)" in result.stderr
    assert run("score", model, "-json", "true", input="a\tb").stdout == '{"score": null}\n'
    assert "line 1: a pair needs one tab" in refusal("score", model, input="w1_1 __label__1\n")
