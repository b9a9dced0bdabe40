import numpy as np
import pytest

from lite.formats.nb.write_back import without_write_backs

from support import op
from support.programs import block, check_program, constant


def write_back(name, kind="LoDTensor"):
    return op("write_back", {f"Src_{kind}": f"{name}__Mangled_1", f"Dst_{kind}": name}, {})


def write(x, index, version):
    outputs = {"Out": f"a{version}", "FakeAssociatedOut": f"a.AssociatedVar{version}"}
    return op("write_to_array", {"X": x, "I": index}, outputs)


@pytest.mark.parametrize("count", [0, 3])
def test_a_loop_with_numbered_variables_and_an_array(count):
    body = [
        op("increment", "i", "i__Mangled_1"),
        op("less_than", {"X": "i__Mangled_1", "Y": "n"}, "go__Mangled_1"),
        write("i", "i__Mangled_1", "__Mangled_1"),
        *(write_back("a", "LoDTensorArray"), write_back("a.AssociatedVar"), write_back("go"), write_back("i")),
    ]
    ops = [
        *(constant("i", 0), write("n", "i", ""), op("less_than", {"X": "i", "Y": "n"}, "go")),
        block("while", {"Condition": "go"}, body),
        op("tensor_array_to_tensor", "a__Mangled_1", "y"),
    ]
    expected = {"y": np.array([count, *range(count)]), "i__Mangled_1": [count]}
    check_program(without_write_backs(ops), {"n": [count]}, expected)
