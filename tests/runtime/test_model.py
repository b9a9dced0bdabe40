import gc
import os
import signal
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import lite
from lite.planner.planner import Planner
from lite.runtime import tape

from support import build, noise, op
from support.lifecycle import EAGER_THREADS

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
IMAGES = noise(3, 1, 8, 8)


@pytest.fixture(scope="module")
def digits():
    return lite.load(DIGITS)


def scores(model, images):
    return model.run({"image": images})[model.output_names[0]]


def test_a_run_is_one_call_into_c(digits):
    with mock.patch.object(tape, "lib", wraps=tape.lib) as library:
        scores(digits, IMAGES)
    assert len(library.mock_calls) == 1


def test_inputs_in_any_form_that_keeps_their_meaning(digits):
    read_only, unaligned = IMAGES.copy(), np.frombuffer(b"\0" + IMAGES.tobytes(), np.float32, offset=1)
    read_only.flags.writeable = False
    forms = [IMAGES.tolist(), IMAGES.astype("f8"), IMAGES.astype(">f4"), np.asfortranarray(IMAGES), read_only]
    for form in (*forms, unaligned.reshape(IMAGES.shape), lite.LoDTensor(IMAGES, [])):
        np.testing.assert_array_equal(scores(digits, form), scores(digits, IMAGES))
    assert scores(digits, IMAGES[:0]).shape == (0, 10)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({}, lite.InputError, "no value was fed for 'image'"),
        ({"imag": IMAGES}, lite.InputError, "no input 'imag'; did you mean 'image'"),
        ({"image": IMAGES, "more": IMAGES}, lite.InputError, "no input 'more'"),
        (IMAGES, lite.InputError, "must be a dict"),
        ({"image": IMAGES[0]}, lite.InputError, r"must have rank 4, like \[-1, 1, 8, 8\], but has shape \[1, 8, 8\]"),
        ({"image": IMAGES.astype(np.uint8)}, lite.InputError, "not uint8; scale and normalise"),
        ({"image": [[[[1], [1, 2]]]]}, lite.InputError, "not a regular array"),
        ({"image": None}, lite.InputError, "rank 4"),
        ({"image": lite.LoDTensor(IMAGES, [[1, 2]])}, lite.InputError, "offsets, not lengths"),
        ({"image": lite.LoDTensor(IMAGES, [[0, 2]])}, lite.InputError, "must end at the row count, 3, but ends at 2"),
        ({"image": noise(1, 8, 8, 1)}, lite.ShapeError, r"conv2d.*'image'.*must have 1 channels.*not 8"),
        ({"image": noise(1, 1, 12, 8)}, lite.ShapeError, "matmul_v2.*has rows of 768.*needs rows of 512"),
    ],
)
def test_bad_inputs_are_named_and_the_model_goes_on(digits, inputs, error, message):
    before = scores(digits, IMAGES)
    with pytest.raises(error, match=message):
        digits.run(inputs)
    np.testing.assert_array_equal(scores(digits, IMAGES), before)


def test_ids_are_converted_only_when_they_keep_their_values():
    table = noise(5, 2)
    model = build([op("lookup_table_v2", {"W": "w", "Ids": "x"}, "y")], {"x": np.zeros(1, np.int32)}, {"w": table})
    np.testing.assert_array_equal(model.run({"x": [4, 0]})["y"], table[[4, 0]])
    for ids, message in (([1.0], "must be int32, not float64"), ([2**32], "do not fit"), ([5], "from 0 to 4")):
        with pytest.raises(lite.InputError, match=message):
            model.run({"x": ids})


@pytest.mark.parametrize("target", [None, "reference"])
@pytest.mark.parametrize("optimize", [True, False])
def test_the_caller_owns_each_output(target, optimize):
    feeds = {"x": np.ones((2, 3), np.float32)}
    ops = [op("reshape2", "x", "view", shape=[6]), op("relu", "x", "y"), op("assign", "y", "same")]
    model = build(
        ops, feeds, {"w": feeds["x"].copy()}, ["x", "w", "view", "y", "same"], target=target, optimize=optimize
    )
    for _ in range(2):
        for output in model.run(feeds).values():
            assert (output == 1).all()
            output[...] = 5
    assert (feeds["x"] == 1).all()


def test_a_variable_may_be_written_twice():
    feeds = {"x": np.array([-1, 2], np.float32)}
    ops = [op("scale", "x", "old", scale=2), op("relu", "x", "x"), op("elementwise_add", {"X": "x", "Y": "w"}, "w")]
    model = build(ops, feeds, {"w": np.ones(2, np.float32)}, ["old", "x", "w"])
    for _ in range(2):
        assert {name: value.tolist() for name, value in model.run(feeds).items()} == {
            "old": [-2, 4],
            "x": [0, 2],
            "w": [1, 3],
        }


def test_shapes_may_come_from_values_that_are_fed_or_computed():
    feeds = {"x": noise(12), "shape": np.array([3, 4]), "shapes": np.array([[2, 6], [4, 3]]), "row": np.array(0)}
    ops = [
        op("reshape2", {"X": "x", "Shape": "shape"}, "fed"),
        op("lookup_table_v2", {"W": "shapes", "Ids": "row"}, "picked"),
        op("reshape2", {"X": "x", "Shape": "picked"}, "computed"),
    ]
    model = build(ops, feeds, fetch=["fed", "computed"])
    for shape, row in (((3, 4), 0), ((12, 1), 1), ((3, 4), 1)):
        feeds["shape"][:], feeds["row"][...] = shape, row
        assert [output.shape for output in model.run(feeds).values()] == [shape, tuple(feeds["shapes"][row])]


def test_results_do_not_depend_on_earlier_shapes_and_the_cache_is_bounded():
    def model():
        ops = [op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "y"}, paddings=1)]
        return build(ops, {"x": noise(1, 16, 4, 4)}, {"w": noise(16, 16, 3, 3)}, tuning={"cached_plans": 3})

    used = model()
    for size in (2, 30, 6, 2, 14, 5, 30, 3):  # on three different kernels
        feeds = {"x": noise(1, 16, size, size)}
        np.testing.assert_array_equal(used.run(feeds)["y"], model().run(feeds)["y"])
    assert len(used._steps[0]._plans) == 3


def threaded_model():
    ops = [op("softmax", "x", "a"), op("cast", "a", "b", out_dtype="float64"), op("sin", "b", "c")]
    ops += [op("cast", "c", "d", out_dtype="float32"), op("tanh", "d", "y")]
    return build(ops, {"x": noise(1, 1)}, threads=2, tuning=EAGER_THREADS | {"cached_plans": 4})


def test_threads_share_a_model():
    model, inputs = threaded_model(), [noise(rows, 50) for rows in range(1, 11)] * 30
    expected = [threaded_model().run({"x": x})["y"] for x in inputs[:10]] * 30
    with ThreadPoolExecutor(4) as pool:
        for got, wanted in zip(pool.map(lambda x: model.run({"x": x})["y"], inputs), expected):
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_model_works_after_a_fork():
    model, feeds = threaded_model(), {"x": noise(64, 50)}
    expected = model.run(feeds)["y"]
    child = os.fork()
    if child == 0:
        is_right = np.array_equal(model.run(feeds)["y"], expected)
        del model
        os._exit(0 if is_right else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_model_works_after_a_fork_that_meets_another_thread_planning(monkeypatch):
    model, feeds = threaded_model(), {"x": noise(64, 50)}
    expected = threaded_model().run(feeds)["y"]
    is_planning, plan = threading.Event(), Planner.plan

    def plan_slowly(*arguments):
        is_planning.set()
        time.sleep(0.05)
        return plan(*arguments)

    monkeypatch.setattr(Planner, "plan", plan_slowly)
    other = threading.Thread(target=model.run, args=[{"x": noise(3, 50)}])
    other.start()
    is_planning.wait()
    child = os.fork()
    if child == 0:
        signal.alarm(20)  # ends a deadlock
        os._exit(0 if np.array_equal(model.run(feeds)["y"], expected) else 1)
    other.join()
    assert os.waitpid(child, 0)[1] == 0


def test_dropping_a_model_frees_its_memory_and_its_threads_at_once():
    gc.collect()
    before = set(os.listdir("/proc/self/task"))
    model = threaded_model()
    model.run({"x": noise(64, 50)})
    (worker,) = set(os.listdir("/proc/self/task")) - before
    memory = weakref.ref(model._idle_contexts[0].memory)
    del model
    assert memory() is None
    for _ in range(1000):  # the kernel lists a joined thread a moment longer
        if worker not in os.listdir("/proc/self/task"):
            return
        threading.Event().wait(0.01)
    pytest.fail("the worker thread is still there")


def test_the_callers_floating_point_mode_is_restored(digits):
    scores(digits, IMAGES)
    assert np.float32(1e-38) / np.float32(100) > 0


def test_a_profile_times_every_step(digits):
    report = digits.profile({"image": IMAGES}, runs=3)
    assert report.peak_rate > 0
    assert all(step.seconds > 0 and step.bytes_moved > 0 and step.in_c for step in report.steps)
    assert report.steps[0].multiply_adds == 3 * 64 * 16 * 9
    assert [event["cat"] for event in report.chrome_trace()["traceEvents"]] == [step.kernel for step in report.steps]


def test_memory_is_given_back_after_a_very_large_input():
    small = {"x": noise(4, 1000)}
    model = build([op("softmax", "x", "a"), op("softmax", "a", "y")], small)
    expected = model.run(small)["y"]
    model.run({"x": np.zeros((10_000, 1000), np.float32)})
    (context,) = model._idle_contexts
    assert len(context.memory) >= 40e6
    for _ in range(10):
        np.testing.assert_array_equal(model.run(small)["y"], expected)
    assert len(context.memory) < 1e6
