"""Turns the graph that opt planned for one device into lite's ordinary ops."""

import re

import numpy as np

from ...core import InputSpec, ModelError, OpDesc, Program, Tensor, UnsupportedOpError, dtypes
from ...core.attributes import MEANINGLESS
from ..columns import columns
from ..paddle_blocks import NumberedBlock, nest_blocks
from ..paddle_versions import translate
from ..stored_scales import apply_stored_scales, scales_of
from .attention import spell_out_attention
from .fused import unfuse
from .int8 import Codes, drop_scales
from .stored import Block
from .write_back import without_write_backs

# As op/alias/target/precision/layout. Only the alias is read, for what nothing else says: the type of the output.
_KERNEL = "__@kernel_type_attr@__"
_MOVES = ("io_copy", "io_copy_once", "layout", "layout_once")
_ADDED_TO_NAMES = re.compile(r"(/(precision|target|layout)_trans/?\d*){1,16}$")
_ID_SLOTS = ("Ids", "Index")
# Paddle-Lite's ops mean what those of Paddle's first versions do: above all, no result has rank 0.
_PADDLE_VERSION = 0
_FLOAT16, _FLOAT32 = 4, 5


def _ends(desc: OpDesc) -> tuple[str, str]:
    sources, results = desc.input_names(), desc.output_names()
    if len(sources) != 1 or len(results) != 1:
        raise ModelError(f"{desc.type}: it must have one input and one output, but has {sources} and {results}")
    return sources[0], results[0]


def _copy(desc: OpDesc) -> OpDesc:
    if desc.attrs.get("process_type") == 1:
        raise UnsupportedOpError(f"{desc.type}: it takes or gives an OpenCL image of bytes, which is not supported")
    source, result = _ends(desc)
    return OpDesc("assign", {"X": source}, {"Out": result})


def _calibration(desc: OpDesc, alias: str, codes: Codes) -> OpDesc:
    """calib converts between the types that its kernel's alias names.

    Apart from int8, opt adds it only to suit the kernels that it chose, which lite does not use.
    """
    source, result = _ends(desc)
    before, _, after = alias.partition("_to_")
    codes.forget([result])
    if after == "int8":
        return codes.quantize(source, result, scales_of(desc, "scale"))
    if before == "int8":
        return codes.dequantize(source, result, scales_of(desc, "scale"))
    if not after:
        raise ModelError(f"{desc.type}: its kernel, {alias!r}, does not say which types it converts between")
    return _copy(desc)


def _translate_op(desc: OpDesc, codes: Codes, weights: dict[str, Tensor]) -> list[OpDesc]:
    alias = [*str(desc.attrs.pop(_KERNEL, "")).split("/"), ""][1]
    if desc.type in ("calib", "calib_once"):
        return [_calibration(desc, alias, codes)]
    if desc.type in _MOVES:
        codes.carry(*_ends(desc))
        return [_copy(desc)]
    if desc.type == "fused_attention":
        return spell_out_attention(desc, codes)
    before = codes.restore_inputs(desc, bool(desc.attrs.get("enable_int8") or desc.attrs.get("enable_int16")))
    codes.forget(desc.output_names())
    after = [codes.quantize_output(desc)] if alias.endswith(("int8_out", "int8out")) else []
    drop_scales(desc)
    for name, value in list(desc.attrs.items()):
        if name.endswith("_fp16") and value == "fp16":  # marks a weight to be narrowed at load
            del desc.attrs[name]
        elif name.endswith("dtype") and value == _FLOAT16:
            desc.attrs[name] = _FLOAT32
    ops = [translate(each, _PADDLE_VERSION) for each in unfuse(desc, weights)]
    for each in ops:
        each.attrs = {name: value for name, value in each.attrs.items() if name not in MEANINGLESS}
    return [*before, *ops, *after]


def _input_spec(name: str, block: Block, ids: set[str]) -> InputSpec:
    variable = block.variables.get(name)
    # Early versions store neither a shape nor a dtype, which then reads as bool.
    if variable and variable.dtype is not None and (variable.shape or variable.dtype != dtypes.BOOL):
        dtype = dtypes.FLOAT32 if variable.dtype == dtypes.FLOAT16 else variable.dtype
        return InputSpec(name, dtype, variable.shape or None)
    return InputSpec(name, dtypes.INT64 if name in ids else dtypes.FLOAT32)


def _refuse_accelerators(blocks: list[Block], where: str) -> None:
    for desc in (desc for block in blocks for desc in block.ops):
        if desc.type in ("subgraph", "graph_op") or desc.type.startswith("__xpu__"):
            raise ModelError(
                f"{where}: its graph was handed to an NPU or another accelerator (it has a {desc.type} op); "
                "load the Paddle model that it was made from, or convert that with --valid_targets=arm"
            )


def to_program(blocks: list[Block], parameters: list[Tensor], where: str) -> Program:
    if not blocks:
        raise ModelError(f"{where} holds no graph")
    _refuse_accelerators(blocks, where)
    main = blocks[0]
    fed, fetched = dict.fromkeys(columns(main.ops, "feed", where)), columns(main.ops, "fetch", where)
    if not fetched:
        raise ModelError(f"{where} fetches nothing")
    ids = {name for desc in main.ops for slot in _ID_SLOTS for name in desc.inputs.get(slot, ())}
    inputs = [_input_spec(name, main, ids) for name in fed]
    weights = {weight.name: weight for weight in parameters if weight.name not in fed}
    for weight in weights.values():
        if weight.dtype == dtypes.FLOAT16:
            weight.assign(weight.array.astype(np.float32))
    apply_stored_scales((desc for block in blocks for desc in block.ops), weights)
    codes = Codes(weights)

    def read_block(index: int) -> NumberedBlock:
        variables, stored = blocks[index]
        ops = [
            op for desc in stored if desc.type not in ("feed", "fetch") for op in _translate_op(desc, codes, weights)
        ]
        return ops, [name for name, variable in variables.items() if variable.is_array]

    ops = without_write_backs(nest_blocks(read_block, len(blocks), where))
    return Program(inputs, [(_ADDED_TO_NAMES.sub("", name), name) for name in fetched], ops, weights)
