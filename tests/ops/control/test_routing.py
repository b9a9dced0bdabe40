import numpy as np

from lite import LoDTensor

from support import build, check_op, op, refusal

MASK = np.array([[True], [False], [True]])
NOTHING = np.zeros(0, np.float32)
SIDES = ["OutTrue", "OutFalse"]


def test_selecting_by_number():
    branches = [np.array([1.5]), LoDTensor([1, 2], [[0, 2]])]
    for number, expected in enumerate(branches):
        check_op("select_input", {"X": branches, "Mask": np.array([number], np.int32)}, {}, expected)
    check_op("select_output", {"X": branches[0], "Mask": np.array(1)}, {}, [NOTHING, branches[0]], {"Out": 2})
    assert "from 0 to 1, not -1" in refusal("select_input", {"X": branches, "Mask": np.array([-1])})


def check_split_and_merge(x, mask, level, parts):
    check_op("split_lod_tensor", {"X": x, "Mask": mask}, {"level": level}, parts, SIDES)
    inputs = {"X": x, "Mask": mask, "InTrue": parts[0], "InFalse": parts[1]}
    for op_type in ("merge_lod_tensor", "merge_lod_tensor_infer"):
        check_op(op_type, inputs, {"level": level}, x)


def test_rows_are_split_and_merged():
    check_split_and_merge(np.array([[1], [2], [3]]), MASK, 0, [np.array([[1], [3]]), np.array([[2]])])


def test_sequences_are_split_and_merged_at_either_level():
    x = LoDTensor([1, 2, 3, 4, 5], [[0, 2, 3], [0, 2, 3, 5]])
    check_split_and_merge(x, MASK, 1, [LoDTensor([1, 2, 4, 5], [[0, 2, 4]]), LoDTensor([3], [[0, 1]])])
    outer = [LoDTensor([1, 2, 3], [[0, 2], [0, 2, 3]]), LoDTensor([4, 5], [[0, 1], [0, 2]])]
    check_split_and_merge(x, MASK[:2], 0, outer)


def test_a_branch_that_did_not_run_is_left_out_of_a_merge():
    x = np.array([[1], [2]])
    check_op("merge_lod_tensor", {"X": x, "Mask": np.ones(2, bool), "InTrue": x, "InFalse": NOTHING}, {}, x)


def test_the_mask_must_fit():
    x = np.array([1, 2])
    assert "Mask stands for 3" in refusal("split_lod_tensor", {"X": x, "Mask": MASK}, {}, SIDES)
    assert "Mask stands for 1" in refusal("merge_lod_tensor", {"X": x, "Mask": MASK, "InTrue": x, "InFalse": x})


def test_print_passes_its_input_on_and_shows_it(capsys):
    x = np.array([1, 2, 3])
    check_op("print", {"In": x}, {"print_phase": "BACKWARD"}, x)
    model = build([op("print", {"In": "x"}, "y", message="seen", summarize=2, first_n=2)], {"x": x})
    for _ in range(3):
        model.run({"x": x})
    assert capsys.readouterr().err == "seen x int64 [3] [1, 2]\n" * 2
