import numpy as np
import pytest

from lite import LoDTensor

from support import check_op, noise, refusal

F, I32 = np.float32, np.int32


def test_fill_constant():
    check_op("fill_constant", {}, {"shape": [2], "value": 1.5}, F([1.5, 1.5]))
    check_op("fill_constant", {}, {"dtype": 3, "value": 1e18, "str_value": str(2**60 + 1)}, 2**60 + 1)
    check_op("fill_constant", {"ShapeTensor": I32([1, 2]), "ValueTensor": F([3])}, {"shape": [9]}, F([[3, 3]]))
    check_op("fill_constant", {"ShapeTensorList": [I32([2]), I32([1])]}, {"str_value": "-inf"}, F([[-np.inf]] * 2))
    check_op("empty", {}, {"shape": [2], "dtype": 2}, I32([0, 0]))


def test_filling_like_an_input():
    lod = [[0, 1, 3]]
    x = LoDTensor(noise(3, 1), lod)
    check_op("fill_zeros_like", {"X": x}, {}, LoDTensor(np.zeros((3, 1), F), lod))
    check_op("fill_any_like", {"X": noise(2)}, {"value": -1.0, "dtype": 2}, I32([-1, -1]))
    attrs = {"shape": [1, -1], "value": 7, "output_dim_idx": 1}
    check_op("fill_constant_batch_size_like", {"Input": noise(3, 1)}, attrs, F([[7, 7, 7]]))
    check_op("fill_constant_batch_size_like", {"Input": x}, attrs, F([[7, 7]]))
    check_op("fill_constant_batch_size_like", {"Input": x}, attrs | {"input_dim_idx": 1}, F([[7]]))


def test_assign_value():
    check_op("assign_value", {}, {"shape": [2, 1], "fp32_values": [0.5, 2], "int32_values": []}, F([[0.5], [2]]))
    check_op("assign_value", {}, {"shape": [1], "dtype": 3, "int64_values": [2**60 + 1]}, [2**60 + 1])
    check_op("assign_value", {}, {"shape": [2], "dtype": 0, "values": [True, False]}, [True, False])


def test_eye():
    check_op("eye", {}, {"num_rows": 2, "dtype": 3}, [[1, 0], [0, 1]])
    check_op("eye", {}, {"num_rows": 1, "num_columns": 3}, F([[1, 0, 0]]))


def test_sequences_of_numbers():
    check_op("range", {"Start": I32([7]), "End": I32([0]), "Step": I32([-3])}, {}, I32([7, 4, 1]))
    check_op("range", {"Start": F([0]), "End": F([1]), "Step": F([0.25])}, {}, F([0, 0.25, 0.5, 0.75]))
    ends = {"Start": F([1]), "Stop": F([8])}
    check_op("linspace", ends | {"Num": I32([3])}, {}, F([1, 4.5, 8]))
    check_op("linspace", ends | {"Num": I32([3])}, {"dtype": 2}, I32([1, 4, 8]))
    check_op("linspace", ends | {"Num": I32([1])}, {}, F([1]))


def test_facts_about_a_shape():
    check_op("shape", {"Input": noise(2, 0, 3)}, {}, I32([2, 0, 3]))
    check_op("size", {"Input": noise(2, 3)}, {}, 6)
    check_op("size", {"Input": noise(2, 3)}, {"min_rank": 1}, [6])
    check_op("is_empty", {"X": noise(2, 0)}, {}, True)
    check_op("is_empty", {"X": noise(2)}, {"min_rank": 1}, [False])


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "message"),
    [
        ("fill_constant", {}, {"shape": [-1]}, "negative"),
        ("fill_constant", {}, {"str_value": "many"}, "must be a number"),
        ("fill_constant", {"ShapeTensor": F([2])}, {}, "must hold integers"),
        ("fill_constant_batch_size_like", {"Input": noise(2)}, {"shape": [1], "output_dim_idx": 1}, "out of range"),
        ("assign_value", {}, {"shape": [3], "fp32_values": [1]}, "do not fill"),
        ("eye", {}, {"num_rows": -2}, "at least 0"),
        ("range", {"Start": F([0]), "End": F([1]), "Step": F([0])}, {}, "does not lead"),
        ("linspace", {"Start": F([0]), "Stop": F([1]), "Num": I32([0])}, {}, "must be positive"),
    ],
)
def test_refusals(op_type, inputs, attrs, message):
    assert message in refusal(op_type, inputs, attrs)
