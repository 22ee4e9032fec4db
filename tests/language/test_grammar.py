"""Grammars: typed and learnt ones, against NLTK and against sums worked by hand."""

import json
import math
import random

import nltk
import numpy as np
import pytest

import starspy
from starspy.errors import InputError, ModelError, StarspyWarning
from starspy.formats import container
from starspy.formats.mapping import open_container
from starspy.language import grammar
from starspy.language.grammar.files import open_grammar
from starspy.language.trees import read_trees
from starspy.text.sources import Input
from tests.helpers import ROOT, refusal, run, write

TYPED, TREES = ROOT / "data" / "birds.grammar", ROOT / "data" / "birds.trees"


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    run("grammar", "train", "-trainFile", TREES, "-model", path := tmp_path_factory.mktemp("grammar") / "m")
    return path


def random_grammar(draw):
    """Its rules are of any length, and mix words with symbols. Unary ones lead only downwards, as NLTK needs."""
    names, lines = ["S", "A", "B", "C"], []
    for at, name in enumerate(names):
        sides = {f"'{draw.choice('xy')}'", *draw.sample(names[at + 1 :], min(len(names) - at - 1, 1))}
        sides |= {" ".join(draw.choices([*names, "'x'", "'y'"], k=size)) for size in (2, 2, 3, 4)}
        weights = [draw.randint(1, 99) for _ in sides]
        lines += [
            f"{name} -> {side} [{it / sum(weights):.9f}]" for side, it in zip(sorted(sides), weights, strict=True)
        ]
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(6))
def test_probabilities_are_those_of_nltk(seed):
    draw = random.Random(seed)
    text, parsed = random_grammar(draw), 0
    ours, theirs = grammar.from_text(text), nltk.PCFG.fromstring(text)
    chances = {(rule.lhs(), rule.rhs()): rule.prob() for rule in theirs.productions()}

    def chance(tree):
        return math.prod(chances[rule.lhs(), rule.rhs()] for rule in tree.productions())

    for size in (1, 2, 3, 4, 4, 5, 11):
        words = draw.choices("xy", k=size)
        best, parse = next(nltk.ViterbiParser(theirs).parse(words), None), ours.parse(" ".join(words), inside=True)
        assert (best is None) == (parse is None)
        if parse:
            parsed += 1
            assert parse.tree.words == words
            assert parse.log10 == pytest.approx(math.log10(best.prob()), abs=1e-5)
            assert parse.log10 == pytest.approx(math.log10(chance(nltk.Tree.fromstring(str(parse.tree)))), abs=1e-5)
        if parse and size < 6:
            total = sum(map(chance, nltk.ChartParser(theirs).parse(words)))
            assert parse.inside == pytest.approx(math.log10(total), abs=1e-5)
    assert parsed


def test_a_cycle_of_unary_rules_counts_in_the_sentences_probability():
    parse = grammar.from_text("S -> A [0.5] | 'a' [0.5]\nA -> S [0.8] | 'b' [0.2]").parse("b", inside=True)
    assert (str(parse.tree), 10**parse.log10) == ("(S (A b))", pytest.approx(0.1))
    assert 10**parse.inside == pytest.approx(0.1 / (1 - 0.4))


def test_a_long_unlikely_sentence_does_not_underflow():
    parser = grammar.from_text("S -> S S [0.001] | 'a' [0.00001] | 'b' [0.99899]")
    parse, trees = parser.parse("a " * 140, inside=True), math.comb(2 * 139, 139) // 140
    assert parse.log10 == pytest.approx(-3 * 139 - 5 * 140, abs=1e-3)
    assert parse.inside == pytest.approx(parse.log10 + math.log10(trees), abs=1e-3)


def test_a_grammar_is_read_as_people_type_it():
    typed = "\ufeff# x\r\n%start S\r\nN-P->\u2018New York\u2019|'#' # note\r\n\r\nS \u2192 N-P \\\r\n \"it's\"\r\n| N-P"
    parse = grammar.from_text(typed).parse("New York it's")
    assert (str(parse.tree), 10**parse.log10) == ("(S (N-P New York) it's)", pytest.approx(0.25))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> A [1]\nA -> 'a' [0.5] | 'b' [0.3]", "line 2: .* rules of A sum to 0.8"),
        ("S -> 'a' [0.5] | 'b'", "no probability"),
        ("S -> dog [1]", "no rule has dog on its left"),
        ("S -> 'a' [0,5] | 'b' [0,5]", r"\[0,5\] is no probability"),
        ("S -> 'a [1]", "is a quote"),
        ("S -> 'a' [0.5] 'b' [0.5]", "missing"),
        ("S -> 'a' S [0.5] | [0.5]", "gives nothing"),
        ("S -> A [1]\nA -> S [1]", "never to a word"),
        ("S = A", "is no rule"),
        ("%start T\nS -> 'a'", "start symbol T"),
        ("", "has no rule"),
    ],
)
def test_a_faulty_grammar_is_explained(text, message):
    with pytest.raises(ModelError, match=message):
        grammar.from_text(text)


def test_trees_may_span_lines_and_have_traces():
    lines = ["# one", "( (S (NP-SBJ-1 (N birds))", "  (VP (V sing) (NP (-NONE- *-1)))", ") ) (X", " a b)"]
    assert list(map(str, read_trees(Input(lines)))) == ["(ROOT (S (NP-SBJ (N birds)) (VP (V sing))))", "(X a b)"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["(A a)", "(A (B b)", "(A a)"], "line 2: .* lacks a closing"),
        (["(A a))"], "line 1: .* outside any tree"),
        (["birds sing"], "outside any tree"),
        (["(A ((B b)))"], "no label"),
        ([""], "no tree"),
    ],
)
def test_faulty_trees_are_explained(lines, message):
    with pytest.raises(InputError, match=message):
        grammar.train(lines)


def test_each_learnt_symbols_probabilities_sum_to_one(learnt):
    rules = open_grammar(str(learnt))
    symbols, chances = np.r_[rules.rules[:, 0], rules.tags.ids], np.r_[rules.probabilities, rules.tags.weights]
    assert np.allclose(np.bincount(symbols, chances), np.ones(len(rules.labels)), atol=1e-5)


def test_a_symbol_remembers_its_parent_and_a_step_its_sibling():
    trees = ["(S (L (X (A a))) (R (X (B b))))"] * 20
    plain, marked = (grammar.train(trees, ancestors=ancestors).parse("a b").log10 for ancestors in (0, 1))
    assert marked - plain == pytest.approx(math.log10(4), abs=0.01)
    trees, longer = ["(S (A a) (A a) (A a) (A a) (B b))"] * 20, "a a a a a a a b"
    assert str(grammar.train(trees).parse(longer).tree).count("(A a)") == 7
    with pytest.warns(StarspyWarning, match="no tree"):
        assert grammar.train(trees, siblings=9).parse(longer) is None


def test_an_unknown_word_is_tagged_by_its_ending():
    draw = random.Random(0)
    stems = ["".join(draw.choices("bcdfgklmnp", k=5)) for _ in range(60)]
    trees = [f"(S ({tag} {stem}{ending}))" for stem in stems for tag, ending in [("V", "ed"), ("R", "ly")]]
    assert [str(it.tree) for it in grammar.train(trees).parse(["zorped", "zorply"])] == [
        "(S (V zorped))",
        "(S (R zorply))",
    ]


def test_raw_text_gets_the_tree_of_its_tokens():
    tree = "(S (P -LRB-) (N Ann) (C 's) (N U.S.) (V is) (C n't) (P ,) (N here) (P -RRB-) (P .))"
    parser = grammar.train([tree])
    assert str(parser.parse("(Ann's U.S. isn't, here).").tree) == tree
    assert parser.parse("(Ann's U.S. isn't, here).").tree.words[0] == "("
    assert len(parser.parse("(Ann's U.S. isn't, here).", tokenizer="whitespace").tree.words) == 4


def test_the_command_writes_a_record_for_each_line():
    text = f"\ufeffwe saw a heron with a fish\r\n\r\nheron we\r\n{'we ' * 5000}\r\nwe waited"
    result = run("grammar", "parse", TYPED, input=text)
    assert result.stdout.split("\n")[1:] == ["", "", "", "(S (NP we) (VP (V waited)))", ""]
    assert ("over 150 words" in result.stderr, "line 4" in result.stderr, "line 3" in result.stderr) == (True,) * 3
    assert run("grammar", "parse", TYPED, "-phrases", "NP", input=text).stdout == "we\ta heron\ta fish\n\n\n\nwe\n"
    records = run("grammar", "parse", TYPED, "-json", 1, "-phrases", "PP", input=text).stdout.splitlines()
    first, blank, *_ = map(json.loads, records)
    assert 10 ** (first["inside"] - first["log10"]) == pytest.approx((0.3 + 0.2) / 0.3, abs=1e-4)
    assert first["phrases"] == [{"text": "with a fish", "label": "PP", "start": 4, "end": 7}]
    assert blank == {"tree": None, "log10": None, "inside": None, "phrases": []}
    assert "did you mean NP?" in refusal("grammar", "parse", TYPED, "-phrases", "np", status=2, input="")


def test_a_tables_rows_keep_their_ids(learnt, tmp_path):
    table = write(tmp_path / "t.csv", ["id,text", "007,The owl caught a #mouse.", "8,"])
    flags = ["-textColumn", "text", "-idColumn", "id", "-phrases", "NP"]
    assert run("grammar", "parse", learnt, table, *flags).stdout == "007\tThe owl\ta #mouse\n8\t\n"


def test_brackets_are_counted_as_by_hand(tmp_path):
    trees = [
        "(S (NP we) (VP (V saw) (NP (NP (Det a) (N heron)) (PP with (NP (Det a) (N fish))))))",  # 5 of 6 are found.
        "(S (NP (Det a) (N heron)) (VP (V waited)))",
        "(S (NP they) (VP (V waited)))",
        f"(S {'(NP we) ' * 9})",
    ]
    scores = grammar.load(TYPED).test(trees, max_length=8)
    assert scores == pytest.approx(
        {"f1": 16 / 20, "precision": 8 / 9, "recall": 8 / 11, "exact": 1 / 3, "tagging": 9 / 11}
        | {"sentences": 3, "unparsed": 1, "skipped": 1},
        abs=1e-6,
    )
    flags = ["-model", TYPED, "-testFile", write(tmp_path / "t", trees), "-maxLength", 8, "-json", 1]
    assert json.loads(run("grammar", "test", *flags).stdout) == scores


def test_a_saved_grammar_parses_alike(learnt, tmp_path):
    sentences = ["The owl watched a vole .", "we saw the fish"]
    assert grammar.load(learnt).parse(sentences, True) == grammar.train(TREES).parse(sentences, True)
    grammar.load(TYPED).save(tmp_path / "m")
    assert grammar.load(tmp_path / "m").parse(sentences, True) == grammar.load(TYPED).parse(sentences, True)
    assert json.loads(run("info", learnt, "-json", 1).stdout)["trees"] == 10


def test_a_file_of_the_wrong_kind_names_its_command(learnt, model):
    with pytest.raises(ModelError, match="starspy grammar parse"):
        starspy.load(learnt)
    for path, message in (model, "starspy predict"), (TREES, "starspy grammar train"):
        with pytest.raises(ModelError, match=message):
            grammar.load(path)


@pytest.mark.parametrize("name", ["rules", "tags.symbols", "tags.starts"])
def test_an_index_out_of_range_is_refused(learnt, tmp_path, name):
    contents = open_container(str(learnt), "grammar")
    (changed := contents.arrays[name].copy()).flat[-1] = 1 << 20
    parts = container.serialise("grammar", contents.metadata, {**contents.arrays, name: changed})
    with pytest.raises(ModelError, match="damaged"):
        grammar.load(write(tmp_path / "m", b"".join(parts)))


def test_a_comment_may_follow_anything():
    assert str(grammar.from_text("%start T # top\nS -> 'a'\nT -> S S# twice").parse("a a").tree) == "(T (S a) (S a))"
