"""Loops as opt 2.10 wrote them.

It gave each writing of a variable a numbered name, and ended a body with write_back ops, which copy the last version
of each variable over the one that the body started from.
"""

import re
from collections.abc import Sequence

from ...core import Body, OpDesc
from ...core.program import with_bodies

_NUMBERED = re.compile(r"(.*)__Mangled_([1-9]\d{0,8})")
# Variables that hold nothing, and only kept the ops on one array in order.
_ORDERING = ".AssociatedVar"
_ORDERING_SLOTS = ("FakeAssociatedX", "FakeAssociatedOut")


def _version(variable: str) -> tuple[str, int]:
    numbered = _NUMBERED.fullmatch(variable)
    return (numbered[1], int(numbered[2])) if numbered else (variable, 0)


def _version_before(variable: str) -> str:
    name, number = _version(variable)
    return f"{name}__Mangled_{number - 1}" if number > 1 else name


def _first_versions(body: Sequence[OpDesc]) -> dict[str, str]:
    """For each variable, the earliest version that the body writes."""
    written = (name for each in with_bodies(body) for name in each.output_names())
    return {_version(name)[0]: name for name in sorted(written, key=_version, reverse=True)}


def _copies(desc: OpDesc, first_versions: dict[str, str]) -> list[tuple[str, str]]:
    """The source and destination of a write_back."""
    if desc.type != "write_back":
        return []
    tensors = zip(desc.inputs.get("Src_LoDTensor", ()), desc.inputs.get("Dst_LoDTensor", ()))
    copies = [(last, first) for last, first in tensors if _ORDERING not in last]
    # For an array, opt may name a version older than the one that the body starts from.
    for last in desc.inputs.get("Src_LoDTensorArray", ()):
        copies.append((last, _version_before(first_versions.get(_version(last)[0], last))))
    return copies


def _assign(source: str, destination: str) -> OpDesc:
    return OpDesc("assign", {"X": source}, {"Out": destination})


def without_write_backs(ops: Sequence[OpDesc]) -> list[OpDesc]:
    """The same program in ordinary ops. It takes over those given."""
    result = []
    own = _first_versions(ops) if any(desc.type == "write_back" for desc in ops) else {}
    for desc in ops:
        if desc.type == "write_back":
            result += [_assign(last, first) for last, first in _copies(desc, own)]
            continue
        for slot in _ORDERING_SLOTS:
            desc.inputs.pop(slot, None)
            desc.outputs.pop(slot, None)
        if desc.type == "write_to_array" and _version(array := "".join(desc.output_names()))[1]:
            desc.inputs["Array"] = [_version_before(array)]
        if desc.body is not None:
            # Later ops read the last versions, which have to exist even if the body never ran.
            body, inner = desc.body.ops, _first_versions(desc.body.ops)
            result += [_assign(first, last) for each in body for last, first in _copies(each, inner)]
            desc.body = Body(without_write_backs(body))
        result.append(desc)
    return result
