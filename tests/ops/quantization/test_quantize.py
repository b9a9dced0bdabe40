import numpy as np
import pytest

from lite import LoDTensor

from support import noise
from support.lifecycle import check_op, refusal, run_op
from support.models import assert_close, build, op


def floats(*values):
    return np.array(values, np.float32)


# With 3 bits and a scale of 3, codes run to 3 and a step is 1, so every tie is exact.
X = floats(-9, -3.5, -2.5, -1.5, -0.5, 0, 0.49999997, 0.5, 1.5, 2.5, 9)
AWAY = floats(-3, -3, -3, -2, -1, 0, 0, 1, 2, 3, 3)
EVEN = floats(-4, -4, -2, -2, 0, 0, 0, 0, 2, 2, 3)
ROUND_TRIP = "fake_quantize_dequantize_moving_average_abs_max"


@pytest.mark.parametrize(("attrs", "codes"), [({}, AWAY), ({"round_type": 0}, EVEN)])
@pytest.mark.parametrize(
    ("op_type", "step"),
    [("fake_quantize_range_abs_max", 1), ("fake_quantize_moving_average_abs_max", 1), (ROUND_TRIP, 2)],
)
def test_stored_scales(op_type, step, attrs, codes):
    inputs = {"X": LoDTensor(X * 2, [[0, 4, 11]]), "InScale": floats(6)}
    expected = [LoDTensor(codes * step, [[0, 4, 11]]), floats(6)]
    options = {"weights": ["InScale"], "kernel": "quantize"}
    check_op(op_type, inputs, {"bit_length": 3, **attrs}, expected, ["Out", "OutScale"], **options)


@pytest.mark.parametrize("round_type", [0, 1])
@pytest.mark.parametrize("shape", [(1,), (15,), (16,), (67,), (2, 19, 3, 5), (1, 48, 2, 2), (3, 2, 2, 2, 5)])
def test_the_kernel_rounds_exactly_as_the_reference(shape, round_type):
    inputs, attrs = {"X": noise(*shape), "InScale": floats(1.7)}, {"round_type": round_type}
    run_op(ROUND_TRIP, inputs, attrs, weights=["InScale"], kernel="quantize", tolerance=0)


@pytest.mark.parametrize(("op_type", "step"), [("fake_quantize_abs_max", 1), ("fake_quantize_dequantize_abs_max", 2)])
def test_the_scale_is_the_largest_magnitude(op_type, step):
    expected = [floats(-3, 1, 0, 2) * step, floats(6)]
    check_op(op_type, {"X": floats(-6, 1, 0.9, 4)}, {"bit_length": 3}, expected, ["Out", "OutScale"])
    check_op(op_type, {"X": floats(0, 0)}, {}, floats(0, 0))


@pytest.mark.parametrize("axis", [0, 1])
def test_by_channel(axis):
    x, codes = floats([3, -1.4, 2], [-12, 6, 1]), floats([3, -1, 2], [-3, 2, 0])
    x, codes, values = (each.T if axis else each for each in (x, codes, codes * floats([1], [4])))
    attrs, slots = {"bit_length": 3, "quant_axis": axis}, ["Out", "OutScale"]
    check_op("fake_channel_wise_quantize_abs_max", {"X": x}, attrs, [codes, floats(3, 12)], slots)
    check_op("fake_channel_wise_quantize_dequantize_abs_max", {"X": x}, attrs, [values, floats(3, 12)], slots)


def test_quantize_linear():
    inputs, options = {"X": X, "Scale": floats(3), "ZeroPoint": floats(0)}, {"weights": ["Scale"], "kernel": "quantize"}
    check_op("quantize_linear", inputs, {"quant_axis": -1, "bit_length": 3}, EVEN, "Y", **options)
    check_op(
        "quantize_linear", inputs, {"quant_axis": -1, "qmax": 3, "qmin": -4, "round_type": 1}, AWAY, "Y", **options
    )
    check_op("quantize_linear", inputs, {"only_observer": True}, X, "Y", **options)
    by_column = {"X": floats([1, 1], [-2, 9]), "Scale": floats(3, 1.5)}
    check_op("quantize_linear", by_column, {"quant_axis": 1, "bit_length": 3}, floats([1, 2], [-2, 3]), "Y")


def test_dequantize_linear():
    codes = floats([127, -127], [0, 254])
    options = {"weights": ["Scale"], "kernel": "quantize"}
    check_op("dequantize_linear", {"X": codes, "Scale": floats(2)}, {"quant_axis": -1}, codes / 63.5, "Y", **options)
    check_op("dequantize_linear", {"X": codes, "Scale": floats(2)}, {"only_observer": True}, codes, "Y", **options)
    inputs = {"X": np.array([[3, -3], [1, 2]], np.int8), "Scale": floats(3, 6)}
    check_op("dequantize_linear", inputs, {"bit_length": 3}, floats([3, -3], [2, 4]), "Y")
    check_op("dequantize_linear", inputs, {"bit_length": 3, "quant_axis": 1}, floats([3, -6], [1, 4]), "Y")


@pytest.mark.parametrize(("op_type", "dtype"), [("fake_dequantize_max_abs", "f4"), ("dequantize_abs_max", "i1")])
def test_dequantize_by_range(op_type, dtype):
    inputs = {"X": np.array([-100, 50], dtype), "Scale": floats(3)}
    check_op(op_type, inputs, {"max_range": 100.0}, floats(-3, 1.5), weights=["Scale"])


@pytest.mark.parametrize(
    ("scales", "attrs", "factors"),
    [
        ([floats(3, 6)], {"quant_bits": [3]}, floats([[1]], [[2]])),
        ([floats(3, 6)], {"quant_bits": [3], "quant_axis": 1}, floats([1], [2])),
        ([floats(3, 6), floats(14)], {"quant_bits": [3, 4]}, floats([2], [4])),
        ([floats(3, 6), floats(14)], {"quant_bits": [3, 4], "x_num_col_dims": 2}, floats(2, 4)),
    ],
)
def test_dequantize_by_channel(scales, attrs, factors):
    x, options = noise(2, 2, 2), {"weights": ["Scales"], "kernel": "elementwise"}
    check_op("fake_channel_wise_dequantize_max_abs", {"X": x, "Scales": scales}, attrs, x * factors, **options)


def test_dequantize_log():
    inputs = {"X": np.array([0, 127, -128, -1], np.int8), "Dict": np.arange(1, 129, dtype=np.float32)}
    check_op("dequantize_log", inputs, {}, floats(1, 128, -1, -128))
    assert "entry 127" in refusal("dequantize_log", inputs | {"Dict": floats(1, 2)})


@pytest.mark.parametrize("optimize", [False, True])
def test_an_observer_changes_nothing(optimize):
    check_op("moving_average_abs_max_scale", {"X": X}, {"moving_rate": 0.9}, X)
    ops = [op("moving_average_abs_max_scale", "x", {"OutScale": "scale"}), op("abs", "x", "y")]
    assert_close(build(ops, {"x": X}, optimize=optimize).run({"x": X})["y"], np.abs(X))


def test_refusals():
    assert "must hold 1 values" in refusal(ROUND_TRIP, {"X": X, "InScale": floats(1, 2)})
    assert "must hold 11 values" in refusal("dequantize_linear", {"X": X, "Scale": floats(1)}, outputs="Y")
    assert "at most 16" in refusal("fake_quantize_abs_max", {"X": X}, {"bit_length": 17})
    assert "out of range" in refusal("fake_channel_wise_quantize_abs_max", {"X": X}, {"quant_axis": 1})
    assert "8-bit floats" in refusal("quantize_linear", {"X": X, "Scale": X}, {"qmax": 448}, "Y")
    assert "quant_bits" in refusal("fake_channel_wise_dequantize_max_abs", {"X": X, "Scales": [X, floats(1)]})


def test_calibration_records_are_accepted_on_any_op():
    records = {"X0_threshold": 1.0, "skip_quant": True, "bit_length": 8, "quantization_type": "post_kl", "x.max": 1.0}
    check_op("abs", {"X": X}, records, np.abs(X))
    assert "enable_int8" in refusal("abs", {"X": X}, {"enable_int8": True})


@pytest.mark.parametrize(("second_scale", "op_count"), [(3, 1), (6, 2)])
def test_a_round_trip_by_one_scale_becomes_one_op(second_scale, op_count):
    ops = [
        op("quantize_linear", {"X": "x", "Scale": "a"}, {"Y": "codes"}, quant_axis=-1, bit_length=3),
        op("dequantize_linear", {"X": "codes", "Scale": "b"}, {"Y": "y"}, quant_axis=-1, bit_length=3),
    ]
    model = build(ops, {"x": X}, {"a": floats(3), "b": floats(second_scale)})
    assert_close(model.run({"x": X})["y"], EVEN * (second_scale // 3))
    assert len(model.profile({"x": X}, runs=0).ops) == op_count


def test_a_frozen_model_dequantises_in_c():
    ops = [
        op("fake_quantize_range_abs_max", {"X": "x", "InScale": "s"}, {"Out": "codes", "OutScale": "s"}, bit_length=3),
        op("abs", "codes", "product"),
        op("fake_dequantize_max_abs", {"X": "product", "Scale": "s"}, "y", max_range=6.0),
    ]
    model = build(ops, {"x": X}, {"s": floats(3)})
    assert_close(model.run({"x": X})["y"], np.abs(AWAY) / 2)
    assert all(step.in_c for step in model.profile({"x": X}, runs=0).steps)
