"""Bodies of control-flow ops, in each format that holds them."""

import json

import numpy as np
import pytest

import lite
from lite.core import OpDesc
from lite.core.limits import limits
from lite.formats.paddle_schema import LOD_TENSOR, TENSOR_ARRAY, ProgramMessage
from lite.formats.paddle_versions import reproduce_faults, translate

from support import op

FLOAT32_CODE, BOOL_CODE, INT_ATTRIBUTE = 5, 0, 0


def program_bytes(blocks):
    """A protobuf model with inputs c and x, the output y, and a tensor array in its main block."""
    program = ProgramMessage()
    feeds = [op("feed", "feed", name, col=column) for column, name in enumerate("cx")]
    for ops in ([*feeds, *blocks[0], op("fetch", "y", "fetch")], *blocks[1:]):
        block = program.blocks.add(idx=len(program.blocks), parent_idx=len(program.blocks) - 1)
        for desc in ops:
            message = block.ops.add(type=desc.type)
            for slots, bound in ((message.inputs, desc.inputs), (message.outputs, desc.outputs)):
                for slot, names in bound.items():
                    slots.add(parameter=slot, arguments=names)
            for name, value in desc.attrs.items():
                message.attrs.add(name=name, type=INT_ATTRIBUTE, i=value)
    for name, code in (("c", BOOL_CODE), ("x", FLOAT32_CODE)):
        declared = program.blocks[0].vars.add(name=name).type
        declared.type, declared.lod_tensor.tensor.data_type = LOD_TENSOR, code
    program.blocks[0].vars.add(name="array").type.type = TENSOR_ARRAY
    return program.SerializeToString()


def branch(number):
    return op("conditional_block", {"Cond": "c"}, {"Out": "array", "Scope": "scope"}, sub_block=number)


def test_protobuf_blocks_become_bodies_and_survive_a_lite_file(tmp_path):
    append = [op("lod_array_length", "array", "end"), op("write_to_array", {"X": "x", "I": "end"}, "array")]
    first = op("slice", {"Input": "array"}, "first", axes=0, starts=0, ends=1)
    main = [
        *append,
        branch(1),
        first,
        op("tensor_array_to_tensor", "array", "all"),
        op("concat", ["first", "all"], "y"),
    ]
    (tmp_path / "__model__").write_bytes(program_bytes([main, [branch(2)], [op("abs", "x", "x"), *append]]))
    lite.optimize(tmp_path / "__model__", tmp_path / "model.lite")
    for name in ("__model__", "model.lite"):
        model = lite.load(tmp_path / name)
        assert model.run({"c": True, "x": [-2.0]})["y"].tolist() == [-2, -2, 2]
        assert model.run({"c": False, "x": [-2.0]})["y"].tolist() == [-2, -2]


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([[branch(1)]], "names block 1"),
        ([[branch(0)]], "names block 0"),
        ([[branch(1)], [branch(1)]], "names block 1"),
        ([[branch(number + 1)] for number in range(limits.nesting + 2)], "limit nesting"),
    ],
)
def test_blocks_must_form_a_shallow_tree(blocks, message):
    with pytest.raises(lite.ModelError, match=message):
        lite.load(program_bytes(blocks))


def nested_op_list(depth):
    ops = [{"type": "abs", "inputs": {"X": "x"}, "outputs": {"Out": "x"}}]
    for _ in range(depth):
        ops = [{"type": "conditional_block", "inputs": {"Cond": "c"}, "ops": ops}]
    return json.dumps(
        {"inputs": [{"name": "c", "dtype": "bool"}, {"name": "x"}], "outputs": ["x"], "ops": ops}
    ).encode()


def test_an_op_list_nests_up_to_the_limit():
    assert lite.load(nested_op_list(limits.nesting)).run({"c": True, "x": np.float32(-3)})["x"] == 3
    with pytest.raises(lite.ModelError, match="limit nesting"):
        lite.load(nested_op_list(limits.nesting + 1))


@pytest.mark.parametrize(("version", "is_faulty"), [(1_008_005, False), (2_006_002, True), (3_003_001, False)])
def test_paddles_faults_are_kept_to_the_versions_that_have_them(version, is_faulty):
    def attrs(op_type, **given):
        return reproduce_faults(translate(OpDesc(op_type, attrs=given), version), version).attrs

    assert ("cuts_flat" in attrs("split", axis=-1)) == ("stops_before_first" in attrs("strided_slice")) == is_faulty
    assert "cuts_flat" not in attrs("split", axis=1)
