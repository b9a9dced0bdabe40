"""The attributes through which a file's Paddle version reaches the arithmetic ops."""

import pytest

from lite.core import OpDesc, create_op
from lite.formats.paddle_versions import reproduce_faults, translate

V1_8, V2_4, V2_6, V3_0 = 1_008_005, 2_004_002, 2_006_002, 3_000_000


def attrs_in(version, op_type, **attrs):
    return reproduce_faults(translate(OpDesc(op_type, attrs=attrs), version), version).attrs


@pytest.mark.parametrize(
    ("op_type", "attribute", "versions"),
    [
        *((name, "min_rank", [V1_8, V2_4]) for name in ("mean", "matmul", "p_norm", "size", "reduce_any")),
        ("dot", "keep_dim", [V1_8, V2_4]),
        ("layer_norm", "flat_statistics", [V1_8, V2_4]),
        ("elementwise_mod", "truncates", [V1_8]),
        ("elementwise_floordiv", "truncates", [V1_8, V2_4]),
        ("pool2d", "counts_overhang", [V1_8]),
        ("pool3d", "adaptive_max_slides", [V1_8, V2_4, V2_6, V3_0]),
    ],
)
def test_attributes_are_set_by_version(op_type, attribute, versions):
    assert attribute in create_op(op_type).attribute_names()
    assert [v for v in (V1_8, V2_4, V2_6, V3_0) if attrs_in(v, op_type).get(attribute)] == versions


@pytest.mark.parametrize(("op_type", "name"), [("hard_swish", "offset"), ("relu6", "threshold"), ("swish", "beta")])
def test_attributes_that_paddle_stopped_reading_are_dropped(op_type, name):
    assert attrs_in(V1_8, op_type, **{name: 2}) == {name: 2}
    assert attrs_in(V2_6, op_type, **{name: 2}) == {}


@pytest.mark.parametrize(
    ("op_type", "flag", "minor"),
    [("round", "halves_to_even", 1), ("not_equal", "narrow", 1), ("grid_sampler", "halves_to_even", 2)],
)
def test_changes_within_paddle_3(op_type, flag, minor):
    assert flag in create_op(op_type).attribute_names()
    assert [n for n in range(4) if attrs_in(V3_0 + 1000 * n, op_type).get(flag)] == list(range(minor, 4))
