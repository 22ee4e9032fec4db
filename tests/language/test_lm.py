"""Language models, against cases worked by hand and a plain implementation of Kneser-Ney."""

import json
import math
import random
from collections import Counter
from functools import cache

import numpy as np
import pytest

import starspy
from starspy.errors import InputError, ModelError, SettingError
from starspy.formats import container
from starspy.formats.mapping import open_container
from starspy.language import lm
from starspy.language.lm import counting, workspace
from starspy.language.lm.scoring import next_logs
from starspy.text.names import Names
from tests.helpers import refusal, run, write

TINY = ["a b", "a c", "a b"]
SMOOTHINGS = [
    {},
    {"smoothing": "none"},
    {"smoothing": "add", "add_k": 0.1},
    {"smoothing": "interpolated", "validation_file": ["w1 w2 new", "w0"]},
]
ARPA = """A comment.
\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99 <s> -0.5
-1 </s>
-0.25\ta\t-0.125
-2 b

\\2-grams:
-0.1 <s> a
-0.2  a b

\\end\\
"""


def zipf_text(lines, seed=0, words=300):
    draw, weights = random.Random(seed), [1 / rank for rank in range(1, words + 1)]
    return [
        " ".join(f"w{it}" for it in draw.choices(range(words), weights, k=draw.randint(1, 9))) for _ in range(lines)
    ]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    text = write(tmp_path_factory.mktemp("lm") / "text", zipf_text(2000))
    run("lm", "train", "-trainFile", text, "-model", path := text.with_name("m"))
    return path


def plain_kneser_ney(lines, order):
    """Return the probability of an n-gram's last word, by Chen and Goodman's formulas."""
    sentences = [("<s>", *line.split(), "</s>") for line in lines]
    raw = Counter(it[at : at + n] for it in sentences for n in range(1, order + 1) for at in range(len(it) - n + 1))
    counts = Counter(gram[1:] for gram in raw if len(gram) > 1)
    counts.update({gram: count for gram, count in raw.items() if len(gram) == order or gram[0] == "<s>"})
    del counts["<s>",]
    discounts, totals, spare = {}, Counter(), Counter()
    for n in range(1, order + 1):
        having = Counter(count for gram, count in counts.items() if len(gram) == n)
        scale = having[1] / (having[1] + 2 * having[2])
        discounts[n] = [0, *(k - (k + 1) * scale * having[k + 1] / having[k] for k in (1, 2, 3))]
        assert min(discounts[n][1:]) > 0
    for gram, count in counts.items():
        totals[gram[:-1]] += count
        spare[gram[:-1]] += discounts[len(gram)][min(count, 3)]
    words = sum(len(gram) == 1 for gram in counts) + 1

    @cache
    def chance(gram):
        if not gram or not totals[gram[:-1]]:
            return chance(gram[1:]) if gram else 1 / words
        own = counts[gram] - discounts[len(gram)][min(counts[gram], 3)]
        return (own + spare[gram[:-1]] * chance(gram[1:])) / totals[gram[:-1]]

    return chance


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_kneser_ney_follows_the_formulas(order):
    lines, unseen = zipf_text(6000, words=9000), zipf_text(100, 1, words=9000)
    chance, expected = plain_kneser_ney(lines, order), []
    for words in (("<s>", *line.split(), "</s>") for line in unseen):
        expected.append(sum(math.log10(chance(words[: end + 1][-order:])) for end in range(1, len(words))))
    assert [it.log10 for it in lm.train(lines, order=order).score(unseen)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("keywords", "sentence", "chance"),
    [
        ({"smoothing": "none"}, "a b", 1 * 2 / 3 * 1),
        ({"smoothing": "none"}, "b", 0),
        # There are five words with the end and the unknown one.
        ({"smoothing": "add"}, "a b", 4 / 8 * 3 / 8 * 3 / 7),
        ({"smoothing": "add", "add_k": 0.5}, "z", 0.5 / 5.5 * 1 / 5),
        ({"smoothing": "add", "order": 3}, "a a", 4 / 8 * 1 / 8 * 1 / 5),
        ({"smoothing": "add", "order": 1}, "c", 2 / 14 * 4 / 14),
        ({"smoothing": "interpolated", "weights": [0.75, 0.25]}, "b", (0.25 * 2 / 9) * (0.75 + 0.25 * 3 / 9)),
        ({"smoothing": "interpolated", "weights": "0.5,0.3,0.2"}, "z", 0.2 / 5 * (0.3 * 3 / 9 + 0.2 / 5) / 0.5),
        # So tiny a text gets the discounts 0.5, 1 and 1.5. Then the unigram a has 0.2, and the end has 0.3.
        ({}, "a", (1.5 + 1.5 * 0.2) / 3 * (1.5 * 0.3 / 3)),
    ],
    ids=str,
)
def test_small_cases_are_as_by_hand(keywords, sentence, chance):
    assert 10 ** lm.train(TINY, **{"order": 2} | keywords).score(sentence).log10 == pytest.approx(chance, rel=1e-5)


@pytest.mark.parametrize("keywords", SMOOTHINGS, ids=str)
@pytest.mark.parametrize(("lines", "order"), [(1, 5), (3, 1), (300, 2), (300, 4)])
def test_each_distribution_sums_to_one(keywords, lines, order):
    model = lm.train(text := zipf_text(lines), order=order, **keywords)._model
    for line in [*text[:5], "w0 <unk> w0 w0 w0"]:
        ids = model.vocabulary.find(Names.of(f"<s> {line}".encode().split()), b"\n")
        ids[ids < 0] = model.marks.unknown
        for end in range(1, len(ids) + 1):
            assert np.sum(10.0 ** next_logs(model, ids[:end][-order:])) == pytest.approx(1, abs=1e-4)


def test_fitted_weights_beat_their_neighbours():
    lines, held_out = zipf_text(1000, words=900) * 2, [*zipf_text(150, words=900), "", *zipf_text(150, 1, words=900)]
    fitted = lm.train(lines, smoothing="interpolated", validation_file=held_out)
    weights, best = np.array(fitted._model.history["weights"]), fitted.test(held_out)["perplexity"]

    def perplexity(weights):
        return lm.train(lines, smoothing="interpolated", weights=weights.tolist()).test(held_out)["perplexity"]

    assert perplexity(weights) == pytest.approx(best, rel=1e-4)
    for changed in np.vstack([weights * (1 + step * np.eye(4)) for step in (-0.3, 0.3)]):
        assert perplexity(changed / changed.sum()) > best


def test_the_figures_of_a_test_are_those_of_its_lines():
    model = lm.train(TINY, order=2, smoothing="add")
    known, unknown = 4 / 8 * 3 / 8 * 3 / 7 * 1 / 5, 1 / 8
    assert model.test(["a b", " ", "z"]) == pytest.approx(
        {"perplexity": (known * unknown) ** (-1 / 5), "perplexity_known": known ** (-1 / 4)}
        | {"sentences": 2, "tokens": 5, "unknown": 1},
        abs=1e-3,
    )


def test_rare_words_and_written_marks_are_understood():
    expected = lm.train(["#a <unk>", "#a\t<unk>"]).score(["#a x", "#a"])
    assert lm.train(["<s> #a b </s>", "", "#a c"], min_count=2).score(["#a b", "<s> #a </s>"]) == expected
    assert [it.unknown for it in expected] == [1, 0]


def test_the_model_does_not_depend_on_threads_memory_or_a_poor_estimate(tmp_path, monkeypatch):
    lines, files = zipf_text(20_000, words=2000), []
    model = lm.train(lines, model=tmp_path / "one", thread=1)
    monkeypatch.setattr(workspace, "usable_memory", lambda: 900_000)
    monkeypatch.setattr(
        workspace, "TempFile", lambda folder, kind=workspace.TempFile: files.append(folder) or kind(folder)
    )
    lm.train(lines, model=tmp_path / "spilt", thread=2)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "spilt").read_bytes()
    assert set(files) == {str(tmp_path)}
    monkeypatch.setattr(counting, "_distinct", lambda *_: 10_000)
    assert np.allclose(lm.train(lines).score(lines[:50]), model.score(lines[:50]))


def test_the_next_words_are_the_likeliest():
    model = lm.train(TINY, order=3, smoothing="none")
    assert model.next("a") == [("b", pytest.approx(2 / 3)), ("c", pytest.approx(1 / 3))]
    assert model.next(["", "a c"], k=1) == [[("a", 1)], [("</s>", 1)]]


@pytest.mark.parametrize("keywords", [*SMOOTHINGS, {"order": 1}, {"order": 5}], ids=str)
def test_a_model_comes_back_from_arpa(keywords, tmp_path):
    model, lines = lm.train([*zipf_text(300), "\\end\\ \u00e9"], **keywords), [*zipf_text(9), *zipf_text(9, 1)]
    model.export(tmp_path / "m.arpa")
    assert np.allclose(lm.load(tmp_path / "m.arpa").score(lines), model.score(lines), rtol=1e-4)


def test_another_programs_arpa_is_read(tmp_path):
    path = write(tmp_path / "m.arpa", ARPA.replace("\n", "\r\n").encode())
    run("lm", "export", path, tmp_path / "m", "-arpa", "false", "-tokenizer", "words")
    expected = [-0.1 - 0.2 - 1, -0.1 - (0.125 + 0.25) - (0.125 + 1), -0.5 - 100 - 1]
    assert [it.log10 for it in lm.load(path).score(["a b", "a a", "A"])] == pytest.approx(expected)
    assert lm.load(tmp_path / "m").score("A b").log10 == pytest.approx(expected[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "cut off"),
        ("-0.2  a b", "", "announces 2"),
        ("-0.2  a b", "x a b", "'x a b' is no line of a 2-gram"),
        ("-0.2  a b", "inf a b", "'inf a b' is no line"),
        ("-0.2  a b", "-0.2 a b nan", "'-0.2 a b nan' is no line"),
        ("-0.2  a b", "-0.2 a", "'-0.2 a' is no line"),
        ("-0.2  a b", "-0.2 a z", "'z'"),
        ("-1 </s>", "-1 c", "lacks </s>"),
        ("\\data\\", "", "neither"),
    ],
)
def test_faulty_arpa_is_explained(tmp_path, old, new, message):
    with pytest.raises(ModelError, match=message):
        lm.load(write(tmp_path / "m", ARPA.replace(old, new).encode()))


def test_the_commands_write_a_record_for_each_line(saved, tmp_path):
    lines, model = ["w0  w1", "", "w299 new w298 w297", "w0"], lm.load(saved)
    text, scores = "\r\n".join(lines), model.score(lines)
    printed = [line.split("\t") for line in run("lm", "score", saved, input="\ufeff" + text).stdout.splitlines()]
    assert np.allclose(np.array(printed, float), scores, atol=0.01, rtol=1e-5)
    records = map(json.loads, run("lm", "score", saved, "-json", 1, input=text).stdout.splitlines())
    assert list(records) == [pytest.approx(it._asdict(), abs=1e-4) for it in scores]
    path = write(tmp_path / "t", text.encode())
    run("lm", "score", saved, path, "-maxPerplexity", scores[2].perplexity - 1, "-output", tmp_path / "kept")
    assert (tmp_path / "kept").read_bytes() == b"w0  w1\r\n\r\nw0\n"
    assert run("lm", "next", saved, path, "-K", 2).stdout.split("\n")[3].split("\t")[::2] == ["w0", "</s>"]
    assert json.loads(run("lm", "test", "-model", saved, "-testFile", path, "-json", 1).stdout) == model.test(lines)
    assert json.loads(run("info", saved, "-json", 1, "-verify", 1).stdout)["sentences"] == 2000


def test_an_impossible_line_is_null_in_json(tmp_path):
    lm.train(TINY, smoothing="none", model=tmp_path / "m")
    assert run("lm", "score", tmp_path / "m", input="b").stdout == "-inf\tinf\t0\n"
    record = json.loads(run("lm", "score", tmp_path / "m", "-json", 1, input="b").stdout)
    assert record == {"log10": None, "perplexity": None, "unknown": 0}


def test_a_table_is_raw_text_and_keeps_its_ids(tmp_path):
    table = write(tmp_path / "t.csv", ["id,text", '007,"Hello, #world"', "8,"])
    run("lm", "train", "-trainFile", table, "-textColumn", "text", "-model", tmp_path / "m")
    expected = lm.train(["hello , # world"], tokenizer="words").score(["hello, # world", ""])
    records = run("lm", "score", tmp_path / "m", table, "-textColumn", "text", "-idColumn", "id", "-json", 1).stdout
    assert [(it["id"], it["log10"]) for it in map(json.loads, records.splitlines())] == [
        (id, round(it.log10, 4)) for id, it in zip(["007", "8"], expected, strict=True)
    ]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"add_k": 2}, "without -smoothing add"),
        ({"validation_file": TINY}, "without -smoothing interpolated"),
        ({"smoothing": "interpolated"}, "either -weights"),
        ({"smoothing": "interpolated", "weights": "0.5,0.5"}, "3 numbers"),
        ({"smoothing": "interpolated", "weights": "0.5,0.5,0.5"}, "sum to 1"),
        ({"dim": 3}, "no use for dim"),
    ],
    ids=str,
)
def test_flags_that_cannot_apply_are_refused(keywords, message):
    with pytest.raises(SettingError, match=message):
        lm.train(TINY, **keywords)


def test_wrong_files_are_named(saved, model, tmp_path):
    with pytest.raises(InputError, match="no words"):
        lm.train(["", " "])
    with pytest.raises(ModelError, match="starspy lm score"):
        starspy.load(saved)
    assert "starspy predict" in refusal("lm", "score", model, input="")
    assert "-tokenizer whitespace" in refusal("lm", "score", saved, "-tokenizer", "words", input="", status=2)


def test_a_table_of_noise_cannot_crash_a_query(saved, tmp_path):
    contents, noise = open_container(str(saved), "lm"), np.random.default_rng(0)
    arrays = {f"ngrams.{n}": noise.integers(-9, 9, contents.arrays[f"ngrams.{n}"].shape, np.int32) | 1 for n in (2, 3)}
    path = write(tmp_path / "m", b"".join(container.serialise("lm", contents.metadata, {**contents.arrays, **arrays})))
    assert len(lm.load(path).score(zipf_text(9))) == 9


def test_a_filter_warns_if_unknown_words_are_likely(tmp_path):
    for least in 1, 2:
        lm.train(["a b c"] * 2 + ["a x", "b y", "c z"], min_count=least, model=tmp_path / "m")
        assert ("junk" in run("lm", "score", tmp_path / "m", "-maxPerplexity", 9, input="x\n").stderr) == (least == 2)
