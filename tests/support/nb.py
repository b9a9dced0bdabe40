"""Writes Paddle-Lite's first encoding of .nb files, which today's opt no longer does."""

import struct

import numpy as np

_DTYPES = {"int16": 1, "int32": 2, "int64": 3, "float16": 4, "float32": 5, "int8": 9}
# For each attribute type in turn, a value of it and the code of its numbers.
_FIELDS = [(0, "i"), (0.0, "f"), ("", ""), ([0], "i"), ([0.0], "f"), ([""], ""), (False, "?")]


def _listed(items):
    items = list(items)
    return struct.pack("<Q", len(items)) + b"".join(items)


def _encoded(value, code=""):
    if isinstance(value, list):
        return _listed(_encoded(item, code) for item in value)
    return struct.pack("<Q", len(value)) + value.encode() if isinstance(value, str) else struct.pack(f"<{code}", value)


def _type_of(value):
    return (list, type(value[0])) if isinstance(value, list) else type(value)


def _attribute(name, value):
    kind = [_type_of(sample) for sample, _ in _FIELDS].index(_type_of(value))
    fields = [_encoded(value if index == kind else sample, code) for index, (sample, code) in enumerate(_FIELDS)]
    return _encoded(name) + struct.pack("<i", kind) + b"".join(fields) + bytes(36)


def _op(desc):
    slots = [_listed(_encoded(k) + _encoded(v) for k, v in each.items()) for each in (desc.inputs, desc.outputs)]
    return _encoded(desc.type) + b"".join(slots) + _listed(_attribute(*item) for item in desc.attrs.items()) + b"\0"


def graph_bytes(ops, weights):
    variables = [_encoded(name) + struct.pack("<i", 10) + bytes(60) + b"\1" for name in weights]
    return _listed([struct.pack("<ii", 0, -1) + _listed(variables) + _listed(map(_op, ops)) + bytes(4)]) + bytes(8)


def parameter_bytes(name, array):
    description = struct.pack("<i", _DTYPES[array.dtype.name]) + _encoded(list(array.shape), "q")
    return _encoded(name) + bytes(24) + description + struct.pack("<Q", array.nbytes) + np.asarray(array).tobytes()


def parameters_bytes(weights):
    return _listed(parameter_bytes(*item) for item in weights.items())


def version_0_bytes(ops, weights):
    graph = graph_bytes(ops, weights)
    return struct.pack("<H16sQ", 0, b"v2.6.1", len(graph)) + graph + parameters_bytes(weights)
