import numpy as np
import pytest

from support import assert_close, build, check_op, noise, op, refusal

F = np.float32
X = F([[[1, 3], [4, 8]]])
AFFINE = {"Scale": F([2, 3]), "Bias": F([1, -1])}
STATISTICS = {"Mean": F([2, 4]), "Variance": F([3, 15])}


def test_affine_channel():
    check_op("affine_channel", {"X": X, **AFFINE}, {}, F([[[3, 7], [11, 23]]]), weights=AFFINE, kernel="scale_shift")
    check_op("affine_channel", {"X": X, **AFFINE}, {"data_layout": "NHWC"}, F([[[3, 8], [9, 23]]]))


@pytest.mark.parametrize("op_type", ["batch_norm", "sync_batch_norm"])
def test_batch_norm(op_type):
    parameters, expected = AFFINE | STATISTICS, F([[[0, 2], [-1, 2]]])
    check_op(op_type, {"X": X, **parameters}, {"epsilon": 1}, expected, "Y", weights=parameters, kernel="scale_shift")


def test_batch_norm_without_scale_and_bias():
    inputs = {"X": X, **STATISTICS}
    check_op("batch_norm", inputs, {"epsilon": 1}, F([[[-0.5, 0.5], [0, 1]]]), "Y", weights=STATISTICS)


def test_batch_norm_with_the_statistics_of_each_batch():
    weights, attrs = {name.lower(): v for name, v in (AFFINE | STATISTICS).items()}, {"trainable_statistics": True}
    inputs = {"X": "x"} | {name: name.lower() for name in AFFINE | STATISTICS}
    model = build([op("batch_norm", inputs, {"Y": "y"}, epsilon=0, **attrs)], {"x": X}, weights)
    for x in (X, 3 * X + 1):
        assert_close(model.run({"x": x})["y"], F([[[-1, 3], [-4, 2]]]))
    attrs |= {"use_global_stats": True, "epsilon": 1}
    check_op("batch_norm", {"X": X, **AFFINE, **STATISTICS}, attrs, F([[[0, 2], [-1, 2]]]), "Y")


def test_layer_norm():
    attrs, outputs = {"begin_norm_axis": 2, "epsilon": 0}, ["Y", "Mean", "Variance"]
    check_op("layer_norm", {"X": X, **AFFINE}, attrs, F([[[-1, 2], [-1, 2]]]), "Y", kernel="rows")
    plain = F([[[-1, 1], [-1, 1]]])
    check_op("layer_norm", {"X": X}, attrs, [plain, F([[2, 6]]), F([[1, 4]])], outputs)
    check_op("layer_norm", {"X": X}, attrs | {"flat_statistics": True}, [plain, F([2, 6]), F([1, 4])], outputs)


def test_refusals():
    assert "must hold 3 values" in refusal("affine_channel", {"X": noise(1, 3), **AFFINE})
    assert "rank 2 or more" in refusal("batch_norm", {"X": noise(2), **AFFINE, **STATISTICS}, {}, "Y")
    assert "must hold 4 values" in refusal("layer_norm", {"X": X, **AFFINE}, {}, "Y")
