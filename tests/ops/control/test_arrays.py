import numpy as np
import pytest

from lite import LiteError, LoDTensor
from lite.core.limits import limits

from support import build, op
from support.programs import check_program, constant, counted_loop

FEEDS = {"a": np.array([[1, 2]]), "b": np.array([[3, 4]]), "c": np.array([[5, 6]])}
CREATE = op("create_array", ["a", "b", "c"], "array")


def write(x, index, array="array"):
    return op("write_to_array", {"X": x, "I": index}, array)


def read(index, out="y", array="array"):
    return op("read_from_array", {"X": array, "I": index}, out)


def joined(array, out="y", **attrs):
    return op("tensor_array_to_tensor", array, {"Out": out, "OutIndex": f"{out}_sizes"}, **attrs)


def test_an_array_grows_to_the_index_written_and_keeps_lods():
    x = LoDTensor([1, 2, 3], [[0, 1, 3]])
    ops = [write("x", "i"), read("i"), op("lod_array_length", "array", "length")]
    check_program(ops, {"x": x, "i": [2]}, {"y": x, "length": [3]})


def test_writing_leaves_an_earlier_copy_as_it_was():
    ops = [CREATE, op("assign", "array", "copy"), write("c", "i"), read("i", "new"), read("i", "old", "copy")]
    check_program(ops, FEEDS | {"i": [0]}, {"new": FEEDS["c"], "old": FEEDS["a"]})


def test_elements_are_concatenated_or_stacked():
    ops = [CREATE, joined("array", axis=1), joined("array", "z", axis=-1, use_stack=True)]
    expected = {"y": [[1, 2, 3, 4, 5, 6]], "y_sizes": np.array([2, 2, 2], np.int32), "z": [[[1, 3, 5], [2, 4, 6]]]}
    check_program(ops, FEEDS, expected)


def test_an_array_first_written_in_a_loop_keeps_every_iteration():
    check_program([*counted_loop([write("i", "i")], ["array"]), joined("array")], {"n": [4]}, {"y": [0, 1, 2, 3]})


@pytest.mark.parametrize(
    ("taking", "expected"),
    [
        (op("slice", {"Input": "array"}, "part", axes=[0], starts=[1], ends=[9]), [[3, 4], [5, 6]]),
        (
            op("strided_slice", {"Input": "array"}, "part", axes=[0], starts=[2], ends=[-9], strides=[-2]),
            [[5, 6], [1, 2]],
        ),
        (op("reverse", "array", "part", axis=[0]), [[5, 6], [3, 4], [1, 2]]),
        (op("select_input", {"X": ["array", "array"], "Mask": "i"}, "part"), [[1, 2], [3, 4], [5, 6]]),
    ],
)
def test_other_ops_take_arrays(taking, expected):
    check_program([CREATE, constant("i", 1), taking, joined("part")], FEEDS, {"y": expected})


def test_the_shape_of_an_array_is_its_length():
    check_program([CREATE, op("shape", {"Input": "array"}, "y")], FEEDS, {"y": np.array([3], np.int32)})


def test_a_slice_can_give_one_element():
    last = op("slice", {"Input": "array"}, "y", axes=[0], starts=[-1], ends=[0], decrease_axis=[0])
    check_program([CREATE, last, op("scale", "y", "z", scale=2.0)], FEEDS, {"z": [[10, 12]]})


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        ([CREATE, constant("i", 3), read("i")], "index 3 is outside"),
        ([CREATE, constant("i", -1), read("i")], "index -1 is outside"),
        ([constant("i", 1), write("a", "i"), joined("array")], "element 0 .* was never written"),
        ([constant("i", limits.array_length), write("a", "i"), read("i")], "limit array_length"),
        ([op("create_array", {}, "array"), joined("array")], "no elements"),
        ([CREATE, constant("i", 0), write("i", "i"), joined("array")], "differ in dtype or in shape"),
        ([CREATE, op("relu", "array", "y")], "must be of kind dense, not array"),
        ([op("lod_array_length", "a", "y")], "must be of kind array, not dense"),
        ([CREATE], "is a tensor array"),
    ],
)
def test_refusals(ops, message):
    with pytest.raises(LiteError, match=message):
        build(ops, FEEDS).run(FEEDS)
