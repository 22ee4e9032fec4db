"""Coreference: its files, its mentions, what it learns, and its metrics beside scorch's."""

import json
import random
import re

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scorch import scores as scorch

import starspy
from starspy.errors import InputError, ModelError, SettingError, StarspyWarning
from starspy.language import coref, grammar
from starspy.language.coref import metrics
from starspy.language.coref.conll import looks_like, read_documents
from starspy.language.coref.english import Kind
from starspy.language.coref.mentions import analyse
from starspy.language.coref.ranker import Problem
from starspy.language.grammar.splitting import Splitter
from starspy.text.sources import Input
from tests.helpers import refusal, run, write
from tests.language import stories

UNSEEN = stories.conll(20, 1)
STORY = "The hen saw a stag. She saw a pond. He saw her nest. A tree saw the pond."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coref")
    run("coref", "train", "-trainFile", write(folder / "train", stories.conll(150, 0)), "-model", folder / "links")
    grammar.train(stories.trees(50, 0), model=folder / "english")
    return folder


def documents_of(lines, has_trees=True):
    return list(read_documents(Input(lines).blocks(), "it", has_trees, True))


def with_column(lines, column, value):
    rows = [line.split("\t") for line in lines]
    return ["\t".join([*row[:column], value, *row[column + 1 :]] if row[1:] else row) for row in rows]


def test_it_learns_which_pronoun_fits_which_noun(folder):
    model = coref.load(folder / "links")
    assert model.test(UNSEEN)["conll"] > 0.98
    assert coref.train(folder / "train", epoch=0, thread=1).test(UNSEEN)["conll"] < 0.8


def test_a_grammar_stands_in_for_the_trees(folder):
    bare, english = with_column(UNSEEN, 5, "-"), folder / "english"
    with pytest.raises(InputError, match=r"line 2: .*give -grammar"):
        coref.load(folder / "links").test(bare)
    model = coref.train(with_column(stories.conll(150, 0), 5, "-"), grammar.load(english))
    assert model.test(bare, english)["conll"] > 0.98


def test_a_seed_gives_one_model(folder, tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        coref.train(UNSEEN, seed=seed, thread=1, epoch=3).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


@pytest.mark.parametrize("gap", ["\t", "   "])
def test_resolve_changes_only_the_last_column(folder, gap):
    lines = [line.replace("\t", gap).replace("saw", "sa\u0301w") for line in with_column(UNSEEN, 11, "?")]
    lines = ["# a note", *lines, "", "# the end"]
    written = run("coref", "resolve", folder / "links", input="\ufeff" + "\r\n".join(lines)).stdout.splitlines()
    assert [line.removesuffix("?") for line in lines] == [
        re.sub(r"(?<=\s)[-\d()|]+(?<!000)$", "", it) for it in written
    ]
    assert written == coref.load(folder / "links").resolve_conll(lines).splitlines()
    found = zip(documents_of(UNSEEN), documents_of(written), strict=True)
    assert metrics.score((right.clusters, own.clusters) for right, own in found)["conll"] > 0.95


def test_nested_mentions_are_written_as_they_are_read():
    [document] = documents_of(stories.document("d", ["(S (A a) (A b) (A c) (A d) (A e))"]))
    clusters = [[(0, 1), (0, 4), (0, 5), (2, 4)], [(0, 2), (3, 4), (4, 5)]]
    text = document._replace(clusters=clusters).text()
    assert [line.split()[-1] for line in text.splitlines()[1:6]] == ["(0|(0|(1|(0)", "1)", "(0", "(1)|0)|0)", "(1)|0)"]
    assert documents_of(text.splitlines())[0].clusters == clusters


@pytest.mark.parametrize(
    ("line", "old", "new", "message"),
    [
        (0, "#begin", "begin", "line 1: this is outside any document"),
        (-1, "#end", "#", "line 1: .*lacks its line #end document"),
        (2, "0)", "-", r"line 2: the mention \(0 .*never closed"),
        (1, "(0", "-", r"line 3: 0\) closes a mention that was never opened"),
        (1, "(0", "zero", "line 2: the last column has 'zero'"),
        (2, "\t*\t", "\t", "line 3: has 11 columns, and not 12"),
        (2, "*)", "*", "line 2: the parse .* is not one tree"),
        (3, "(VP*", "(VP**", "line 2: the parse .* is not one tree"),
    ],
)
def test_a_broken_file_names_its_line(line, old, new, message):
    lines = stories.conll(1, 0)
    lines[line] = lines[line].replace(old, new)
    with pytest.raises(InputError, match=message):
        coref.train(lines)


def test_a_file_without_links_is_refused(folder):
    for call in coref.train, coref.load(folder / "links").test:
        with pytest.raises(InputError, match="last column must mark"):
            call(with_column(UNSEEN, 11, "-"))


def test_mentions_are_pronouns_names_and_the_largest_noun_phrases():
    tree = (
        "(S (NP-SBJ (NP (PRP$ Her) (NN map)) (PP (IN of) (NP (NNP Chad) (CC and) (NNP Mali))) (, ,))"
        " (VP (VBD won) (NP (DT the) (NNP Red) (NNP Sea) (NN prize))))"
    )
    text = analyse(documents_of(stories.document("d", [tree]))[0].sentences)
    assert [(" ".join(text.words[it.node.start : it.node.end]), it.kind) for it in text.mentions] == [
        *[("her map of chad and mali", Kind.POSSESSED), ("her", Kind.SHE), ("chad and mali", Kind.LIST)],
        *[("chad", Kind.NAME), ("mali", Kind.NAME), ("the red sea prize", Kind.DEFINITE), ("red sea", Kind.MODIFIER)],
    ]


def test_a_long_document_has_few_candidates_and_still_links_far():
    far = "(S (NP (DT the) (NN comet)))"
    [document] = documents_of(stories.document("d", [far, *stories.trees(300, 0), far]))
    problem = Problem.of(analyse(document.sentences))
    later, earlier = problem.pairs
    assert (np.bincount(later).max() <= 32, (earlier < later).all()) == (True, True)
    assert 0 in earlier[later == len(problem.spans) - 1]


def test_he_and_she_never_share_a_cluster(folder):
    untrained = coref.train(folder / "train", epoch=0)  # It would link every mention to some other.
    clusters = [[it.text for it in cluster] for cluster in untrained.resolve(STORY * 3, folder / "english").clusters]
    assert any("He" in it for it in clusters)
    assert not any("He" in it and {"She", "her"} & set(it) for it in clusters)


def test_raw_text_gets_a_record_for_each_line(folder):
    command, text = ["coref", "resolve", folder / "links", "-grammar", folder / "english"], f"{STORY}\r\n\r\n{STORY}"
    line = "The hen = She = her\ta stag = He\ta pond = the pond\n"
    assert run(*command, input=text).stdout == f"{line}\n{line}"
    replaced = "The hen saw a stag. The hen saw a pond. A stag saw the hen's nest. A tree saw the pond."
    assert run(*command, "-replace", 1, input=text).stdout == f"{replaced}\n\n{replaced}\n"
    table = write(folder / "t.csv", ["id,text", f"007,{STORY}"])
    record = json.loads(run(*command, table, "-textColumn", "text", "-idColumn", "id", "-json", 1).stdout)
    assert (record["id"], record["clusters"][1][1]) == ("007", {"text": "He", "start": 36, "end": 38})


def test_mentions_point_into_the_text_as_it_was_given(folder):
    text = "\ufeff " + STORY.replace("pond", "po\u0301nd").replace(". ", ".\r\n\r\n")
    model = coref.load(folder / "links")
    [found] = model.resolve([text], folder / "english")
    assert [text[it.start : it.end] for it in found.clusters[2]] == ["a po\u0301nd", "the po\u0301nd"]
    assert model.resolve(text, folder / "english") == found
    assert found.replaced.startswith("\ufeff The hen saw a stag.\r\n\r\nThe hen")


def test_a_sentence_without_a_tree_keeps_its_pronouns(folder):
    with pytest.warns(StarspyWarning, match="1 sentence had no tree"):
        found = coref.load(folder / "links").resolve(f"{STORY} He {'saw ' * 200}", folder / "english")
    assert [it.text for it in found.clusters[1]] == ["a stag", "He", "He"]


def test_sentences_end_at_stops_but_not_at_abbreviations():
    splitter = Splitter({".", "!", '"', "Dr."})
    text = 'Dr. J. Owl left the U.S. today. "Go!" she said. "No." Then 3.5 more. the end'
    assert [" ".join(words) for words in splitter.sentences(text)] == [
        *("Dr. J. Owl left the U.S. today .", '" Go ! " she said .', '" No . "', "Then 3.5 more .", "the end")
    ]


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("Results\n \nIt left\nearly", "Results / It left early"),
        (
            "It\u2014a hen\u2014left.[1] So did I. She met Sen. Owl",
            "It \u2014 a hen \u2014 left . / [1] So did I . / She met Sen. Owl",
        ),
        ("Owl Inc. staff left", "Owl Inc. staff left"),
    ],
)
def test_ordinary_prose_is_cut(text, cut):
    assert " / ".join(map(" ".join, Splitter({"."}).sentences(text))) == cut


class LinksAll:
    def clusters(self, text):
        return [[(it.node.start, it.node.end) for it in text.mentions]]


@pytest.mark.parametrize(
    ("noun", "after", "replaced"),
    [
        ("(DT The) (NNS ducks)", "(PRP they) (V 're)", "The ducks the ducks are"),
        ("(DT The) (NNS ducks)", "(PRP they) (V 'd)", "The ducks they'd"),
        ("(NN Apple)", "(PRP it) (V fell)", "Apple Apple fell"),
        ("(NNS Ducks)", "(PRP$ their) (V ducks)", "Ducks ducks' ducks"),
    ],
)
def test_a_replacement_keeps_the_text_readable(noun, after, replaced):
    english = grammar.train([tree := f"(S (NP {noun}) {after})"] * 20)
    text = " ".join(re.findall(r"([^\s()]+)\)", tree)).replace(" '", "'")
    assert coref.Resolver(LinksAll()).resolve(text, english).replaced == replaced


def test_only_a_title_gives_a_name_its_gender():
    tree = "(S (NP (NNP Duke) (NNP Hall)) (NP (NNP Mrs.) (NNP Owl)) (NP (DT a) (NN duke)))"
    text = analyse(documents_of(stories.document("d", [tree]))[0].sentences)
    assert [it.gender for it in text.mentions] == [None, Kind.SHE, Kind.HE]


def test_a_conll_file_is_recognised_however_it_arrives():
    is_conll, blocks = looks_like(Input(lines := ["", "# a note", *UNSEEN]).blocks(1))
    assert (is_conll, sum(block.lines for block in blocks)) == (True, len(lines))


def test_a_table_is_not_read_as_lines(folder, tmp_path):
    table, english = write(tmp_path / "t.csv", ["id,text", f"1,{STORY}"]), folder / "english"
    assert "-textColumn" in refusal("coref", "resolve", folder / "links", table, "-grammar", english)
    assert "-textColumn" in refusal("grammar", "parse", english, table)
    assert "-textColumn" in refusal("lm", "train", "-trainFile", table, "-model", tmp_path / "m")


def test_the_commands_give_the_figures_and_clusters(folder):
    links, path = folder / "links", write(folder / "unseen", UNSEEN)
    assert json.loads(run("coref", "test", "-model", links, "-testFile", path, "-json", 1).stdout) == coref.load(
        links
    ).test(path)
    records = list(map(json.loads, run("coref", "resolve", links, path, "-json", 1).stdout.splitlines()))
    assert (len(records), records[0]["document"]) == (20, "(story0); part 000")
    assert [[(it["start"], it["end"]) for it in each] for each in records[0]["clusters"]] == documents_of(path)[
        0
    ].clusters
    assert json.loads(run("info", links, "-json", 1).stdout)["documents"] == 150
    assert "give -grammar" in refusal("coref", "resolve", links, status=2, input=STORY)
    assert "for raw text" in refusal("coref", "resolve", links, path, "-replace", 1, status=2)


def test_a_file_of_the_wrong_kind_names_its_command(folder):
    for load, name, message in (starspy.load, "links", "coref resolve"), (coref.load, "english", "grammar parse"):
        with pytest.raises(ModelError, match=f"starspy {message}"):
            load(folder / name)
    with pytest.raises(SettingError, match="no label NP"):
        coref.load(folder / "links").resolve("a", grammar.from_text("S -> 'a'"))


def random_clusters(draw, document):
    groups = {}
    for mention in draw.sample(range(40), 30):
        groups.setdefault(draw.randrange(9), []).append((document, mention))
    return list(groups.values())


@pytest.mark.parametrize("seed", range(5))
def test_the_metrics_are_those_of_scorch(seed):
    draw = random.Random(seed)
    documents = [(random_clusters(draw, at), random_clusters(draw, at) if at else []) for at in range(4)]
    ours = metrics.score(documents)
    right, found = ([set(cluster) for each in documents for cluster in each[side]] for side in (0, 1))
    for name in "muc", "b_cubed", "ceaf_e":
        own = ours[f"{name}_recall"], ours[f"{name}_precision"], ours[name]
        assert own == pytest.approx(getattr(scorch, name)(right, found), abs=1e-6)
    assert ours["conll"] == pytest.approx(scorch.conll2012(right, found), abs=1e-6)


def test_the_alignment_is_the_best():
    draw = np.random.default_rng(0)
    for _ in range(200):
        gains = draw.random(shape := draw.integers(0, 40, 2)).round(2) * (draw.random(shape) < draw.random())
        assert metrics.best_alignment(gains) == pytest.approx(gains[linear_sum_assignment(gains, True)].sum())
