"""Training, generating and testing, from Python and by the commands."""

import csv
import json
import random
import string
from typing import get_type_hints

import numpy as np
import pytest

import starspy
from starspy import seq2seq
from starspy.config.schema import split
from starspy.errors import InputError, ModelError, SettingError, StarspyWarning
from starspy.formats.mapping import open_container
from starspy.seq2seq import api, job
from starspy.seq2seq.settings import TRAINING_FLAGS
from tests.helpers import refusal, run, write
from tests.neural.test_encoders import InterruptsAfterAnEpoch

pytestmark = pytest.mark.unsanitized
SMALL = {"dim": 48, "layers": 1, "epoch": 12, "lr": 0.01, "batch_size": 32, "dropout_hidden": 0.0, "thread": 1}
WORDS = {"Eins": "One", "zwei": "two,", "drei": "#three", "f\u00fcnf": "five", "zehn": "__label__ten"}


def translations(count, seed=0):
    draw = random.Random(seed)
    sources = [draw.sample(sorted(WORDS), draw.randint(1, 3)) for _ in range(count)]
    return [f"{' '.join(words)}\t{' '.join(WORDS[word] for word in reversed(words))}" for words in sources]


def greetings(count, seed):
    """Each pair has two names that no other has."""
    draw = random.Random(seed)

    def pair():
        first, second = ("".join(draw.choices(string.ascii_lowercase, k=7)).title() for _ in range(2))
        return draw.choice(
            [f"{first} met {second}.\t{second}, you saw ({first})!", f"so {first} and {second} left\tbye {first}"]
        )

    return [pair() for _ in range(count)]


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    seq2seq.train(translations(1000), model=(path := tmp_path_factory.mktemp("seq2seq") / "m"), **SMALL)
    return path


@pytest.mark.parametrize("attention", ["dot", "multiplicative", "additive"])
def test_an_lstm_learns_to_translate(attention):
    model = seq2seq.train(translations(600), architecture="lstm", attention=attention, **SMALL)
    pairs = translations(50, 1)
    assert model.test(pairs)["exact"] >= 0.95
    # Unlikely short targets finish first, and must not end the search.
    greedy, wide = ([targets[0].score for targets in model.best(pairs, 1, beam=beam)] for beam in (1, 5))
    assert np.all(np.array(wide) >= np.array(greedy) - 1e-4)


def test_a_transformer_gives_back_the_text_as_it_was_written(translator):
    model = seq2seq.load(translator)
    assert model.generate("zehn zwei Eins") == "One two, __label__ten"
    assert model.generate(["drei", "", "f\u00fcnf\tignored"]) == ["#three", "", "five"]
    scores = model.test(translations(50, 1))
    assert (scores["bleu"] > 90, 1 < scores["perplexity"] < 1.3, scores["examples"]) == (True, True, 50)


@pytest.mark.parametrize("architecture", ["lstm", "transformer"])
def test_the_pointer_copies_names_that_training_never_saw(architecture):
    keywords = SMALL | {"architecture": architecture, "epoch": 6}
    model = seq2seq.train(greetings(500, 0), copy=True, **keywords)
    assert model.test(greetings(100, 1))["exact"] >= 0.95
    [target] = model.best("Zo\u00eb met \u4e16\u754c.", 1)
    assert (target.text, target.alignment[0], target.alignment[5]) == ("\u4e16\u754c, you saw (Zo\u00eb)!", 2, 0)
    assert target.tokens[1:5] == [",", "you", "saw", "("]


def test_the_pointer_copies_new_names_though_training_repeats_a_few():
    model = seq2seq.train(greetings(10, 0) * 50, copy=True, **SMALL | {"architecture": "lstm"})
    assert model.test(greetings(100, 1))["exact"] >= 0.95


def test_the_commands_write_a_record_for_each_line(translator, tmp_path):
    text = f"zwei Eins\r\n\r\n{'drei ' * 600}\r\ndrei"
    plain = run("seq2seq", "generate", translator, input="\ufeff" + text)
    assert plain.stdout == "One two,\n\n\n#three\n"
    assert "1 source had over 512 tokens" in plain.stderr
    [record] = map(
        json.loads, run("seq2seq", "generate", translator, "-K", 3, "-json", 1, input="drei").stdout.splitlines()
    )
    scores = [target["score"] for target in record["targets"]]
    assert (len(scores), scores, record["source"]) == (3, sorted(scores, reverse=True), ["\u2581drei"])
    assert record["targets"][0]["alignment"] == [0] * len(record["targets"][0]["tokens"])
    tested = run(
        "seq2seq", "test", "-model", translator, "-testFile", write(tmp_path / "t", translations(9)), "-json", 1
    )
    assert json.loads(tested.stdout) == seq2seq.load(translator).test(translations(9))


def test_a_table_gives_the_same_model_as_its_lines(tmp_path):
    with open(table := tmp_path / "pairs.csv", "w", newline="") as file:
        csv.writer(file).writerows([["en", "de", "id"], *([*it.split("\t")[::-1], "7"] for it in translations(60))])
    flags = ["-trainFile", table, "-textColumn", "de,en", "-model", tmp_path / "m", "-dim", 16, "-epoch", 1]
    run("seq2seq", "train", *flags, "-thread", 1)
    from_lines = seq2seq.train(translations(60), dim=16, epoch=1, thread=1)
    assert seq2seq.load(tmp_path / "m").history == from_lines.history
    lines = run("seq2seq", "generate", tmp_path / "m", table, "-idColumn", "id", "-K", 2).stdout.splitlines()
    assert [(line[:2], line.count("\t")) for line in lines] == [("7\t", 4)] * 60


def test_tuples_are_pairs_and_any_character_comes_back():
    pairs = [("a\tb", "\u2581 x\u2581y\nz")] * 40
    model = seq2seq.train(pairs, **SMALL)
    assert (model.generate("a b", thread=1), model.test(pairs)["exact"]) == ("\u2581 x\u2581y z", 1)


def test_a_ruined_model_can_be_tested(translator, monkeypatch):
    # A huge rate would ruin a real one, but on some processors it diverges instead.
    monkeypatch.setattr("starspy.neural.translating.TrainedTranslator.loss", lambda *_: 1e9)
    assert seq2seq.load(translator).test(translations(9), beam=1)["perplexity"] > 1e100


def test_a_target_that_is_cut_is_reported(translator):
    with pytest.warns(StarspyWarning, match="cut at the greatest length"):
        assert len(seq2seq.load(translator).best("zwei Eins drei", 1, max_length=1)[0].tokens) == 1


def test_the_saved_weights_are_the_mean_of_the_last_checkpoints(tmp_path):
    def rows(name):
        return open_container(str(tmp_path / name), "seq2seq").arrays["left"]

    keywords = {"dim": 16, "epoch": 3, "batch_size": 64, "thread": 1}  # An epoch is one step, and so a checkpoint.
    seq2seq.train(
        translations(20), model=tmp_path / "a", average=1, save_every_epoch=True, save_temp_model=True, **keywords
    )
    seq2seq.train(translations(20), model=tmp_path / "b", average=2, **keywords)
    assert np.allclose(rows("b"), (rows("a") + rows("a_epoch2")) / 2, atol=1e-6)
    assert not np.allclose(rows("b"), rows("a"), atol=1e-5)


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path):
    keywords = SMALL | {
        "epoch": 3,
        "dropout_hidden": 0.1,
        "validation_file": translations(20, 1),
        "model": tmp_path / "m",
    }
    whole = seq2seq.train(translations(100), **keywords)
    with pytest.raises(KeyboardInterrupt):
        job.train(translations(100), *split(keywords), InterruptsAfterAnEpoch())
    resumed = seq2seq.train(translations(100), resume=True, **keywords)
    assert (resumed.history, resumed.best("drei")) == (whole.history, whole.best("drei"))


def test_bad_pairs_are_named():
    with pytest.raises(InputError, match=r"line 2: .* not 3 texts"):
        seq2seq.train(["a\tb", "a\tb\tc"])
    with pytest.raises(InputError, match="no line with a source, a tab and a target"):
        seq2seq.train(["no tab here"])
    with pytest.raises(SettingError, match="two columns"):
        seq2seq.train("pairs.csv", text_column="de")
    with pytest.warns(StarspyWarning) as caught:
        seq2seq.train(["a\tb", "", "a\t", "\tb", "a " * 600 + "\tb"], epoch=0, dim=8)
    assert [str(it.message).split(" (")[0] for it in caught] == [
        "skipped 2 lines without both a source and a target",
        "skipped 1 line of over 512 tokens",
    ]


def test_a_model_of_the_other_kind_names_its_command(translator, model):
    assert "seq2seq generate" in refusal("predict", translator)
    described = run("info", translator).stdout
    assert ("-architecture transformer" in described, "-margin" in described) == (True, False)
    with pytest.raises(ModelError, match="seq2seq generate"):
        starspy.load(translator)
    with pytest.raises(ModelError, match="starspy predict"):
        seq2seq.load(model)


def test_python_takes_the_commands_flags():
    assert get_type_hints(api.TrainKeywords).keys() == {"model", *TRAINING_FLAGS}
