"""`starspy` has each public name, and imports it only when it is used."""

import re
import sys

import pytest

import starspy
from tests.helpers import run


def modules_after(code):
    return run("-c", f"import sys, starspy; {code}; print(*sys.modules)", program=[sys.executable]).stdout.split()


def test_each_public_name_exists():
    assert all(hasattr(starspy, name) for name in starspy.__all__)
    with pytest.raises(AttributeError, match="trian"):
        _ = starspy.trian


def test_results_are_plain_objects(model, tagged):
    model = starspy.load(model)
    assert type(model.predict("w1_1")[0]) is tuple
    metrics = model.test(tagged, per_label=True)
    assert type(metrics) is dict
    assert metrics["per_label"]["__label__1"].keys() == starspy.LabelMetrics.__annotations__.keys()
    assert [key for key in metrics if re.sub("@5$", "@K", key) not in starspy.Metrics.__doc__] == []


def test_the_package_alone_does_not_import_numpy():
    assert "numpy" not in modules_after("starspy.Mode, starspy.Settings")


def test_queries_do_not_import_the_training_code(model):
    assert "starspy.training" not in modules_after(f"starspy.load({str(model)!r}).predict('w1_1')")
