from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lite import LiteError
from lite.core.limits import limits
from lite.planner.planner import Planner

from support import assert_close, build, noise, op
from support.programs import block, check_program, constant, counted_loop

X = np.array([1, 2], np.float32)
NOTHING = np.zeros(0, np.float32)


def doubled(source, out):
    return op("scale", source, out, scale=2.0)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_loop_overwrites_the_variables_around_it(count):
    ops = [op("assign", "x", "before"), *counted_loop([doubled("x", "x")])]
    check_program(ops, {"x": X, "n": [count]}, {"x": X * 2**count, "before": X, "i": [count]})


def test_a_loop_may_overwrite_a_weight_for_one_run_only():
    check_program(counted_loop([doubled("w", "w")]), {"n": [2]}, {"w": X * 4}, weights={"w": X})


def test_nested_loops_and_growing_shapes():
    inner = counted_loop([op("concat", ["x", "j"], "x")], counter="j", end="i")
    check_program(counted_loop(inner), {"x": [9], "n": [4]}, {"x": [9, 0, 0, 1, 0, 1, 2]})


def test_a_variable_set_in_one_iteration_lasts_through_the_next():
    is_second = [constant("one", 1), op("equal", {"X": "i", "Y": "one"}, "is_second")]
    branch = block("conditional_block", {"Cond": "is_second"}, [op("assign", "i", "found")], ["found"])
    check_program(counted_loop([*is_second, branch], ["found"]), {"n": [4]}, {"found": [1]})


def test_an_explicit_loop_passes_its_state_on_all_at_once():
    body = [op("increment", "i", "next"), op("less_than", {"X": "next", "Y": "n"}, "more")]
    inputs = {"Condition": "go", "Initial": ["zero", "x", "w"]}
    loop = block("while", inputs, body, ["count", "y", "z"], ["i", "a", "b"], ["more", "next", "b", "a"])
    check_program([constant("zero", 0), loop], {"go": True, "x": X, "n": [3]}, {"y": -X}, weights={"w": -X})


@pytest.mark.parametrize("op_type", ["conditional_block", "conditional_block_infer"])
def test_a_skipped_branch_leaves_variables_as_they_were_or_empty(op_type):
    ops = [block(op_type, {"Cond": "c"}, [doubled("x", "x"), doubled("x", "y")], ["y"])]
    check_program(ops, {"c": True, "x": X}, {"x": X * 2, "y": X * 4})
    check_program(ops, {"c": False, "x": X}, {"x": X, "y": NOTHING})


def test_a_branch_can_depend_on_its_inputs_being_filled():
    ops = [block("conditional_block", {"Input": ["x"]}, [constant("y", 7)], ["y"], is_scalar_condition=False)]
    check_program(ops, {"x": X}, {"y": [7]})
    check_program(ops, {"x": NOTHING}, {"y": NOTHING})


@pytest.mark.parametrize(("condition", "expected"), [(True, X * 2), (False, X)])
def test_two_explicit_branches_make_an_if_else(condition, expected):
    then = block("conditional_block", {"Cond": "c"}, [doubled("x", "t")], ["partial"], yields=["t"])
    otherwise = block("conditional_block", {"Cond": "c", "Initial": "partial"}, [], ["y"], yields=["x"], run_if=False)
    check_program([then, otherwise], {"c": condition, "x": X}, {"y": expected})


def test_the_caller_owns_a_result_that_passed_through_untouched():
    feeds = {"x": X.copy(), "n": np.array([0])}
    result = build(counted_loop([doubled("x", "x")]), feeds, fetch=["x"]).run(feeds)["x"]
    assert not np.shares_memory(result, feeds["x"])


def recurrence():
    """A model of h = relu(h @ w + b + x[i]) for each i, and the same as a function."""
    weights = {"w": noise(4, 4) / 2, "b": noise(4)}
    row = {"Input": "x", "StartsTensor": "i", "EndsTensor": "next"}
    body = [
        *(op("increment", "i", "next"), op("slice", row, "row", axes=[0])),
        op("matmul_v2", {"X": "h", "Y": "w"}, "product"),
        op("elementwise_add", {"X": "product", "Y": "b"}, "biased"),
        op("elementwise_add", {"X": "biased", "Y": "row"}, "sum"),
        *(op("relu", "sum", "h"), op("exp", "h", "unread")),
    ]
    feeds = {"x": noise(9, 4), "h": noise(1, 4), "n": np.array([9])}

    def expected(count):
        h = feeds["h"]
        for row in feeds["x"][:count]:
            h = np.maximum(h @ weights["w"] + weights["b"] + row, 0)
        return h

    return build(counted_loop(body, ["unread"]), feeds, weights, ["h"]), feeds, expected


def test_a_body_is_rewritten_and_runs_in_c():
    model, feeds, _ = recurrence()
    report = model.profile(feeds, runs=1)
    kernels = {each.type: each.kernel for each in report.ops}
    assert "exp" not in kernels and "fill_constant" not in kernels
    assert sum(each.type == "elementwise_add" for each in report.ops) < 2
    assert sum(step.multiply_adds for step in report.steps if step.in_c) == 9 * 4 * 4


def test_a_body_is_not_planned_again_for_each_iteration(monkeypatch):
    model, feeds, expected = recurrence()
    model.run(feeds | {"n": np.array([2])})
    monkeypatch.delattr(Planner, "plan")
    assert_close(model.run(feeds)["h"], expected(9))


def test_threads_share_a_model_with_a_loop():
    model, feeds, expected = recurrence()
    counts = list(range(10)) * 10
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda count: model.run(feeds | {"n": np.array([count])})["h"], counts))
    for count, result in zip(counts, results):
        assert_close(result, expected(count))


def test_rewrites_do_not_rely_on_a_rank_that_the_loop_changes():
    weights = {"w": noise(2, 2), "b": noise(2)}
    body = [
        op("matmul_v2", {"X": "x", "Y": "w"}, "product"),
        op("elementwise_add", {"X": "product", "Y": "b"}, "biased", axis=1),
        op("stack", ["biased", "biased"], {"Y": "x"}),
    ]
    once = np.stack([noise(2, 2, seed=1) @ weights["w"] + weights["b"]] * 2)
    twice = np.stack([once @ weights["w"] + weights["b"][:, None]] * 2)
    check_program(counted_loop(body), {"x": noise(2, 2, seed=1), "n": [2]}, {"x": twice}, weights)


def test_an_endless_loop_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "loop_iterations", 5)
    feeds = {"n": np.array([5])}
    model = build(counted_loop([]), feeds, fetch=["i"])
    assert model.run(feeds)["i"] == 5
    with pytest.raises(LiteError, match="limit loop_iterations=5"):
        model.run({"n": np.array([6])})


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (block("while", {"Condition": "x"}, [doubled("x", "y")], ["y"]), "must be one bool"),
        (block("conditional_block", {}, [doubled("x", "y")], ["y"]), "needs one condition"),
        (block("while", {"Condition": "c"}, [op("warp", "x", "y"), op("weft", "x", "y")], ["y"]), "ops: warp, weft"),
        (block("while", {"Condition": "c"}, [doubled("z", "y")], ["y"]), "'z', which is no input"),
        (block("while", {"Condition": "c"}, [], ["y"], yields=["x"]), "needs 2 yields"),
        (block("conditional_block", {"Cond": "c"}, [doubled("x", "y")]), "'y' is written by no op"),
        (block("relu", {"X": "x"}, [], ["y"]), "not a control-flow op"),
        (op("while", {"Condition": "c"}, "y"), "needs a body"),
        (
            block("while", {"Condition": "c", "Initial": "x"}, [op("create_array", {}, "a")], ["y"], yields=["c", "a"]),
            "from dense to array",
        ),
    ],
)
def test_refusals(faulty, message):
    feeds = {"c": np.array(True), "x": X}
    with pytest.raises(LiteError, match=message):
        build([faulty], feeds, fetch=["y"]).run(feeds)
