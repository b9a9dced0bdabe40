"""Ctrl-C reaches the caller, and the model works afterwards."""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest

import lite

from support import build, noise, op
from support.lifecycle import EAGER_THREADS
from support.processes import run_python

PRESS_CTRL_C = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
"""


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_a_tape_that_would_take_many_minutes(threads):
    run_python(f"""
        ops = [op("matmul_v2", dict(X=f"x{{i}}", Y="x0"), f"x{{i + 1}}") for i in range(3000)]
        small, large = dict(x0=np.eye(3, dtype="f4")), dict(x0=np.eye(2000, dtype="f4"))
        model = build(ops, small, threads={threads}, optimize=False, target="generic")
        model._steps[0].find_plan(large)
        tasks = len(os.listdir("/proc/self/task"))
        {PRESS_CTRL_C}
        with pytest.raises(KeyboardInterrupt):
            model.run(large)
        assert (model.run(small)["x3000"] == np.eye(3)).all()
        del model, large
        while len(os.listdir("/proc/self/task")) > tasks:  # C stops after its step
            time.sleep(0.01)
    """)


def test_ctrl_c_need_not_wait_for_a_long_step_and_nor_need_the_exit():
    run_python(f"""
        feeds = dict(x=np.zeros((1, 64, 500, 500), "f4"))
        ops = [op("conv2d", dict(Input="x", Filter="w"), dict(Output="y"))]
        model = build(ops, feeds, dict(w=np.ones((64, 64, 31, 31), "f4")), target="generic")
        model._steps[0].find_plan(feeds)
        {PRESS_CTRL_C}
        with pytest.raises(KeyboardInterrupt):
            model.run(feeds)
        assert any(thread.daemon for thread in threading.enumerate())
    """)


def test_a_long_tape_gives_its_results_and_its_errors(monkeypatch):
    monkeypatch.setattr("lite.runtime.tape._LONG_WORK", 0)
    table = noise(5, 2)
    model = build([op("lookup_table_v2", {"W": "w", "Ids": "x"}, "y")], {"x": np.zeros(1, np.int32)}, {"w": table})
    with pytest.raises(lite.InputError, match="from 0 to 4"):
        model.run({"x": [5, 0]})
    np.testing.assert_array_equal(model.run({"x": [4, 0]})["y"], table[[4, 0]])


def test_ctrl_c_ends_an_endless_loop():
    run_python(f"""
        from lite.core import Body, OpDesc

        lite.set_limits(loop_iterations=2**30)
        loop = OpDesc("while", dict(Condition="go"), dict(Out="x"), body=Body([op("tanh", "x", "x")]))
        feeds = dict(x=noise(100), go=np.array([True]))
        model = build([loop], feeds)
        {PRESS_CTRL_C}
        with pytest.raises(KeyboardInterrupt):
            model.run(feeds)
        assert (model.run(feeds | dict(go=np.array([False])))["x"] == feeds["x"]).all()
    """)


def interrupted_at(line_count, function):
    """Whether `function` came to that many distinct lines of the engine, and was interrupted before the last."""
    engine, seen = str(Path(lite.__file__).parent), set()

    def trace(frame, event, argument):
        name = frame.f_code.co_filename
        if not name.startswith(engine):
            return None
        # Only first visits count. Tracing comes back to a `with` just before its exit, where no signal is handled.
        if event == "line" and (name, frame.f_lineno) not in seen:
            seen.add((name, frame.f_lineno))
            if len(seen) == line_count:
                raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        function()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


def test_a_model_survives_an_interruption_at_any_line():
    ops = [
        op("conv2d", {"Input": "x", "Filter": "w", "Bias": "b"}, {"Output": "a"}, paddings=1),
        op("sin", "a", "s"),
        op("fill_any_like", "s", "ones", value=1),
        op("elementwise_add", {"X": "s", "Y": "ones"}, "t"),
        op("reshape2", {"X": "t", "Shape": "shape"}, "r"),
        op("softmax", "r", "p"),
        op("matmul_v2", {"X": "p", "Y": "v"}, "y"),
    ]
    weights = {"w": noise(8, 8, 3, 3), "b": noise(8), "v": noise(8, 5)}
    inputs = [{"x": noise(1, 8, size, size), "shape": np.array([size, -1, 8])} for size in (3, 14, 5)]

    def new_model():
        return build(ops, inputs[0], weights, optimize=False, threads=2, tuning=EAGER_THREADS)

    expected = list(map(new_model().run, inputs))
    for earlier_runs in (0, 1):
        for line_count in itertools.count(1):
            model = new_model()
            list(map(model.run, inputs[:earlier_runs]))
            if not interrupted_at(line_count, lambda: model.run(inputs[earlier_runs])):  # noqa: B023
                break
            for feeds, wanted in zip(inputs, expected):
                assert model.run(feeds)["y"].tobytes() == wanted["y"].tobytes(), line_count
        assert line_count > 300
