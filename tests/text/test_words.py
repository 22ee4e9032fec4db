"""-tokenizer words."""

import random
import sys

import numpy as np
import pytest

import starspy
from starspy.config.schema import Settings
from starspy.errors import InputError, SettingError
from starspy.text.names import decode, encode
from starspy.text.tokeniser import clean, spaced
from tests.helpers import refusal, run, write


def tokens(text, **settings):
    settings = Settings(tokenizer="words", **settings)
    return decode(clean(bytes(spaced(encode(text + "\n"), settings)), settings)).split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("WHERE IS MY CARD?", "where is my card ?"),
        ("(wait... what?!)", "( wait . . . what ? ! )"),
        ("wait\u2026 don\u2019t \u201cgo\u201d", 'wait . . . don \' t " go "'),
        (
            "Stra\u00dfe STRASSE \u0130stanbul \u039f\u0394\u039f\u03a3",
            "strasse strasse istanbul \u03bf\u03b4\u03bf\u03c3",
        ),
        ("Cafe\u0301 CAF\u00c9 \ufb01ne co\u00adoperate", "caf\u00e9 caf\u00e9 fine cooperate"),
        ("\uff21\uff22\uff23\uff11\uff12\uff01 \uff76\uff9e\uff77", "abc12 ! \u30ac \u30ad"),
        ("snake_case _emphasis_ a__b e-mail $5", "snake_case _ emphasis _ a _ _ b e - mail $ 5"),
        ("我爱iPhone15手机。ひらがな", "我 爱 iphone15 手 机 。 ひ ら が な"),
        ("ดีมาก", "ดี ม า ก"),
        ("한국어 단어, हिन्दी भाषा", "한국어 단어 , हिन्दी भाषा"),
        ("good👍🏽👍 ❤\ufe0f❤ 🇩🇪🇫🇷 Brand™", "good 👍🏽 👍 ❤ ❤ 🇩🇪 🇫🇷 brand ™"),
        ("a👩\u200d👩\u200d👧b", "a 👩\u200d👩\u200d👧 b"),
        ("one\u00a0two\u200bthree\u3000four\x07five", "one two three four five"),
        ("Caf\udce9! \udcff", "caf\udce9 ! \udcff"),
        ("\ufeff__label__Food-Safety/É Is it?", "__label__Food-Safety/É is it ?"),
        ("(__label__x) __LABEL__y", "( _ _ label _ _ x ) _ _ label _ _ y"),
        ("__weight__:0.5 A.", "__weight__:0.5 a ."),
    ],
)
def test_raw_text_is_folded_and_split(text, expected):
    assert tokens(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#Baking, (#baking) \uff03BAKING", "#baking , ( #baking ) #baking"),
        ("今天#周末#去玩#假期#", "今 天 #周末 去 玩 #假期"),
        ("#TFBoys#今天 #周末##假期#", "#tfboys 今 天 #周末 #假期"),
        ("#one#two #food-safety #end-", "#one #two #food-safety #end -"),
        ("C# and page#top # ## #!", "c and page top !"),
    ],
)
def test_hashtags_are_found_in_running_text(text, expected):
    assert tokens(text, label="#") == expected.split()


def test_a_prefix_of_letters_keeps_its_labels_as_written():
    assert tokens("Lovely L:New-York, Love", label="L:") == ["lovely", "L:New-York,", "love"]


def test_any_characters_keep_their_lines_and_tabs():
    codes = [code for code in range(1, sys.maxunicode + 1, 7) if not 0xD800 <= code < 0xE000] + list(range(1, 0x3400))
    random.Random(0).shuffle(codes)
    text = "".join(map(chr, codes)).encode() + random.Random(0).randbytes(20_000) + b"\n"
    for label in ("#", "__label__"):
        result = bytes(spaced(text, Settings(tokenizer="words", label=label)))
        assert [byte for byte in result if byte in b"\0\t\r\n"] == [byte for byte in text if byte in b"\0\t\r\n"]


def test_the_model_keeps_its_tokeniser(tmp_path):
    lines = ["Where is my card? #Card", "Send money, please! #transfer"] * 50
    starspy.train(lines, label="#", tokenizer="words", model=tmp_path / "m", dim=8)
    model = starspy.load(tmp_path / "m")
    assert model.labels == ("#card", "#transfer")
    assert np.array_equal(model.embed("WHERE IS MY CARD?"), model.embed("where is my card ?"))
    assert run("predict", tmp_path / "m", "-K", 1, input="CARD\n").stdout.startswith("#card\t")
    assert "contradicts" in refusal("predict", tmp_path / "m", "-tokenizer", "whitespace", status=2)
    assert "-tokenizer words" in refusal("export", tmp_path / "m", tmp_path / "x", "-format", "starspace")


def test_a_zero_byte_is_still_refused_with_its_line():
    with pytest.raises(InputError, match="line 2: has a zero byte"):
        starspy.train(["A, b __label__x", "c\0d __label__y"], tokenizer="words")


@pytest.mark.parametrize("keywords", [{"use_weight": True}, {"label": ""}])
def test_tokens_that_are_no_words_are_not_cut_up(keywords):
    with pytest.raises(SettingError, match="raw text"):
        starspy.train(["a b"], tokenizer="words", **keywords)


@pytest.mark.parametrize(
    ("line", "flags", "noted"),
    [("Where is my card?", [], True), ("where is my card ?", [], False), ("My card?", ["-tokenizer", "words"], False)],
)
def test_raw_text_in_a_line_file_gets_a_note(tmp_path, line, flags, noted):
    path = write(tmp_path / "a.txt", [f"{line} __label__{number % 2}" for number in range(20)])
    log = run("train", "-trainFile", path, "-model", tmp_path / "m", *flags).stderr
    assert ("'card?' is not 'card'; -tokenizer words" in log) == noted
