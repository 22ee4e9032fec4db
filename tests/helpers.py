import json
import os
import random
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures" / "starspace"
COMMAND = [sys.executable, "-m", "starspy"]


def run(*arguments, input=None, status=0, program=COMMAND, **options):
    """Run the command. Output comes back as text, with odd bytes escaped and line ends untouched."""
    input = input.encode("utf-8", "surrogateescape") if isinstance(input, str) else input
    result = subprocess.run(
        [*program, *map(os.fspath, map(_word, arguments))], input=input or b"", capture_output=True, **options
    )
    result.stdout, result.stderr = (text.decode("utf-8", "surrogateescape") for text in (result.stdout, result.stderr))
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def _word(argument):
    return argument if isinstance(argument, str | Path) else str(argument)


def refusal(*arguments, status=1, **options):
    """The one line that a refused command prints."""
    result = run(*arguments, status=status, **options)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def figures(*arguments):
    return json.loads(run("test", *arguments, "-json", "true").stdout)


def write(path, content):
    if not isinstance(content, str | bytes):
        content = "".join(f"{line}\n" for line in content)
    path.write_bytes(content.encode("utf-8", "surrogateescape") if isinstance(content, str) else content)
    return path


def vectors_file(path, rows):
    """A .tsv, as a way to give a model the rows that a test wants."""
    return write(path, [name + "".join(f"\t{float(value)!r}" for value in row) for name, row in rows.items()])


def peak_megabytes(*arguments):
    """The peak memory of a command that succeeds. A small parent starts it, since a child inherits its peak."""
    code = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    code += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    return int(run(*arguments, program=[sys.executable, "-c", code, *COMMAND]).stdout) / 1024


def posts(count, labels, seed=0):
    """Lines in which a third of the words tell the label, and the rest are common to all."""
    draw = random.Random(seed)

    def word(label):
        return f"t{label}_{draw.randrange(40)}" if draw.random() < 0.35 else f"w{draw.randrange(300)}"

    return [f"__label__{label} {' '.join(word(label) for _ in range(10))}" for label in draw.choices(labels, k=count)]


class Topics:
    """Text with a planted structure: each of eight topics has its own words and labels."""

    def __init__(self, seed=0):
        self.random = random.Random(seed)

    def words(self, topic, count=6):
        return " ".join(f"w{topic}_{self.random.randrange(12)}" for _ in range(count))

    def labels(self, topic, count):
        return " ".join(f"__label__{topic}_{item}" for item in self.random.sample(range(6), count))

    def lines(self, count, make):
        return [make(self.random.randrange(8)) for _ in range(count)]

    def tagged(self, count):
        return self.lines(count, lambda topic: f"{self.words(topic)} the __label__{topic}")

    def baskets(self, count):
        return self.lines(count, lambda topic: self.labels(topic, 3))

    def passages(self, count):
        return self.lines(count, lambda topic: "\t".join(self.words(topic, 4) for _ in range(3)))
