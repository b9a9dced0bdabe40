import numpy as np
import pytest

from support import assert_close, build, check_op, noise, op, outputs_of, refusal

F = np.float32


def standardised(x, groups):
    rows = x.reshape(len(x), groups, -1).astype(np.float64)
    return F((rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + 1e-5)).reshape(x.shape)


def test_statistics():
    x, y = F([[[1, 3], [4, 8]]]), F([[[-1, 1], [-1, 1]]])
    outputs = ["Y", "Mean", "Variance"]
    check_op("group_norm", {"X": x}, {"groups": 2, "epsilon": 0}, [y, F([[2, 6]]), F([[1, 4]])], outputs)
    check_op(
        "instance_norm", {"X": x}, {"epsilon": 0}, [y, F([2, 6]), F([1, 0.5])], ["Y", "SavedMean", "SavedVariance"]
    )


@pytest.mark.parametrize(("channels", "groups"), [(1, 1), (6, 2), (16, 4), (35, 5), (40, 1), (66, 33)])
@pytest.mark.parametrize("pixels", [(3,), (4, 8), (3, 11), (2, 5, 7)])
def test_group_norm(channels, groups, pixels):
    x, scale, bias = noise(2, channels, *pixels) + 2, noise(channels), noise(channels, seed=1)
    inputs = {"X": x, "Scale": scale, "Bias": bias}
    last = np.moveaxis(standardised(x, groups), 1, -1) * scale + bias
    check_op("group_norm", inputs, {"groups": groups}, np.moveaxis(last, -1, 1), "Y", kernel="groups")
    attrs = {"groups": groups, "data_layout": "NHWC"}
    check_op("group_norm", inputs | {"X": np.moveaxis(x, 1, -1)}, attrs, last, "Y", kernel="groups")


def test_a_large_mean_costs_no_accuracy():
    x = noise(1, 3, 40, 50) + 100
    x[0, 1] = 1234.567
    check_op("instance_norm", {"X": x}, {}, standardised(x, 3), "Y", kernel="groups")
    check_op("instance_norm", {"X": noise(2, 3), "Bias": F([1, 2, 3])}, {}, F([[1, 2, 3]] * 2), "Y", kernel="groups")


@pytest.mark.parametrize(("activation", "formula"), [("relu", lambda x: np.maximum(x, 0)), ("tanh", np.tanh)])
def test_an_activation_is_fused(activation, formula):
    feeds = {"x": noise(1, 37, 7, 5)}
    model = build([op("instance_norm", "x", {"Y": "y"}), op(activation, "y", "z")], feeds, threads=2)
    assert_close(outputs_of(model, feeds)["z"], formula(standardised(feeds["x"], 37)))
    assert len(model.profile(feeds, runs=0).ops) == 1


def test_refusals():
    assert "do not make 2 groups" in refusal("group_norm", {"X": noise(1, 3, 2)}, {"groups": 2}, "Y")
    assert "must hold 3 values" in refusal("instance_norm", {"X": noise(1, 3, 2), "Scale": noise(2)}, {}, "Y")
    assert "rank 2 or more" in refusal("instance_norm", {"X": noise(3)}, {}, "Y")
