"""Depth-first chains, threads and memory placement. tests/runtime/test_random_graphs.py covers their results widely."""

import numpy as np

from support import build, noise, op

FEEDS = {"x": noise(1, 8, 96, 96)}
WEIGHTS = {"expand": noise(96, 8, 1, 1), "depthwise": noise(96, 1, 3, 3), "project": noise(8, 96, 1, 1)}
BLOCK = [
    op("conv2d", {"Input": "x", "Filter": "expand"}, {"Output": "wide"}),
    op("conv2d", {"Input": "wide", "Filter": "depthwise"}, {"Output": "mixed"}, groups=96, paddings=1),
    op("conv2d", {"Input": "mixed", "Filter": "project"}, {"Output": "y"}),
]


def test_a_chain_keeps_large_intermediates_out_of_memory_and_changes_no_bit():
    plain = build(BLOCK, FEEDS, WEIGHTS, tuning={"chain_min_bytes": 2**40})
    for threads in (1, 2, 3):
        chained = build(BLOCK, FEEDS, WEIGHTS, threads=threads)
        report = chained.profile(FEEDS, runs=0)
        assert [step.chain for step in report.steps if step.kernel != "copy"] == [1, 1, 1]
        assert report.arena_bytes < plain.profile(FEEDS, runs=0).arena_bytes / 4
        np.testing.assert_array_equal(chained.run(FEEDS)["y"], plain.run(FEEDS)["y"])


def test_an_intermediate_that_is_fetched_stays_whole():
    report = build(BLOCK, FEEDS, WEIGHTS, ["wide", "y"]).profile(FEEDS, runs=0)
    assert [step.chain for step in report.steps if step.kernel != "copy"] == [None, 1, 1]


def test_small_work_stays_on_one_thread():
    model = build(BLOCK, FEEDS, WEIGHTS, threads=2)
    assert {step.threads for step in model.profile(FEEDS, runs=0).steps} == {2}
    assert {step.threads for step in model.profile({"x": noise(1, 8, 4, 4)}, runs=0).steps} == {1}


def test_a_long_model_reuses_its_memory():
    feeds = {"t0": noise(100, 100)}
    ops = [op("softmax", f"t{index}", f"t{index + 1}") for index in range(50)]
    assert build(ops, feeds).profile(feeds, runs=0).arena_bytes == 2 * feeds["t0"].nbytes


def test_convolutions_write_straight_into_a_concatenation():
    ops = [op("conv2d", {"Input": "x", "Filter": "expand"}, {"Output": name}) for name in "ab"]
    ops += [op("concat", ["a", "b"], "both", axis=1), op("pool2d", "both", "y", pooling_type="max", ksize=96)]
    report = build(ops, FEEDS, WEIGHTS).profile(FEEDS, runs=0)
    assert "concat" not in {step.type for step in report.steps}
