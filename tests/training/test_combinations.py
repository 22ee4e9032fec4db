"""Random combinations of flags on odd little texts. Under `make sanitize`, any stray memory access fails them."""

import random
from contextlib import suppress

import numpy as np
import pytest

import starspy
from starspy.errors import InputError, ModelError, SettingError

CHOICES = {
    "train_mode": range(6),
    "file_format": ["fastText", "labelDoc"],
    "label": ["__label__", "__label__", ""],
    "use_weight": [True],
    "normalize_weights": [True],
    "normalize_text": [True],
    "min_count": [2, 4],
    "min_count_label": [2],
    "ngrams": [0, 2, 3],
    "bucket": [1, 50],
    "subwords": [5, 60],
    "similarity": ["dot"],
    "share_emb": [False],
    "train_word": [True],
    "subsample": [0.01],
    "ws": [1, 50],
    "dropout_lhs": [0.9],
    "dropout_rhs": [0.9],
    "loss": ["softmax", "softmax", "warp"],
    "step_rule": ["projected"],
    "neg_power": [0, 0.5],
    "batch_negatives": [True],
    "neg_search_limit": [1, 17],
    "max_neg_samples": [0, 1],
    "batch_size": [1, 33],
    "adagrad": [False],
    "preset": ["strong"],
}
CONVOLUTION = {
    "encoder": "conv",
    "conv_filters": 3,
    "conv_width": "1,4",
    "ngrams": 1,
    "subwords": 0,
    "train_word": False,
}


def random_lines(rng):
    def token():
        if rng.random() < 0.3:
            return f"__label__{rng.randrange(6)}" + rng.choice(["", "", ":2"])
        return rng.choice(["bread", "Soup", "oven:0.5", "饺子", f"bre{rng.randrange(999)}", "__weight__:2"])

    def document():
        return " ".join(token() for _ in range(rng.choice([1, 1, 2, 9])))

    return ["\t".join(document() for _ in range(rng.randrange(5))) for _ in range(rng.choice([3, 30, 300]))]


def random_keywords(rng):
    always = ("train_mode", "file_format")
    keywords = {name: rng.choice(values) for name, values in CHOICES.items() if name in always or rng.random() < 0.25}
    keywords |= CONVOLUTION if rng.random() < 0.2 else {}
    return keywords | {"dim": rng.choice([1, 5, 17, 130]), "epoch": rng.choice([1, 2]), "thread": rng.choice([1, 3])}


def try_combination(folder, seed):
    """Returns whether training went through. Only our own errors may stop it."""
    rng = random.Random(seed)
    lines, others, keywords = random_lines(rng), random_lines(rng), random_keywords(rng)
    try:
        model = starspy.train(lines, model=folder / "m", validation_file=rng.choice([None, lines]), **keywords)
    except InputError, SettingError:
        return False
    assert np.isfinite(model.embed(others, rng.choice(["lhs", "rhs"]))).all()
    basedoc = others if model.settings.documents else rng.choice([None, others])
    for call in [
        lambda: model.nearest(others, k=rng.choice([1, 99]), exclude_lhs=True),
        lambda: model.predict(others, basedoc=basedoc, prob=True),
        lambda: model.test(others, basedoc=basedoc, per_label=True, filter_file=[lines], prediction_file=folder / "p"),
        lambda: model.export(folder / "out", rng.choice(["starspace", "vec", "npz"])) if "bucket" in keywords else None,
        lambda: model.quantize(folder / "m", 0.01) if rng.random() < 0.3 else None,
        lambda: starspy.train([*others, "new __label__new"] * 2, init_model=folder / rng.choice(["m", "m", "m.tsv"])),
    ]:
        with suppress(InputError, ModelError, SettingError):
            call()
    return True


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_random_flags_work_or_are_refused(many_cores, tmp_path, first_seed):
    assert sum(try_combination(tmp_path, seed) for seed in range(first_seed, first_seed + 100)) > 30


def test_a_label_document_of_one_piece_is_a_negative_like_any_other():
    lines = [f"bread\tbread{n}" for n in range(50)] + ["soup\tsoup"] * 9
    model = starspy.train(lines, file_format="labelDoc", subwords=1, min_count=5, margin=1)
    assert model.predict("bread", k=1, basedoc=["soup", "bread99"])[0][0] == "bread99"
