"""Pretrained encoders: frozen, fine-tuned and distilled."""

import json
import shutil

import numpy as np
import pytest
import transformers

import starspy
from starspy.cli import app
from starspy.config.schema import Settings
from starspy.errors import ModelError, SettingError, StarspyWarning
from starspy.text.splitter import Splitter
from tests.helpers import write
from tests.neural.conftest import WORDS

pytestmark = pytest.mark.unsanitized
LINES = [f"The {a} {b}s! #{tag}" for tag, own in [("food", WORDS[:3]), ("space", WORDS[3:6])] for a in own for b in own]
TEXTS = ["The Moons!", "a", "bread and ovens, a cake", "\u00e9\u4e16 star"]


def with_modules(folder, path, pooling, *more):
    shutil.copytree(folder, path)
    (path / "pool").mkdir()
    write(path / "pool" / "config.json", json.dumps({f"pooling_mode_{pooling}": True, "pooling_mode_other": False}))
    modules = [{"type": f"sentence_transformers.models.{kind}", "path": "pool"} for kind in ("Pooling", *more)]
    write(path / "modules.json", json.dumps(modules))
    return path


def reference(folder, text, pool=lambda states: states.mean(0)):
    encoded = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    vector = pool(transformers.AutoModel.from_pretrained(folder)(**encoded).last_hidden_state[0]).detach().numpy()
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [("mean_tokens", lambda it: it.mean(0)), ("cls_token", lambda it: it[0]), ("max_tokens", lambda it: it.amax(0))],
)
def test_an_untrained_model_gives_the_encoders_own_vectors_without_its_folder(folder, tmp_path, pooling, pool):
    copy = with_modules(folder, tmp_path / "copy", pooling)
    starspy.train(LINES, label="#", pretrained=copy, epoch=0, calibrate=False, model=tmp_path / "m")
    shutil.rmtree(copy)
    expected = [reference(folder, text, pool) for text in TEXTS]
    assert np.allclose(starspy.load(tmp_path / "m").embed(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize("freeze", ["encoder", None])
def test_labels_are_learnt_and_only_fine_tuning_changes_the_vectors(folder, freeze):
    rate = {} if freeze else {"lr": 0.003}
    model = starspy.train(LINES * 4, label="#", pretrained=folder, freeze=freeze, epoch=20, thread=1, **rate)
    assert model.labels == ("#food", "#space")
    assert model.test(LINES)["hit@1"] >= 0.9
    vector = model.embed(TEXTS[0])
    assert np.allclose(vector / np.linalg.norm(vector), reference(folder, TEXTS[0]), atol=1e-4) == bool(freeze)


def test_an_update_of_a_frozen_model_stays_frozen_and_gives_no_needless_advice(folder, tmp_path, capsys):
    flags = ["train", "-trainFile", str(write(tmp_path / "t", LINES * 4)), "-model", path := str(tmp_path / "m")]
    app.main([*flags, "-label", "#", "-pretrained", str(folder), "-freeze", "encoder"])
    assert ("-tokenizer" in capsys.readouterr().err, (tmp_path / "m.tsv").exists()) == (False, False)
    before, updated = starspy.load(path).embed(TEXTS), starspy.train(["a sky #sky"] * 9, init_model=path, thread=1)
    assert np.array_equal(updated.embed(TEXTS), before)
    assert updated.predict("a sky", k=1)[0][0] == "#sky"
    tuned = starspy.train(LINES, init_model=path, update=False, epoch=2)
    assert (tuned.settings.lr, np.array_equal(tuned.embed(TEXTS), before)) == (1e-4, False)


def test_a_frozen_encoder_learns_a_projection_for_documents(folder):
    lines = [f"{a} {b}\t{WORDS[(WORDS.index(a) + 3) % 6]}" for a in WORDS[:6] for b in WORDS[6:]] * 8
    keywords = {"file_format": "labelDoc", "pretrained": folder, "freeze": "encoder", "thread": 1, "lr": 0.05}
    before, after = (starspy.train(lines, epoch=epoch, **keywords).test(lines, basedoc=WORDS[:6]) for epoch in (0, 60))
    assert after["mrr"] > before["mrr"] + 0.1


def test_a_tables_text_reaches_the_tokeniser_as_it_is(folder):
    model = starspy.train(TEXTS, labels=["a b", "c", "a b", "c"], pretrained=folder, epoch=0, calibrate=False)
    assert model.labels == ("a b", "c")
    assert np.allclose(model.embed("#moons"), reference(folder, "#moons"), atol=1e-5)


def test_a_text_beyond_the_encoders_length_is_not_cut(folder):
    model = starspy.train(LINES, label="#", pretrained=folder, epoch=0, calibrate=False)
    with pytest.warns(StarspyWarning, match="14 tokens"):
        first, second = model.embed(["the " * 20 + "moon", "the " * 20 + "cake"])
    assert not np.allclose(first, second, atol=1e-3)


def test_an_encoder_that_is_unsafe_or_unknown_is_refused(folder, tmp_path, monkeypatch):
    pickled, coded = shutil.copytree(folder, tmp_path / "pickled"), shutil.copytree(folder, tmp_path / "coded")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    write(coded / "config.json", json.dumps(json.loads((folder / "config.json").read_text()) | {"auto_map": {}}))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name, message in [
        (pickled, "safetensors"),
        (coded, "code of its own"),
        (with_modules(folder, tmp_path / "dense", "mean_tokens", "Dense"), "Dense step"),
        (with_modules(folder, tmp_path / "last", "lasttoken"), "pools by lasttoken"),
        ("nobody/nothing", "is no folder"),
    ]:
        with pytest.raises(ModelError, match=message):
            starspy.train(LINES, label="#", pretrained=name)


@pytest.mark.parametrize("keywords", [{"dim": 8}, {"tokenizer": "words"}, {"encoder": "lstm"}, {"layers": 3}], ids=str)
def test_flags_that_would_change_the_encoder_are_refused(folder, keywords):
    with pytest.raises(SettingError, match=next(iter(keywords))):
        starspy.train(LINES, label="#", pretrained=folder, **keywords)


def test_distilled_rows_are_the_centred_vectors_and_start_a_bag_model(folder, tmp_path):
    text = write(tmp_path / "text", ["the moons #space", "the the ovens #food"] * 20)
    app.main(["distill", str(folder), str(tmp_path / "rows"), "-trainFile", str(text), "-label", "#"])
    rows = starspy.load(tmp_path / "rows")
    assert rows.words[:3] == ("the", "moons", "ovens")
    assert ("cake" in rows.words, rows.labels) == (True, ())
    plain = starspy.train(LINES, label="#", pretrained=folder, epoch=0, calibrate=False).embed(rows.words)
    centred, lengths = plain - plain.mean(axis=0), np.linalg.norm(rows.left, axis=1, keepdims=True)
    assert np.allclose(rows.left / lengths, centred / np.linalg.norm(centred, axis=1, keepdims=True), atol=1e-4)
    assert lengths[0] < lengths[1] < lengths[-1]
    model = starspy.train(text, init_model=tmp_path / "rows", preset="strong")
    assert (model.settings.encoder, model.settings.dim, model.test(text)["hit@1"]) == ("bag", 24, 1)
    app.main(["distill", str(folder), str(tmp_path / "rows"), "-trainFile", str(text), "-dim", "5"])
    assert starspy.load(tmp_path / "rows").left.shape[1] == 5


def test_a_lines_weight_is_kept_from_the_tokeniser(folder):
    splitter = Splitter((folder / "tokenizer.json").read_bytes(), Settings(weight_sep="/"))
    assert splitter.split(b"__weight__/3\n") == b"__weight__/3\n"


def test_an_encoder_given_as_the_initial_model_gets_the_right_flag(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in folder, "owner/encoder":
        with pytest.raises(ModelError, match="needs -pretrained"):
            starspy.train(LINES, label="#", init_model=path)
    with pytest.raises(ModelError, match="cannot read"):
        starspy.train(LINES, label="#", init_model="./missing")
