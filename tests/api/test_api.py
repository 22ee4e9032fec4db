import _thread
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import starspy
from starspy.errors import InputError, ModelError, SettingError
from tests.helpers import Topics


def test_it_trains_on_any_iterable_and_prints_nothing(tagged, capfd):
    with tagged.open() as lines:
        from_lines = starspy.train(lines, thread=1)
    assert np.array_equal(from_lines.left, starspy.train(tagged, thread=1).left)
    assert capfd.readouterr() == ("", "")
    starspy.train(tagged, verbose=True)
    assert "epoch 5/5" in capfd.readouterr().err


def test_a_result_for_each_text(model):
    model = starspy.load(model)
    texts = ["w1_1\nw1_2\r", "", "w2_2"]
    assert model.embed(texts).shape == (3, 12)
    assert np.array_equal(model.embed(texts)[0], model.embed("w1_1 w1_2"))
    assert model.embed([]).shape == (0, 12)
    assert [matches[0][0] if matches else None for matches in model.predict(iter(texts))] == [
        "__label__1",
        None,
        "__label__2",
    ]
    assert model.nearest("w2_2", k=1) == [("w2_2", pytest.approx(1))]


def test_views_are_read_only(tagged):
    with pytest.raises(ValueError, match="read-only"):
        starspy.train(tagged).left[0, 0] = 1


def test_errors_are_ours(model):
    with pytest.raises(SettingError, match="did you mean min_count"):
        starspy.train([], minCount=2)
    for keywords in ({"dim": 2.5}, {"dim": True}, {"adagrad": "no"}, {"lr": float("nan")}, {"label": None}):
        with pytest.raises(SettingError):
            starspy.train(["a __label__x", "b __label__y"], **keywords)
    with pytest.raises(ModelError, match="No such file"):
        starspy.load("nowhere")
    for texts in ([b"bytes"], [None], 3):
        with pytest.raises(InputError):
            starspy.load(model).embed(texts)
    with pytest.raises(SettingError, match="no use for among"):
        starspy.load(model).predict("a", among="words")


def test_threads_share_a_model(model):
    shared, batches = starspy.load(model), [Topics(seed).tagged(300) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(shared.predict, batches)) == [starspy.load(model).predict(batch) for batch in batches]


def test_ctrl_c_stops_training_and_its_threads(tagged):
    before = set(threading.enumerate())
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        starspy.train(tagged, epoch=10**9, max_train_time=60)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def test_the_callers_generator_stays_on_its_thread(many_cores):
    database = sqlite3.connect(":memory:")
    database.execute("create table posts(line)")
    database.executemany("insert into posts values (?)", zip(Topics().tagged(9000)))

    def lines():
        return (line for (line,) in database.execute("select line from posts"))

    model = starspy.train(lines(), validation_file=lines(), epoch=1)
    assert len(model.predict(lines())) == len(model.embed(lines())) == len(model.documents(lines())) == 9000
    assert model.test(lines(), filter_file=[lines()])["examples"] == 9000
    database.close()
