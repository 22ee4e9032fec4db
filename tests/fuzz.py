"""fuzz.py text|flags|models|language SECONDS [SEED]: random text, random flags, or damaged models and other files.

Not part of the suite; docs/reliability.md says how to run it under the sanitizers.
"""

import random
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import starspy
from starspy.formats import container
from starspy.language import coref, grammar, lm
from tests.formats.test_formats import LINES, damaged, use_model
from tests.helpers import FIXTURES, ROOT, Topics, write
from tests.text.test_tokens import check_tokeniser, random_text
from tests.training.test_combinations import try_combination


def fuzz_text(folder, seed):
    rng = random.Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("starspy.text.sources.BLOCK_SIZE", rng.choice([5, 61, 1 << 19]))
        check_tokeniser(random_text(seed), seed, folder / "text")
        text = damaged(random_text(seed).replace(b":0.5", rng.choice([b" __weight__:2 ", b":1e-9999", b":.e"])), rng)
        path = write(folder / "text", text.replace(b"\0", b"") if rng.random() < 0.9 else text)
        choices = {"train_mode": range(6), "file_format": ["fastText", "labelDoc"], "ngrams": [1, 3], "dim": [1, 17]}
        choices |= {"use_weight": [0, 1], "train_word": [0, 1], "loss": ["hinge", "softmax"], "dropout_rhs": [0, 0.9]}
        choices |= {"subwords": [0, 0, 20], "min_count": [1, 2], "sparse": [0, 1], "neg_label": [None, None, "a"]}
        keywords = {name: rng.choice(values) for name, values in choices.items()}
        with suppress(starspy.StarspyError):
            model = starspy.train(path, epoch=1, **keywords)
            model.test(path, basedoc=path, exclude_lhs=True, per_label=True, prediction_file=folder / "found")


def whole_models(folder):
    kinds = [{"ngrams": 2, "bucket": 50}, {"encoder": "conv", "conv_filters": 2}, {"subwords": 9, "share_emb": False}]
    jobs = [(LINES, keywords) for keywords in [*kinds, {"sparse": True}]]
    jobs.append((Topics().baskets(60), {"sparse": True, "train_mode": 1}))
    jobs.append((Topics().passages(60), {"sparse": True, "train_mode": 2, "file_format": "labelDoc"}))
    jobs.append(([f"w1_{n}\tsoup\tw1_{n // 2}" for n in range(30)], {"file_format": "triples"}))
    for number, (lines, keywords) in enumerate(jobs):
        model = starspy.train(lines, dim=2, model=folder / f"whole{number}", **keywords)
        model.quantize(folder / f"whole{number}.small")
        model.export(folder / f"whole{number}.vec")
    paths = [*folder.glob("whole*"), *FIXTURES.glob("*.model"), *FIXTURES.with_name("version1").glob("*.model")]
    return [path.read_bytes() for path in sorted(paths)]


def forged(data, rng):
    """Damage that the header's checksum does not give away."""
    kind, metadata, arrays, *_ = container.parse(data, "")
    arrays, name = dict(arrays), rng.choice(sorted(arrays))
    number = rng.choice([-1, 0, 1, 3, 17, 2**31 - 1, -(2**31)])
    if rng.random() < 0.3 and "settings" in metadata:
        metadata["settings"][rng.choice(sorted(metadata["settings"]))] = rng.choice([number, number, "7", None, True])
    elif rng.random() < 0.3:
        arrays[name] = arrays[name][: rng.randrange(len(arrays[name]) + 1)]
    elif rng.random() < 0.1:
        metadata["words"] = number
    else:
        arrays[name] = arrays[name].copy()
        arrays[name][rng.choice([slice(None), rng.randrange(len(arrays[name]))])] = np.int64(number).astype(
            arrays[name].dtype
        )
    return b"".join(container.serialise(kind, metadata, arrays))


def fuzz_models(folder, seed, models):
    rng = random.Random(seed)
    data = rng.choice(models)
    data = forged(data, rng) if container.looks_like(data) and rng.random() < 0.6 else damaged(data, rng)
    (folder / "bad").unlink(missing_ok=True)
    if not use_model(write(folder / "bad", data[: rng.randrange(len(data))] if rng.random() < 0.1 else data)):
        with suppress(starspy.StarspyError):
            model = starspy.load(folder / "bad")
            model.predict(["__label__1_1 __label__2_2", "w1_1 soup ?"], explain=True, basedoc=model.labels or LINES)
        with suppress(starspy.StarspyError):
            model = starspy.load(folder / "bad")
            model.embed("w1_1 soup ? __label__1")
            model.predict("w1_1 w2_2 soup ?", prob=True)
        with suppress(starspy.StarspyError):
            starspy.train(LINES[-3:], init_model=folder / "bad", epoch=1)


def language_files(folder):
    """Each kind of file of starspy.language, with a call that reads it."""
    data, text = ROOT / "data", "The ducks saw a heron. They followed the heron."
    words, english = lm.train(LINES, model=folder / "lm"), grammar.train(data / "birds.trees", model=folder / "english")
    links = coref.train(data / "birds.conll", model=folder / "links")
    words.export(folder / "arpa")
    calls = {
        folder / "lm": lambda path: (lm.load(path).score(LINES), lm.load(path).next(LINES[:2])),
        folder / "arpa": lambda path: (lm.load(path).score(LINES), lm.load(path).next(LINES[:2])),
        folder / "english": lambda path: grammar.load(path).parse(["We saw a heron.", "owl"], inside=True),
        folder / "links": lambda path: coref.load(path).resolve(text, english),
        data / "birds.grammar": lambda path: grammar.load(path).parse("we saw a heron with a fish", inside=True),
        data / "birds.trees": lambda path: links.resolve(text, grammar.train(path)),
        data / "birds.conll": lambda path: (links.resolve_conll(path), coref.train(path, epoch=1).test(path, english)),
        data / "documents.txt": lambda path: links.resolve(path.read_text(errors="replace"), english),
    }
    return [(path.read_bytes(), call) for path, call in calls.items()]


def fuzz_language(folder, seed, files):
    rng = random.Random(seed)
    data, call = rng.choice(files)
    data = forged(data, rng) if container.looks_like(data) and rng.random() < 0.8 else damaged(data, rng)
    (folder / "bad").unlink(missing_ok=True)
    with suppress(starspy.StarspyError):
        call(write(folder / "bad", data))


def main(target, seconds, first):
    warnings.simplefilter("ignore", starspy.StarspyWarning)
    with tempfile.TemporaryDirectory() as name:
        folder, end = Path(name), time.monotonic() + seconds
        targets = {
            "text": fuzz_text,
            "flags": try_combination,
            "models": partial(fuzz_models, models=whole_models(folder)),
            "language": partial(fuzz_language, files=language_files(folder)),
        }
        seed = first
        while time.monotonic() < end:
            seed += 1
            try:
                targets[target](folder, seed)
            except Exception:
                print(f"seed {seed} failed")
                raise
    print(f"{seed - first:,} inputs tried with {starspy.__file__}")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else time.time_ns())
