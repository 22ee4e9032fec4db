"""From a table to answers, for each kind of job."""

import csv
import json
import random

import numpy as np
import pandas as pd
import pytest

import starspy
from starspy.errors import InputError
from starspy.text.tables import database
from tests.helpers import Topics, figures, peak_megabytes, refusal, run

pytestmark = pytest.mark.unsanitized

TEAMS = ["card", "lost & found", "100%20 off", "=SUM(A1)"]
WORDS = ["card", "umbrella", "discount", "formula"]
CLASSES = ["-textColumn", "text", "-labelColumn", "team"]
EVENTS = ["-userColumn", "user", "-itemColumn", "item"]


def table(path, *rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def records(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "-json", "true", **options).stdout.splitlines()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, draw, topics = tmp_path_factory.mktemp("tables"), random.Random(0), Topics()
    tickets = [
        (f"{n:03}", f"Where is my {WORDS[n % 4].title()}, w{draw.randrange(9)}?", TEAMS[n % 4]) for n in range(200)
    ]
    events = [(f"u{n}", f"item {n % 5}-{item}", draw.random()) for n in range(300) for item in draw.sample(range(6), 4)]
    pages = [(f"{n:03}", f"Topic{n % 8}", f"{topics.words(n % 8)}. {topics.words(n % 8)}.") for n in range(200)]
    draw.shuffle(events)
    for name, head, rows, flags in [
        ("tickets", ("id", "text", "team"), tickets, CLASSES),
        ("events", ("user", "item", "when"), events, [*EVENTS, "-timeColumn", "when"]),
        ("pages", ("id", "title", "body"), pages, ["-textColumn", "title,body"]),
    ]:
        path = table(folder / f"{name}.csv", head, *rows)
        run("train", "-trainFile", path, "-model", folder / name, "-thread", 1, *flags)
    return folder


def test_labels_come_back_as_written_everywhere(folder, tmp_path):
    model = folder / "tickets"
    lines = run("predict", model, "-K", 1, input="".join(f"MY {word.upper()}!\n" for word in WORDS)).stdout
    assert [line.split("\t")[0] for line in lines.splitlines()] == TEAMS
    metrics = figures("-testFile", folder / "tickets.csv", "-model", model, "-perLabel", "true")
    assert (metrics["hit@1"], set(metrics["per_label"])) == (1, set(TEAMS))
    assert starspy.load(model).labels == tuple(TEAMS)
    assert "card" in starspy.load(model).words
    starspy.load(model).export(tmp_path / "m.npz")
    assert np.load(tmp_path / "m.npz")["names"][-4:].tolist() == TEAMS
    assert float(run("score", model, "-prob", "true", input="my umbrella\tlost & found\n").stdout) > 0.8


def test_a_table_defaults_to_the_tokeniser_and_the_preset_unless_told(folder, tmp_path):
    settings = starspy.load(folder / "tickets").settings
    assert (settings.tokenizer, settings.loss) == ("words", "softmax")
    keywords = {"text_column": "text", "label_column": "team", "tokenizer": "whitespace", "preset": "none"}
    settings = starspy.train(folder / "tickets.csv", **keywords).settings
    assert (settings.tokenizer, settings.loss) == ("whitespace", "hinge")


def test_each_row_gets_a_record_with_its_id(folder, tmp_path):
    path = table(tmp_path / "q.csv", ("ID", "Text"), ("007", "my\numbrella"), ("8", ""), ("a\tb", "card"))
    result = run("predict", folder / "tickets", path, "-idColumn", "id", "-K", 1)
    assert [line.split("\t")[:2] for line in result.stdout.splitlines()] == [["007", TEAMS[1]], ["8"], ["a b", "card"]]
    assert "1 row had no token" in result.stderr
    for command in ("predict", "nearest", "embed"):
        assert [it["id"] for it in records(command, folder / "tickets", path, "-idColumn", "id")] == [
            "007",
            "8",
            "a\tb",
        ]
    piped = run("predict", folder / "tickets", "-table", "csv", "-idColumn", "id", "-K", 1, input=path.read_bytes())
    assert piped.stdout == result.stdout
    assert "no column 'key' for -idColumn, but only 'ID', 'Text'" in refusal(
        "predict", folder / "tickets", path, "-idColumn", "key"
    )


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet"])
def test_results_are_written_as_a_table(folder, tmp_path, ending):
    path, output = (
        table(tmp_path / "q.csv", ("id", "text"), ("@007", "formula"), ("-8", "card")),
        tmp_path / f"r.{ending}",
    )
    assert run("predict", folder / "tickets", path, "-idColumn", "id", "-K", 2, "-output", output).stdout == ""
    result = database.connect(1).execute(f"FROM '{output}'")
    rows, guard = result.fetchall(), "'" * ending.endswith("sv")
    assert [column[0] for column in result.description] == ["id", "rank", "name", "score"]
    assert [row[:3] for row in rows[::2]] == [(f"{guard}@007", 1, f"{guard}=SUM(A1)"), ("-8", 1, "card")]
    expected = [
        match["score"] for it in records("predict", folder / "tickets", path, "-K", 2) for match in it["matches"]
    ]
    assert [(row[1], row[3]) for row in rows] == list(zip([1, 2, 1, 2], expected, strict=True))


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet"])
def test_scores_are_written_as_a_table(folder, tmp_path, ending):
    rows = [("=a", "my card", "card"), ("b", "my card", "no team"), ("c,d", "formula", "card")]
    path, output = table(tmp_path / "q.csv", ("id", "text", "team"), *rows), tmp_path / f"s.{ending}"
    command = ["score", folder / "tickets", path, "-idColumn", "id"]
    assert run(*command, "-output", output).stdout == ""
    first, _, last = (it["score"] for it in records(*command))
    expected = [("'" * ending.endswith("sv") + "=a", first), ("b", None), ("c,d", last)]
    assert database.connect(1).execute(f"SELECT id, score FROM '{output}'").fetchall() == expected
    assert first > last
    run(*command, "-json", "true", "-output", tmp_path / "s.jsonl.gz")
    assert pd.read_json(tmp_path / "s.jsonl.gz", lines=True)["id"].tolist() == ["=a", "b", "c,d"]


def test_lines_go_by_their_numbers_in_a_table_of_results(folder, tmp_path):
    run(
        "predict",
        folder / "tickets",
        "-K",
        1,
        "-explain",
        "true",
        "-output",
        tmp_path / "r.csv",
        input="card\n\numbrella\n",
    )
    frame = pd.read_csv(tmp_path / "r.csv")
    assert (frame["id"].tolist(), frame["raised"].str.split().str[0].tolist()) == ([1, 3], ["card", "umbrella"])
    path = folder / "tickets.csv"
    assert "would destroy the input" in refusal("predict", folder / "tickets", path, "-output", path)


def test_each_user_gets_items_that_they_lack(folder, tmp_path):
    rows = [("z", f"item 1-{item}") for item in range(5)] + [("007", f"item 3-{item}") for item in range(1, 6)]
    path = table(tmp_path / "q.csv", ("user", "item"), *rows[::2], *rows[1::2])
    found = [(it["id"], it["matches"][0]["name"]) for it in records("predict", folder / "events", path)]
    assert found == [("z", "item 1-5"), ("007", "item 3-0")]
    typed = "\t".join(item for _, item in rows[:5])
    assert run("predict", folder / "events", input=typed).stdout.startswith("item 1-5\t")
    assert run("nearest", folder / "events", input="item 2-2").stdout.startswith("item 2-")
    metrics = figures("-testFile", folder / "events.csv", "-model", folder / "events")
    assert (metrics["examples"], metrics["hit@10"]) == (300, 1)


def test_a_test_of_events_asks_for_the_latest(folder, tmp_path):
    rows = [(user, item, when) for user in "abcdefgh" for item, when in [("item 1-1", 1), ("new", 3), ("item 1-2", 2)]]
    path = table(tmp_path / "t.csv", ("user", "item", "when"), *rows, ("i", "item 1-1", 1), ("i", "item 1-2", 2))
    assert figures("-testFile", path, "-model", folder / "events")["unranked"] == 8


def test_documents_are_named_by_their_ids(folder, tmp_path):
    model, pages = folder / "pages", folder / "pages.csv"
    assert int(run("predict", model, "-basedoc", pages, "-idColumn", "id", input="W3_1").stdout.split()[0]) % 8 == 3
    queries = table(tmp_path / "q.csv", ("qid", "query"), ("q1", "topic5"))
    [record] = records("predict", model, queries, "-basedoc", pages, "-textColumn", "query", "-idColumn", "qid,id")
    best = record["matches"][0]
    assert (record["id"], len(best["id"]), int(best["id"]) % 8, best["name"][:9]) == ("q1", 3, 5, "Topic5 w5")
    run("index", model, "-basedoc", pages, "-output", tmp_path / "index")
    run("predict", model, "-basedoc", pages, "-idColumn", "id", "-index", tmp_path / "index", input="topic5")
    assert figures("-testFile", pages, "-model", model)["hit@50"] > 0.95
    assert "leave out -basedoc" in run("test", "-testFile", pages, "-model", model, "-basedoc", pages).stderr
    pairs = ["-trainMode", 0, "-textColumn", "title,body", "-basedoc", pages]
    assert figures("-testFile", pages, "-model", model, *pairs)["hit@1"] == pytest.approx(8 / 200)


def test_empty_cells_are_counted_and_a_table_without_columns_gets_advice(folder, tmp_path):
    path = table(tmp_path / "t.csv", ("text", "team"), ("a b", "x"), ("", "x"), ("c", " "), ("d e", "y"))
    log = run("train", "-trainFile", path, "-model", tmp_path / "m", *CLASSES).stderr
    assert f"skipped 2 rows with an empty cell (first: {path}, row 2)" in log
    assert figures("-testFile", path, "-model", tmp_path / "m")["examples"] == 2
    for name, flags in [("tickets", CLASSES), ("events", EVENTS), ("pages", ["-textColumn", "body"])]:
        assert " ".join(flags) in refusal("train", "-trainFile", folder / f"{name}.csv", "-model", tmp_path / "m")


def test_a_missing_separator_is_suggested(tmp_path):
    path = table(tmp_path / "t.csv", ("text", "team"), *[("a", "x"), ("b", "y"), ("c", "x;y"), ("d", "y;z")])
    assert "-labelSep ';'" in run("train", "-trainFile", path, "-model", tmp_path / "m", *CLASSES).stderr


def test_an_update_validation_and_the_cache_read_tables(folder, tmp_path):
    path = table(tmp_path / "t.csv", ("team", "text"), *[("new team", "A Parcel!"), ("card", "my card")] * 20)
    flags = ["-trainFile", path, "-initModel", folder / "tickets", "-validationFile", path, "-cacheDir", tmp_path]
    flags += ["-thread", 1]
    assert "reusing" not in run("train", *flags, "-model", tmp_path / "m").stderr
    assert "reusing" in run("train", *flags, "-model", tmp_path / "m").stderr
    answers = starspy.load(tmp_path / "m").predict(["parcel", "umbrella"])
    assert [matches[0][0] for matches in answers] == ["new team", TEAMS[1]]


def test_a_model_of_lines_is_tested_on_a_table(model, tmp_path):
    path = table(tmp_path / "t.csv", ("text", "team"), ("w1_1 w1_2", "1"), ("w2_1", "__label__2"))
    assert figures("-testFile", path, "-model", model, *CLASSES)["hit@1"] == 1


def test_unspaced_text_gets_pairs_of_characters():
    texts, labels = ["我想买手机", "机手买想我"] * 100, ["phone", "reversed"] * 100
    model = starspy.train(texts, labels=labels, thread=1)
    assert model.test(["手机", "机手"], ["phone", "reversed"])["hit@1"] == 1
    assert starspy.train(["a b", "b c"] * 100, labels=labels).settings.ngrams == 1


def test_python_takes_frames_and_labels_alike(folder):
    frame, keywords = pd.read_csv(folder / "tickets.csv", dtype=str), {"thread": 1, "dim": 8}
    model = starspy.train(frame, text_column="text", label_column="team", **keywords)
    assert np.array_equal(model.left, starspy.train(frame["text"], labels=frame["team"], **keywords).left)
    answers = model.predict(frame, k=1, id_column="id")
    assert (answers.ids, [it[0][0] for it in answers]) == (frame["id"].tolist(), frame["team"].tolist())
    assert np.array_equal(model.embed(frame), model.embed(frame["text"]))
    assert model.score(frame).tolist() == [it[0][1] for it in answers]
    several = starspy.train(["a", "b", None, "c"], labels=[["x", 1], {2.0}, "x", np.nan])
    assert several.labels == ("x", "1", "2")
    with pytest.raises(InputError, match="differ in number"):
        starspy.train(["a", "b"], labels=["x"])
    with pytest.raises(InputError, match="-textColumn text -labelColumn team"):
        starspy.train(frame)


def test_many_events_load_in_bounded_memory(tmp_path):
    def peak(events):
        rows = f"SELECT 'u' || i % 20011 AS user, 'item' || hash(i) % 5000 AS item FROM range({events}) t(i)"
        database.connect(2).execute(f"COPY ({rows}) TO '{tmp_path / 'e.parquet'}'")
        flags = ["-trainFile", tmp_path / "e.parquet", "-model", tmp_path / "m", "-epoch", 0, "-sparse", 0, *EVENTS]
        return peak_megabytes("train", *flags)

    assert peak(10_000_000) < 700
    assert sorted(path.name for path in tmp_path.iterdir()) == ["e.parquet", "m", "m.tsv"]


def test_a_classifier_that_starts_from_a_search_model_has_plain_labels(folder):
    keywords = {"text_column": "text", "label_column": "team", "init_model": folder / "pages"}
    assert starspy.train(folder / "tickets.csv", **keywords).labels == tuple(TEAMS)


def test_likely_mistakes_with_tables_are_named(folder, tmp_path):
    path, model = folder / "tickets.csv", folder / "tickets"
    train = ["train", "-trainFile", path, "-model", tmp_path / "m"]
    assert "give -table csv" in run("predict", model, input=path.read_bytes()).stderr
    assert "no column 'dco'" in refusal("predict", model, path, "-idColumn", "id,dco")
    assert "give the answers away" in refusal(*train, "-textColumn", "text,team", "-labelColumn", "team", status=2)
    assert "a label of its own" in run(*train, "-textColumn", "text", "-labelColumn", "id").stderr
    assert "spreadsheet" in refusal("predict", model, path, "-output", tmp_path / "r.xlsx", status=2)
    assert "gets tab-separated text" in run("embed", model, path, "-output", tmp_path / "v.csv").stderr
    assert "not Parquet" in refusal("embed", model, path, "-output", tmp_path / "v.parquet", status=2)
    assert not (tmp_path / "v.parquet").exists()
    pd.read_csv(path).to_csv(tmp_path / "indexed.csv")
    assert " ".join(CLASSES) in refusal(*train, "-trainFile", tmp_path / "indexed.csv")
