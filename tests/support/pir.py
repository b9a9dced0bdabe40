"""Writes small PIR programs, as Paddle 3 would."""

import json
import math
import struct
from contextlib import contextmanager

import numpy as np

from lite.core.dtypes import BY_PADDLE_CODE
from lite.formats.paddle_schema import TensorMessage

_ELEMENTS = {"float32": "f32", "int32": "i32", "int64": "i64", "bool": "bool", "bfloat16": "bf16"}
_DIALECTS = {"combine": "0", "split_list": "0", "yield": "2"}
_CODES = {dtype: code for code, dtype in BY_PADDLE_CODE.items()}


def tensor(shape=(), dtype="float32"):
    return {"#": "0.t_dtensor", "D": [{"#": f"0.t_{_ELEMENTS[dtype]}"}, list(shape), "NCHW", [], 0]}


def tensors(count):
    return {"#": "0.t_vec", "D": [tensor()] * count}


def _attribute(name, value):
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [_attribute("", item) for item in value]}
    if isinstance(value, float) and math.isinf(value):
        return {"#": "0.a_f64", "VD": "INF" if value > 0 else "-INF"}
    tag = {bool: "0.a_bool", int: "0.a_i64", float: "0.a_f64", str: "0.a_str"}[type(value)]
    return {"#": "1.a_dtype" if name == "dtype" else tag, "D": value}


class Script:
    """Each method adds an op, and gives the id of its result, or a list of ids if it has not one."""

    def __init__(self, version=4):
        self.version, self.ops, self.weights = version, [], {}
        self._values = self._columns = 0

    def _value(self, declared):
        self._values += 1
        return {"%": self._values, "TT": declared}

    def op(self, op_name, /, *operands, gives=None, blocks=(), **attrs):
        results = [self._value(declared) for declared in ([tensor()] if gives is None else gives)]
        node = {
            "#": f"{_DIALECTS.get(op_name, '1')}.{op_name.removesuffix('_list')}",
            "A": [{"AT": _attribute(name, value), "N": name} for name, value in attrs.items()],
            "I": [{"%": operand} for operand in operands],
            "O": results,
        }
        self.ops.append(node | ({"regions": [{"blocks": [block]} for block in blocks]} if blocks else {}))
        return results[0]["%"] if len(results) == 1 else [result["%"] for result in results]

    def data(self, name, shape, dtype="float32"):
        return self.op("data", gives=[tensor(shape, dtype)], name=name, shape=shape, dtype=dtype)

    def parameter(self, name, array):
        self.weights[name] = array
        result = self._value(tensor(array.shape, array.dtype.name))
        self.ops.append({"#": "p", "A": [0, 1, 1, name], "O": result, "OA": [1, 0, 1]})
        return result["%"]

    def full(self, value, dtype="float32", shape=(1,)):
        return self.op("full", gives=[tensor(shape, dtype)], shape=list(shape), value=float(value), dtype=dtype)

    def integers(self, *values):
        return self.op("full_int_array", gives=[tensor([len(values)], "int64")], value=list(values), dtype="int64")

    def combine(self, *values):
        return self.op("combine", *values, gives=[tensors(len(values))])

    def fetch(self, value, name=None):
        self.op("fetch", value, name=name or f"out{self._columns}", col=self._columns)
        self._columns += 1

    def yields(self, *values):
        self.op("yield", *values, gives=[])

    @contextmanager
    def block(self, argument_count=0):
        """Gives the block, for an op's `blocks`, and then the ids of its arguments."""
        ids = [-self._value(None)["%"] for _ in range(argument_count)]
        outer, self.ops = self.ops, []
        yield {"#": "block", "args": [{"#": each, "TT": tensor()} for each in ids], "ops": self.ops}, *ids
        self.ops = outer

    def files(self):
        graph = {
            "base_code": {"magic": "pir", "trainable": True, "version": self.version},
            "program": {"regions": [{"blocks": [{"#": "block_0", "args": [], "ops": self.ops}]}]},
        }
        weights = b""
        for _, array in sorted(self.weights.items()):
            desc = TensorMessage(data_type=_CODES[np.dtype(array.dtype)], dims=array.shape).SerializeToString()
            weights += struct.pack("<IQIi", 0, 0, 0, len(desc)) + desc + array.tobytes()
        return {"model.json": json.dumps(graph).encode(), "model.pdiparams": weights}
