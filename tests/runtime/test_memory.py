"""Memory levels off, goes back, and runs out with an exception."""

import gc
import json
import tracemalloc
import weakref
from unittest import mock

import numpy as np
import pytest

import lite
from lite.core import Body, OpDesc
from lite.runtime import executor
from lite.runtime.context import Context

from support import build, noise, op
from support.processes import run_python

TWO_STEPS = [op("softmax", "x", "a"), op("softmax", "a", "y")]
SMALL = {"x": noise(4, 1000)}


def rows(count):
    return {"x": np.zeros((count, 1000), np.float32)}


def arena_bytes(model):
    return sum(len(context.memory) for context in (*model._idle_contexts, *model._large_contexts))


@pytest.fixture
def limit_memory():
    before = lite.set_limits()
    yield lambda size: lite.set_limits(memory_bytes=size)
    lite.set_limits(**before)


def test_memory_levels_off_over_2000_shapes():
    run_python("""
        ops = [
            op("conv2d", dict(Input="x", Filter="w"), dict(Output="a"), paddings=1),
            op("bilinear_interp_v2", "a", "b", scale=[1.5, 1.5]),
            op("sin", "b", "c"),
            op("pool2d", "c", "y", pooling_type="max", ksize=2),
        ]
        model = build(ops, dict(x=noise(1, 8, 4, 4)), dict(w=noise(8, 8, 3, 3)), threads=2)
        shapes = np.random.default_rng(0).permutation([(h, w) for h in range(4, 44) for w in range(4, 54)])
        gc.disable()
        sizes = []
        for part in np.split(shapes, [600]):
            for shape in part:
                model.run(dict(x=np.ones((1, 8, *shape), np.float32)))
            sizes.append(resident_bytes())
        assert sizes[1] - sizes[0] < 1 << 20, sizes
    """)


def test_the_cache_of_plans_is_bounded_in_bytes_too():
    ops = [op("fill_any_like", "x", "ones", value=1), op("elementwise_add", {"X": "x", "Y": "ones"}, "y")]
    model = build(ops, SMALL)
    with mock.patch.object(executor, "_CACHED_PLAN_BYTES", 1_000_000):
        for count in (*range(50, 70), 300, 4):
            assert (model.run(rows(count))["y"] == 1).all()
            plans = model._steps[0]._plans.values()
            assert len(plans) == 1 or 4000 * count < sum(plan.own_bytes for plan in plans) <= 1_000_000


def test_memory_goes_back_at_once_after_a_lone_very_large_input():
    run_python("""
        model = build([op("softmax", "x", "a"), op("softmax", "a", "y")], dict(x=noise(1, 1)))
        x, before = np.zeros((35_000, 1000), np.float32), resident_bytes()
        model.run(dict(x=x))
        assert resident_bytes() - before < 10e6
    """)


def test_memory_goes_back_after_some_smaller_inputs():
    model = build(TWO_STEPS, SMALL)
    expected = model.run(SMALL)["y"]
    model.run(rows(10_000))
    assert arena_bytes(model) >= 40e6
    model._idle_contexts.append(Context(model._program, 1))  # as when another thread's run ends later
    for _ in range(10):
        np.testing.assert_array_equal(model.run(SMALL)["y"], expected)
    assert arena_bytes(model) < 1e6


@pytest.mark.parametrize("optimize", [True, False])
def test_a_dropped_model_leaves_nothing_for_the_collector(optimize):
    def use_a_model():
        ops = [
            op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "a"}, paddings=1),
            op("relu", "a", "b"),
            op("sin", "b", "c"),
            op("conv2d", {"Input": "c", "Filter": "v"}, {"Output": "y"}),
        ]
        feeds = {"x": noise(1, 128, 16, 16)}
        model = build(ops, feeds, {"w": noise(128, 128, 3, 3), "v": noise(512, 128, 1, 1)}, optimize=optimize)
        model.run(feeds)
        mapped = (*model._steps[0]._planner.store.arrays, model._idle_contexts[0].memory)
        return [weakref.ref(array.base) for array in mapped]

    use_a_model()  # imports its ops
    gc.disable()
    tracemalloc.start()
    try:
        assert not any(mapping() is not None for mapping in use_a_model())
        assert tracemalloc.get_traced_memory()[0] < 100_000
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("ops", ["op('softmax', 'x', 'a'), op('softmax', 'a', 'y')", "op('sin', 'x', 'y')"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_running_out_of_memory_is_a_lite_error(ops, dtype):
    run_python(f"""
        small, large = dict(x=noise(4, 1000)), dict(x=np.zeros((100_000, 1000), "{dtype}"))
        model = build([{ops}], small)
        expected = model.run(small)
        allow_more_bytes(100_000_000)
        with pytest.raises(lite.LiteError, match="out of memory|Unable to allocate"):
            model.run(large)
        np.testing.assert_equal(model.run(small), expected)
    """)


def test_running_out_of_memory_while_loading_is_a_lite_error(tmp_path):
    np.savez_compressed(tmp_path / "weights.npz", w=np.zeros((3000, 3000), np.float32))
    product = {"type": "matmul_v2", "inputs": {"X": "x", "Y": "w"}, "outputs": {"Out": "y"}}
    inputs = [{"name": "x", "dtype": "float32", "shape": [1, 3000]}]
    model = {"inputs": inputs, "outputs": ["y"], "weights": "weights.npz", "ops": [product]}
    (tmp_path / "model.json").write_text(json.dumps(model))
    run_python(f"""
        lite.load({str(tmp_path)!r})
        allow_more_bytes(20_000_000)
        with pytest.raises(lite.LiteError, match="out of memory|Unable to allocate"):
            lite.load({str(tmp_path)!r})
    """)


def test_a_model_runs_when_no_thread_can_be_started():
    run_python("""
        import lite.runtime.long_calls, lite.runtime.tape

        lite.runtime.tape._LONG_WORK = 0
        feeds, ops = dict(x=noise(64, 50)), [op("softmax", "x", "y")]
        model = build(ops, feeds, threads=64, tuning=EAGER_THREADS)
        model._steps[0].find_plan(feeds)
        allow_more_bytes(1_000_000)  # less than a stack
        assert np.allclose(model.run(feeds)["y"].sum(1), 1)
    """)


def test_the_memory_limit_counts_the_arena_and_the_outputs(limit_memory):
    model = build(TWO_STEPS, SMALL)
    model.run(rows(100))
    limit_memory(700_000)
    with pytest.raises(lite.ShapeError, match=r"softmax.*needs 12\d{5} bytes, past the limit memory_bytes=700000"):
        model.run(rows(100))
    model.run(rows(50))


@pytest.mark.parametrize("target", [None, "reference"])
def test_the_memory_limit_counts_only_what_is_held_at_one_time(limit_memory, target):
    names = ["x", *"abcdefgh"]
    ops = [op(("sin", "relu")[index % 2], *names[index : index + 2]) for index in range(8)]
    limit_memory(1_700_000)
    build(ops, SMALL, target=target).run(rows(100))
    with pytest.raises(lite.ShapeError, match="memory_bytes"):
        build(ops, SMALL, fetch=names[1:], target=target).run(rows(100))


def test_the_memory_limit_counts_constants_made_while_planning(limit_memory):
    ops = [op("fill_any_like", "x", name, value=1) for name in "abcdefgh"]
    limit_memory(1_000_000)
    with pytest.raises(lite.ShapeError, match=r"fill_any_like \(writing 'c'\).*memory_bytes"):
        build([*ops, op("sum", [*"abcdefgh"], "y")], SMALL).run(rows(100))


def test_the_memory_limit_stops_a_loop_that_fills_an_array(limit_memory):
    body = [op("relu", "x", "y"), op("write_to_array", {"X": "y", "I": "i"}, "kept"), op("increment", "i", "i")]
    loop = OpDesc("while", {"Condition": "go"}, {"Out": ["kept", "i"]}, body=Body(body))
    feeds = {**SMALL, "go": np.array([True]), "i": np.array([0])}
    model = build([loop, op("lod_array_length", "kept", "length")], feeds)
    limit_memory(1_000_000)
    with pytest.raises(lite.ShapeError, match="memory_bytes"):
        model.run(feeds)
