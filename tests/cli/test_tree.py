"""The tree of commands: what it imports, its groups, its help and its completion."""

import os
import shlex
import sys

import pytest

import starspy
from tests.helpers import refusal, run, write

GROUP = '"""Work with language models.\n\nThis paragraph is for developers.\n"""\n'
SCORE = '''
from starspy.cli.grammar import Argument, Command
from starspy.cli.output import emit

def run(call):
    """Score each line."""
    emit(f"{call.arguments} {call.options.k}")

COMMAND = Command(run, "starspy mock score FILE", (Argument("FILE", "The lines."),), shown=("k",))
'''


def test_help_and_version():
    assert run("--version").stdout == run("-version").stdout == f"starspy {starspy.__version__}\n"
    [overview] = {run(word).stdout for word in ["-h", "-help", "--help", "help"]}
    names = ["train", "test", "embed", "nearest", "predict", "info", "export", "quantize", "index", "plot", "shims"]
    assert [word for line in overview.splitlines() if (word := line[2:].split(" ")[0]) in names] == names
    assert "--install-completion" in overview
    for name in names:
        assert f"Example: {'echo' if name == 'nearest' else 'starspy'}" in run(name, "-h").stdout
    [text] = {run(*words).stdout for words in [("train", "-dim", 3, "--help"), ("help", "train")]}
    assert all(words in text for words in ["starspy train", "Schedule", "-negSearchLimit", "[default: 100]"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give a command: train, test, embed"),
        (["trian"], "did you mean train?"),
        (["help", "trian"], "did you mean train?"),
        (["-thread", "2", "train"], "no command '-thread'"),
        (["--version=1"], "no command"),
        (["__init__"], "no command"),
        (["train.run"], "no command"),
        ([""], "see starspy --help"),
    ],
)
def test_a_wrong_command_gets_one_line(words, message):
    assert message in refusal(*words, status=2)


def test_a_command_imports_no_other_command_and_nothing_slow(model):
    code = "import sys; from starspy.cli.app import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    modules = run("predict", model, "-K", 1, input="w1_1", program=[sys.executable, "-c", code]).stderr.split()
    assert [name for name in modules if name.startswith("starspy.cli.commands.")] == ["starspy.cli.commands.predict"]
    assert not {"pydantic", "rich"}.intersection(modules)


@pytest.fixture
def with_group(tmp_path):
    """Return a `starspy` program whose commands include a package `mock`, with a command `score`."""
    (tmp_path / "mock").mkdir()
    for name, text in {"__init__": GROUP, "score": SCORE}.items():
        write(tmp_path / "mock" / f"{name}.py", text)
    code = f"from starspy.cli import commands; commands.__path__.append({str(tmp_path)!r}); "
    return [sys.executable, "-c", code + "from starspy.__main__ import main; main()"]


def test_a_package_is_a_group(with_group):
    assert run("mock", "score", "--K", 2, "--", "-x", program=with_group).stdout == "['-x'] 2"
    assert "Work with language models." in run("-h", program=with_group).stdout
    [listing] = {run(*words, program=with_group).stdout for words in [("mock", "-help"), ("help", "mock")]}
    assert "Score each line." in listing
    assert "developers" not in listing
    assert "Usage: starspy mock score" in run("help", "mock", "score", program=with_group).stdout
    assert "give a command: score;" in refusal("mock", program=with_group, status=2)
    assert "see starspy mock --help" in refusal("mock", "x", program=with_group, status=2)


@pytest.fixture
def bash(with_group, tmp_path):
    """Return a function that runs a script in bash, with `starspy` on the path and a home of its own."""
    for folder in "bin", "home":
        (tmp_path / folder).mkdir()
    write(tmp_path / "bin" / "starspy", ["#!/bin/sh", f'exec {shlex.join(with_group)} "$@"']).chmod(0o755)
    environment = os.environ | {"HOME": str(tmp_path / "home"), "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    # The last line keeps bash from replacing itself with the command, which asks what shell it was started by.
    return lambda script, **options: run(f"{script}\nexit $?", program=["bash", "-c"], env=environment, **options)


def test_completion_in_bash(bash, tmp_path):
    bash("starspy --install-completion")
    installed = (tmp_path / "home" / ".bash_completions" / "starspy.sh").read_text()
    assert bash("starspy --show-completion").stdout.strip() == installed.strip()

    def offers(line):
        words = ["starspy", *line.split(" ")]
        script = f"source ~/.bashrc; COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; "
        return bash(script + '_starspy_completion starspy; echo "${COMPREPLY[@]}"').stdout.split()

    assert offers("t") == ["train", "test"]
    assert offers("--ver") == ["--version"]
    assert offers("mock ") == ["score"]
    assert offers("mock score -K") == ["-K"]
    assert offers("train -dim 8 -minC") == ["-minCount", "-minCountLabel"]
    assert offers("train -loss ") == ["hinge", "softmax", "warp", "glove"]
    assert offers("predict tags -json t") == ["true"]
    # Given no offer, "-o default" has bash complete the names of files.
    assert offers("train -trainFile da") == offers("predict ") == offers("trian ./") == []
    assert "-o default" in bash("source ~/.bashrc; complete -p starspy").stdout


def test_completion_that_cannot_be_installed_gets_one_line(bash, tmp_path):
    (tmp_path / "home" / ".bashrc").mkdir()
    assert bash("starspy --install-completion", status=1).stderr.count("\n") == 1
