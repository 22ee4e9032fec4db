"""Quantized and pruned models answer as their originals do."""

import numpy as np
import pytest

import starspy
from tests.helpers import Topics, refusal, run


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
