import gzip
import json
import os
import pty
import subprocess

import numpy as np
import pytest

import starspy
from tests.helpers import COMMAND, Topics, figures, refusal, run, write


def test_train_and_test(tagged, tmp_path):
    model = tmp_path / "m"
    flags = ["--dim", 3, "-dim", 8, "-epoch=3", "-adagrad", "TRUE", "-K", 2, "-thread", 99, "-margin", 0.5, "-lr", 0.05]
    result = run("train", "-trainFile", tagged, "-model", model, *flags)
    assert result.stdout == ""
    assert result.stderr.count("epoch") == 3
    assert np.loadtxt(f"{model}.tsv", usecols=range(1, 9)) == pytest.approx(starspy.load(model).left, rel=1e-5)
    assert run("test", "-testFile", tagged, "-model", model, "-dim", 77).stdout == (
        "MRR: 1\nEvaluation Metrics : \nhit@1: 1 hit@10: 1 hit@20: 1 hit@50: 1 mean ranks : 1 Total examples : 400\n"
    )


def test_the_mean_reciprocal_rank_comes_before_starspaces_two_lines(model, tmp_path):
    lines = write(tmp_path / "t", ["w1_1 __label__1", "w2_2 __label__2", "unheard __label__3"])
    output = run("test", "-model", model, "-testFile", lines, "-perLabel", "true").stdout.splitlines()
    assert output[-3:-1] == ["MRR: 0.666667", "Evaluation Metrics : "]


def test_the_model_keeps_its_settings(tmp_path):
    text = write(tmp_path / "t", ["Soup 12 #Food", "GOAL #sport"] * 9)
    run("train", "-trainFile", text, "-model", tmp_path / "m", "-label", "#", "-normalizeText", 1, "-p", 1, "-tsv", 0)
    assert sorted(os.listdir(tmp_path)) == ["m", "t"]
    assert figures("-model", tmp_path / "m", "-testFile", write(text, ["SOUP 99 #Food"]))["hit@1"] == 1
    info = json.loads(run("info", tmp_path / "m", "-json", "true").stdout)
    assert (info["settings"]["p"], info["words"], info["labels"], len(info["history"])) == (1, 3, 2, 5)


def test_input_from_a_pipe_or_numbered_parts(tagged, tmp_path):
    lines = tagged.read_bytes().splitlines(keepends=True)
    write(tmp_path / "in00.gz", gzip.compress(b"".join(lines[:99]).rstrip()))
    write(tmp_path / "in01.gz", gzip.compress(b"".join(lines[99:])))
    sources = {"file": [tagged], "pipe": ["-"], "parts": [tmp_path / "in", "-compressFile", "gzip", "-numGzFile", 2]}
    for name, source in sources.items():
        run(
            "train",
            "-model",
            tmp_path / name,
            "-thread",
            1,
            "-trainFile",
            *source,
            input=gzip.compress(b"".join(lines)),
        )
    assert len({(tmp_path / name).read_bytes() for name in sources}) == 1
    assert "in02.gz" in refusal("train", "-model", tmp_path / "m", "-trainFile", *sources["parts"], "-numGzFile", 3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-dims", "9"], "did you mean -dim?"),
        (["-trainmode", "1"], "did you mean -trainMode?"),
        (["-path", "x"], "no flag -path"),
        (["-lr", "abc"], "-lr must be a number"),
        (["-lr", "-1"], "at least 0"),
        (["-lr", "nan"], "-lr must be"),
        (["-dim", "0"], "-dim must be"),
        (["-dim", "2000000000"], "at most 65,536"),
        (["-dropoutLHS", "1"], "below 1"),
        (["-adagrad", "maybe"], "true or false"),
        (["-loss", "l2"], "hinge"),
        (["-epoch"], "-epoch needs a value"),
        (["-verbose", "-dim", "9"], "-verbose needs a value"),
        (["-weightSep", "::"], "one ASCII character"),
        (["stray"], "unexpected argument"),
    ],
)
def test_a_wrong_flag_gets_one_line(tagged, tmp_path, flags, message):
    assert message in refusal("train", "-trainFile", tagged, "-model", tmp_path / "m", *flags, status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "flags", "messages"),
    [
        ("", [], ["is empty"]),
        ("\n \n", [], ["is empty"]),
        ("\na b\tc d\ne f\tg h\n", [], ["line 2", "-fileFormat labelDoc"]),
        ("soup #food\ngoal #sport\n", [], ["line 1", "-label '#'"]),
        ("a __label__x\nb __label__y\n", ["-trainMode", 1], ["two labels", "-trainMode 0"]),
        ("plain text\n", [], ["no label", "-trainMode 5"]),
        ("a __label__x\nb __label__y\n", ["-fileFormat", "labelDoc"], ["-fileFormat fastText"]),
        ("a __label__x\nb __label__y\n", ["-minCount", 2], ["-minCount"]),
        ("a __label__x\nb __label__x\n", [], ["only one distinct label (__label__x)"]),
        ("a\tsame doc\nb\tdoc same\n", ["-fileFormat", "labelDoc"], ["only one distinct label"]),
        ("a\nb\n", ["-trainMode", 5], ["two known words"]),
        ("a __label__x\n".encode("utf-16"), [], ["line 1", "UTF-16", "binary"]),
        ("a __label__x\nb __label__y\n", ["-negSearchLimit", 10**6, "-dim", 65536], ["GB of memory"]),
    ],
)
def test_mistakes_get_a_diagnosis(tmp_path, text, flags, messages):
    line = refusal("train", "-trainFile", write(tmp_path / "text", text), "-model", tmp_path / "m", *flags)
    assert all(message in line for message in messages), line
    assert os.listdir(tmp_path) == ["text"]


def test_unusable_lines_are_counted(tmp_path):
    text = write(tmp_path / "t", ["a __label__x", "", "b __label__y", "c", "__label__x", "d"])
    notes = run("train", "-trainFile", text, "-model", tmp_path / "m").stderr
    assert f"skipped 2 of 5 lines: no label (first: {text}, line 4)" in notes
    assert f"skipped 1 of 5 lines: no known word (first: {text}, line 5)" in notes


def test_tests_that_have_no_meaning_are_refused(model, tagged):
    assert "mode 5" in refusal("test", "-model", model, "-testFile", tagged, "-trainMode", 5)
    assert "-basedoc" in refusal("test", "-model", model, "-testFile", tagged, "-fileFormat", "labelDoc")
    assert "No such file" in refusal("test", "-model", model, "-testFile", "nowhere")
    assert "-testFile must be given" in refusal("test", "-model", model, status=2)


def test_a_terminal_gets_a_bar(tagged, tmp_path):
    ours, theirs = pty.openpty()
    flags = ["-trainFile", tagged, "-model", tmp_path / "m", "-epoch", "1000000000", "-maxTrainTime", "0.6"]
    subprocess.run([*COMMAND, "train", *flags], stderr=theirs, check=True, env=os.environ | {"COLUMNS": "100"})
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert all(words in shown for words in ["examples/s", "loss", "left", "-maxTrainTime"])


QUERIES = "w1_1 w1_2\r\n\nunheard\rw2_2"


def test_embed(model, tmp_path):
    expected = starspy.load(model).embed(QUERIES.splitlines())
    assert expected.any(axis=1).tolist() == [True, False, False, True]
    text = run("embed", model, input=QUERIES).stdout.splitlines()
    assert np.allclose(np.loadtxt(text, delimiter="\t"), expected, atol=1e-6)
    records = run("embed", model, "-json", "true", input=QUERIES).stdout.splitlines()
    assert np.allclose([json.loads(record)["vector"] for record in records], expected, atol=1e-6)
    run("embed", model, write(tmp_path / "q", QUERIES), "-output", tmp_path / "x.npy")
    assert np.array_equal(np.load(tmp_path / "x.npy"), expected)


@pytest.mark.parametrize("command", ["nearest", "predict"])
def test_matches(model, command):
    expected = getattr(starspy.load(model), command)(QUERIES.splitlines(), k=2)
    assert [len(matches) for matches in expected] == [2, 0, 0, 2]
    lines = run(command, model, "-K", 2, input=QUERIES).stdout.split("\n")[:-1]
    assert lines == ["\t".join(f"{name}\t{score:g}" for name, score in matches) for matches in expected]


def test_documents_stay_data(model, tmp_path):
    document = 'w1_1\t"q" \\ caf\udce9 \u2028é'
    basedoc = write(tmp_path / "docs", f"\ufeffw2_2\r\n\r\n{document}\r\n")
    flags, plain = ["predict", model, "-basedoc", basedoc, "-K", 2], os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert run(*flags, input="w1_1", env=plain).stdout.split("\t")[::2] == [document.replace("\t", " "), "w2_2"]
    [record] = run(*flags, "-json", "true", input="w1_1", env=plain).stdout.encode().decode().splitlines()
    assert [(match["name"], match["line"]) for match in json.loads(record)["matches"]] == [(document, 3), ("w2_2", 1)]


@pytest.mark.parametrize("command", ["embed", "nearest", "predict"])
def test_a_co_process_is_answered_at_once(model, command):
    with subprocess.Popen(
        [*COMMAND, command, model], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        for line in (b"\n", b"w1_1\r", b"\nw2_2\n"):
            process.stdin.write(line)
            assert process.stdout.readline().endswith(b"\n")
        process.stdin.close()
        assert process.stdout.read() == b""


def test_many_lines_keep_their_order_and_end_quietly(model, tmp_path):
    lines = Topics(3).tagged(60_000)
    found = run("predict", model, write(tmp_path / "q", lines), "-K", 1).stdout.split()[::2]
    assert found == [line.split()[-1] for line in lines]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "embed", model, tmp_path / "q"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_flags_that_seem_mistaken_get_a_note(model, tmp_path):
    flags = ["-model", model, "-testFile", model.with_name("tagged.txt"), "-similarity", "dot", "-dim", 3]
    assert "trained with -similarity cosine" in run("test", *flags).stderr
    text = write(tmp_path / "t", ["a:0.5 b:2 __label__x", "a:0.1 b:3 __label__y"])
    assert "-useWeight" in run("train", "-trainFile", text, "-model", tmp_path / "m").stderr
