import numpy as np
import pytest

from lite import ModelError
from lite.core import Tensor
from lite.formats.stored_scales import apply_stored_scales

from support.models import assert_close, build, op

CODES = np.array([[1, 2], [3, 4]], np.int8)


def restored(op_type, stored, scales):
    weights = {"w": Tensor.weight("w", stored)}
    users = [op(op_type, "w", "y", quantize_weight_bits=8, w_quant_scale=scales) for _ in range(2)]
    apply_stored_scales(users, weights)
    assert [user.attrs for user in users] == [{}, {}]
    return weights["w"].array


@pytest.mark.parametrize(
    ("op_type", "stored", "scales", "expected"),
    [
        ("conv2d", CODES, [0.5, 2.0], [[0.5, 1], [6, 8]]),
        ("mul", CODES.astype(np.int16), [0.5, 2.0], [[0.5, 4], [1.5, 8]]),
        ("mul", CODES, [0.5], [[0.5, 1], [1.5, 2]]),
        ("mul", CODES.astype(np.float32), [0.5], CODES),
    ],
)
def test_a_shared_weight_is_scaled_once(op_type, stored, scales, expected):
    assert_close(restored(op_type, stored, scales), np.array(expected, np.float32))


@pytest.mark.parametrize(("scales", "message"), [([1.0] * 3, "has 3 scales"), ("x", "must hold scales")])
def test_wrong_scales_are_refused(scales, message):
    with pytest.raises(ModelError, match=message):
        restored("mul", CODES, scales)


def test_channel_scales_are_read_from_a_stored_output():
    desc = op("fake_channel_wise_quantize_abs_max", "x", {"Out": "y", "OutScale": "s"}, bit_length=3)
    feeds, scales = {"x": CODES.astype(np.float32)}, np.array([3, 12], np.float32)
    apply_stored_scales([desc], {"s": Tensor.weight("s", scales)})
    assert_close(build([desc], feeds, {"s": scales}).run(feeds)["y"], np.array([[1, 2], [1, 1]], np.float32))
