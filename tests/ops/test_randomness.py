import numpy as np
import pytest

from support import build, check_op, noise, op, refusal, run_op

F = np.float32
MANY = {"shape": [100, 200], "seed": 7}


@pytest.mark.parametrize("suffix", ["", "_batch_size_like"])
def test_distributions(suffix):
    inputs, shape = ({"Input": noise(90)}, (90, 200)) if suffix else ({}, (100, 200))
    uniform = run_op(f"uniform_random{suffix}", inputs, MANY | {"min": 2, "max": 6})
    normal = run_op(f"gaussian_random{suffix}", inputs, MANY | {"mean": 3, "std": 2, "dtype": 6})
    assert (uniform.shape, uniform.dtype, normal.shape, normal.dtype) == (shape, F, shape, np.float64)
    assert np.quantile(uniform, [0, 0.25, 0.5, 1]) == pytest.approx([2, 3, 4, 6], abs=0.05)
    assert np.quantile(normal, [0.1587, 0.5, 0.8413]) == pytest.approx([1, 3, 5], abs=0.08)


def test_truncation_and_the_diagonal():
    assert 3.9 < np.abs(run_op("truncated_gaussian_random", {}, MANY | {"std": 2})).max() <= 4
    attrs = {"shape": [2, 2], "min": 0, "max": 0, "diag_num": 2, "diag_step": 2, "diag_val": 5}
    check_op("uniform_random", {}, attrs, F([[5, 0], [0, 5]]))


def test_integers():
    assert np.unique(run_op("randint", {}, MANY | {"low": -1, "high": 2})).tolist() == [-1, 0, 1]
    order = run_op("randperm", {}, {"n": 50, "seed": 7}).tolist()
    assert order != sorted(order) == list(range(50))


def test_draws_follow_their_probabilities():
    check_op("bernoulli", {"X": F([0, 1])}, {}, F([0, 1]))
    assert run_op("bernoulli", {"X": np.full(9000, 0.3)}, {"seed": 7}).mean() == pytest.approx(0.3, abs=0.02)
    check_op("sampling_id", {"X": F([[0, 1, 0], [1, 0, 0], [0, 0, 0]])}, {}, [1, 0, 2])
    ids = run_op("sampling_id", {"X": F([[0.2, 0.5, 0.3]] * 9000)}, {"seed": 7})
    assert np.bincount(ids) / 9000 == pytest.approx([0.2, 0.5, 0.3], abs=0.02)


@pytest.mark.parametrize("seed", [0, 7])
def test_only_a_seed_makes_runs_alike(seed):
    model = build([op("gaussian_random", {}, "y", shape=[20], seed=seed)], {})
    assert np.array_equal(model.run({})["y"], model.run({})["y"]) == bool(seed)


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("gaussian_random", {}, {"dtype": 3}, "must be a float"),
        ("uniform_random", {}, {"shape": [2], "diag_num": 3}, "too small for a diagonal"),
        ("randint", {}, {"high": 0}, "must be below high"),
        ("bernoulli", {"X": F([1.5])}, {}, "probabilities"),
        ("sampling_id", {"X": noise(2, 0)}, {}, "no columns"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, inputs, attrs)
