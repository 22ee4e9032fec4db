"""Plots: their memory, odd names, and fonts."""

import os
import sys
from xml.etree import ElementTree

import pytest

import starspy
from tests.helpers import Topics, run, vectors_file

pytestmark = pytest.mark.unsanitized
RARE = "\U0010fffd"  # for private use, so no installed font has it


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_plot_takes_little_memory(tmp_path):
    model = vectors_file(tmp_path / "m.tsv", {f"word{n}": [n % 7, n % 11, n % 13, 1] for n in range(200)})
    script = "import starspy, sys; starspy.load(sys.argv[1]).plot(sys.argv[2]); print(open('/proc/self/status').read())"
    status = run(model, tmp_path / "m.png", program=[sys.executable, "-c", script]).stdout
    assert int(status.split("VmHWM:")[1].split()[0]) < 300_000


@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_control_characters_are_shown_as_escapes(tmp_path, format):
    names = ["a\x01b", "\x1b[0m", "c\x7f", "d\x85", "e\uffff", "f\u2028", "<--&", "g\udcff", "h\ufeff"]
    model = vectors_file(tmp_path / "m.tsv", {name: [n, 1, n % 3] for n, name in enumerate(names)})
    path = tmp_path / f"m.{format}"
    assert run("plot", model, "-output", path).stderr == f"saved {path}\n"
    if format == "svg":
        ElementTree.parse(path)
        assert "a\\x01b" in path.read_text("utf-8")


@pytest.mark.parametrize("rows", [[[1]], [[1], [2]], [[0, 0]] * 3, [[1, 2]] * 5])
def test_few_or_equal_vectors_can_be_drawn(tmp_path, rows):
    model = vectors_file(tmp_path / "m.tsv", {f"word{n}": row for n, row in enumerate(rows)})
    starspy.load(model).plot(tmp_path / "m.svg")
    assert "word0" in (tmp_path / "m.svg").read_text("utf-8")


def install_font(folder, character):
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs, font = {".notdef": TTGlyphPen(None).glyph(), "triangle": pen.glyph()}, FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(character): "triangle"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (800, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangle", "styleName": "Regular", "psName": "Triangle"})
    font.setupOS2()
    font.setupPost()
    folder.mkdir()
    font.save(folder / "triangle.ttf")
    (folder / "damaged.ttf").write_bytes(b"no font")


def test_a_missing_font_is_reported_and_used_once_installed(tmp_path):
    model = vectors_file(tmp_path / "m.tsv", {f"__label__{RARE}": [1, 0], "word": [0, 1]})
    path = tmp_path / "m.svg"
    env = os.environ | {"XDG_DATA_HOME": str(tmp_path), "MPLCONFIGDIR": str(tmp_path / "settings")}
    assert "no installed font can draw 1 name" in run("plot", model, "-output", path, env=env).stderr
    install_font(tmp_path / "fonts", RARE)
    assert run("plot", model, "-output", path, env=env).stderr == f"saved {path}\n"
    assert "Triangle" in path.read_text("utf-8")


def test_a_plot_shows_names_as_text(tmp_path):
    lines = [*Topics().tagged(100), "$\\bad$ 饺子 caf\udce9 __label__$^$"]
    starspy.train(lines, validation_file=lines, model=tmp_path / "m")
    run("plot", tmp_path / "m", "-output", tmp_path / "m.png")
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    run("plot", tmp_path / "m.tsv", "-output", tmp_path / "m.svg")
    assert "$^$" in (tmp_path / "m.svg").read_text("utf-8")
