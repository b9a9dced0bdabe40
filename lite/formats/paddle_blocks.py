"""Paddle keeps the bodies of control-flow ops as numbered blocks beside the main one. This puts them in their ops."""

from collections import ChainMap
from collections.abc import Callable, Collection

from ..core import Body, ModelError, OpDesc
from ..core.limits import limits, the_limit

NumberedBlock = tuple[list[OpDesc], Collection[str]]
"""A block's ops, and the variables that it declares to be tensor arrays."""


def nest_blocks(read_block: Callable[[int], NumberedBlock], count: int, source: object) -> list[OpDesc]:
    """The ops of block 0, with their bodies. Only the blocks that it leads to are read."""
    unclaimed = set(range(1, count))

    def ops_of(index: int, depth: int, outer_arrays: ChainMap[str, None]) -> list[OpDesc]:
        if depth > limits.nesting:
            raise ModelError(f"{source}: control flow is nested past {the_limit('nesting')}")
        ops, declared = read_block(index)
        arrays = outer_arrays.new_child(dict.fromkeys(declared))
        for desc in ops:
            if desc.type in ("slice", "strided_slice") and any(n in arrays for n in desc.inputs.get("Input", ())):
                # Only the output's declaration tells one element from an array of one.
                desc.attrs["decrease_axis"] = [] if all(name in arrays for name in desc.output_names()) else [0]
            number = desc.attrs.pop("sub_block", None)
            if number is not None:
                if not isinstance(number, int) or number not in unclaimed:
                    raise ModelError(f"{source}: {desc.type} names block {number}, which is missing or another op's")
                unclaimed.remove(number)
                desc.body = Body(ops_of(number, depth + 1, arrays))
        # A block's own arrays start empty each time that it runs.
        return [OpDesc("create_array", outputs={"Out": name}) for name in declared if name not in outer_arrays] + ops

    return ops_of(0, 0, ChainMap())
