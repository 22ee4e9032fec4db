"""Quantized and pruned models answer as their originals do."""

import warnings

import numpy as np
import pytest

import starspy
from starspy.formats import container
from tests.helpers import Topics, peak_megabytes, refusal, run


@pytest.mark.parametrize("keywords", [{}, {"ngrams": 2, "share_emb": False}, {"encoder": "conv", "conv_filters": 8}])
def test_a_quantized_model_answers_as_its_original(tmp_path, keywords):
    lines = Topics().tagged(300)
    model = starspy.train(lines, model=tmp_path / "m", margin=0.5, thread=1, **keywords)
    run("quantize", tmp_path / "m", tmp_path / "q")
    assert np.allclose(starspy.load(tmp_path / "q").embed(lines), model.embed(lines), atol=0.02)
    assert (tmp_path / "q").stat().st_size < 0.7 * (tmp_path / "m").stat().st_size


def test_pruning_fits_the_size_and_keeps_what_matters(tmp_path):
    lines = [f"rare{n} {line}" for n, line in enumerate(Topics().tagged(2000))]
    starspy.train(lines, model=tmp_path / "m", preset="strong", ngrams=2, thread=1)
    run("quantize", tmp_path / "m", tmp_path / "q", "-maxSize", 0.03)
    assert 25_000 < (tmp_path / "q").stat().st_size <= 30_000
    assert starspy.load(tmp_path / "q").test(Topics(1).tagged(200))["hit@1"] > 0.95
    assert "raise -maxSize" in refusal("quantize", tmp_path / "m", tmp_path / "q", "-maxSize", 0.001)


@pytest.mark.unsanitized
def test_a_large_quantized_model_answers_without_being_unpacked(tmp_path):
    """As floats, its 300,000 rows would take 307 MB."""
    lines = [" ".join(f"w{30 * n + i}" for i in range(30)) + f" __label__{n % 3}" for n in range(10_000)]
    starspy.train(lines, dim=256, epoch=1, thread=1).quantize(tmp_path / "q")
    (tmp_path / "query").write_text("w7 w8\n")
    assert run("predict", tmp_path / "q", tmp_path / "query", "-K", 1).stdout.startswith("__label__0")
    assert run("nearest", tmp_path / "q", tmp_path / "query", "-K", 2).stdout.count("w") == 2
    assert peak_megabytes("predict", tmp_path / "q", tmp_path / "query") < 100
    assert peak_megabytes("nearest", tmp_path / "q", tmp_path / "query") < 200


@pytest.mark.parametrize("keywords", [{"dim": 37}, {"share_emb": False, "sparse": True}, {"subwords": 60}])
def test_a_quantized_model_answers_exactly_as_its_unpacked_copy(tmp_path, kernel, keywords):
    lines = Topics().tagged(300)
    starspy.train(lines, **keywords).quantize(tmp_path / "q")
    (packed := starspy.load(tmp_path / "q")).save(tmp_path / "plain")
    plain = starspy.load(tmp_path / "plain")
    assert np.array_equal(packed.embed(lines * 20), plain.embed(lines * 20))
    assert packed.predict(lines, explain=True, prob=True) == plain.predict(lines, explain=True, prob=True)
    assert packed.nearest(lines) == plain.nearest(lines)
    for format in "tsv", "starspace" if "subwords" not in keywords else "vec":
        for name, model in ("a", packed), ("b", plain):
            with warnings.catch_warnings(action="ignore"):
                model.export(tmp_path / name, format)
        assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("scale", [np.nan, np.inf, -1e37])
def test_a_damaged_scale_is_refused(model, tmp_path, scale):
    starspy.load(model).quantize(tmp_path / "q")
    contents = container.parse((tmp_path / "q").read_bytes(), "q")
    scales = contents.arrays["left_scales"].copy()
    scales[3] = scale
    pieces = container.serialise("embeddings", contents.metadata, {**contents.arrays, "left_scales": scales})
    (tmp_path / "bad").write_bytes(b"".join(pieces))
    assert "its scales are not finite" in refusal("predict", tmp_path / "bad", input="w1_1\n")
