"""-device cuda gives what the CPU does. These tests are skipped on a machine without a GPU."""

import numpy as np
import pytest
import torch

import starspy
from starspy import seq2seq
from starspy.config.schema import split
from starspy.training import job
from tests.helpers import Topics
from tests.neural.test_encoders import KINDS, SMALL, InterruptsAfterAnEpoch
from tests.neural.test_pretrained import LINES, TEXTS
from tests.seq2seq import test_seq2seq as pairs

pytestmark = [pytest.mark.unsanitized, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


def assert_alike_on_both_devices(path, texts):
    on_cpu, before = starspy.load(path).embed(texts), torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    assert np.allclose(starspy.load(path, device="cuda").embed(texts), on_cpu, atol=2e-3)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > before


@pytest.mark.parametrize("kind", KINDS)
def test_an_encoder_learns_on_a_gpu(kind, tagged, tmp_path):
    keywords, lines = SMALL | {"encoder": kind, "calibrate": True}, Topics(1).tagged(40)
    assert starspy.train(tagged, device="cuda", model=tmp_path / "m", **keywords).test(lines)["hit@1"] > 0.9
    assert_alike_on_both_devices(tmp_path / "m", lines)


@pytest.mark.parametrize("more", [{"freeze": "encoder"}, {"lr": 0.003}], ids=str)
def test_a_pretrained_encoder_learns_on_a_gpu(folder, tmp_path, more):
    keywords = {"label": "#", "pretrained": folder, "epoch": 20, "device": "cuda", "model": tmp_path / "m"}
    assert starspy.train(LINES * 4, **keywords | more).test(LINES)["hit@1"] >= 0.9
    assert_alike_on_both_devices(tmp_path / "m", TEXTS)


def test_a_run_resumes_on_a_gpu(tagged, tmp_path):
    keywords = SMALL | {"validation_file": Topics(1).tagged(40), "model": tmp_path / "m", "device": "cuda"}
    whole = starspy.train(tagged, **keywords)
    with pytest.raises(KeyboardInterrupt):
        job.train(tagged, *split(keywords), InterruptsAfterAnEpoch())
    resumed = starspy.train(tagged, resume=True, **keywords)
    assert np.allclose(resumed.embed("w1_1 w1_2"), whole.embed("w1_1 w1_2"), atol=0.01)


@pytest.mark.parametrize("architecture", ["lstm", "transformer"])
def test_a_translator_learns_and_searches_on_a_gpu(architecture, tmp_path):
    keywords, unseen = pairs.SMALL | {"architecture": architecture, "epoch": 6}, pairs.greetings(100, 1)
    model = seq2seq.train(pairs.greetings(500, 0), copy=True, device="cuda", model=tmp_path / "m", **keywords)
    assert model.test(unseen)["exact"] >= 0.95
    assert model.generate(unseen) == seq2seq.load(tmp_path / "m").generate(unseen)
