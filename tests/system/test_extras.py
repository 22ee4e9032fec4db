"""A feature whose optional dependency is missing says so."""

import sys

import pytest

import starspy


def test_a_missing_extra_says_how_to_install_it(model, tagged, tmp_path, monkeypatch):
    for module in ("optuna", "matplotlib.figure", "usearch.index", "ray"):
        monkeypatch.setitem(sys.modules, module, None)
    for call in (
        lambda: starspy.train(tagged, autotune=1),
        lambda: starspy.train(tagged, ray="local"),
        lambda: starspy.load(model).plot(tmp_path / "m.png"),
        lambda: starspy.load(model).index(tmp_path / "index"),
    ):
        with pytest.raises(starspy.StarspyError, match="pip install"):
            call()
