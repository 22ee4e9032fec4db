"""The commands in the docs run. A block marked `sh`, `python` or `make` is run; one marked `text` is not."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable], "make": ["make", "-f"]}


def blocks_of(page):
    return re.findall(r"^```(sh|python|make)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks_of(page):
        (tmp_path / "block").write_text(code, "utf-8")
        run("block", program=PROGRAMS[language], cwd=tmp_path, env=environment)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_flag_reference_is_current():
    assert run(ROOT / "docs/write_flags.py", program=[sys.executable]).stdout == (ROOT / "docs/flags.md").read_text(
        "utf-8"
    )
