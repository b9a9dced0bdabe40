"""Looking rows up by id."""

from math import prod

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder, View
from lite.planner.builder import WORK_PER_ELEMENT


def range_message(op: Op, table: Tensor, ids: Tensor) -> str:
    return f"every id in {op.label(ids)} must be from 0 to {table.shape[0] - 1}"


def look_up(op: Op, table: Tensor, ids: Tensor, padding_id: int) -> Array:
    """A matrix with the table's row for each id, and zeros for `padding_id` unless that is -1."""
    wanted = ids.array.ravel()
    is_used = np.logical_or(wanted != padding_id, padding_id == -1)
    used = wanted[is_used]
    if used.size and not 0 <= used.min() <= used.max() < table.shape[0]:
        raise op.data_error(f"{range_message(op, table, ids)}, but they run from {used.min()} to {used.max()}")
    rows = np.zeros((wanted.size, table.shape[1]), table.dtype)
    rows[is_used] = table.array[used]
    return rows


class Lookup(Op):
    """Picks a row of a table for each id."""

    table = fields.input("W")
    ids = fields.input("Ids")
    out = fields.output("Out")
    padding_idx = fields.integer(-1)
    ignored_attrs = (
        *("entry", "entry_config", "epmap", "grad_inplace", "height_sections", "is_distributed", "is_sparse"),
        *("remote_prefetch", "slot", "table_class", "table_names", "trainer_id"),
    )

    def check_shape(self) -> None:
        self.expect_rank(self.table, 2)
        self.expect_dtype(self.ids, *dtypes.INDICES)


@register("lookup_table", "lookup_table_v2")
class LookupTable(Lookup):
    """lookup_table takes ids of shape [..., 1] and drops that axis; lookup_table_v2 takes any shape."""

    def check_shape(self) -> None:
        super().check_shape()
        if self.type == "lookup_table" and self.ids.shape[-1:] != (1,):
            raise self.error(f"the last axis of {self.label(self.ids)} must have size 1")

    def infer_shape_impl(self) -> None:
        leading = self.ids.shape[:-1] if self.type == "lookup_table" else self.ids.shape
        self.out.describe((*leading, self.table.shape[1]), self.table.dtype, self.ids.lod)

    def reference(self) -> None:
        self.out.store(look_up(self, self.table, self.ids, self.padding_idx).reshape(self.out.shape))


def gather_rows(
    tape: TapeBuilder,
    views: tuple[View, View, View],
    axes: range,
    failure: str,
    *,
    from_end: bool = False,
    padding_id: int = -1,
) -> None:
    """Adds a step that indexes some neighbouring `axes` of a table. The views are dense: the table, ids and out.

    Each run of `len(axes)` ids picks one entry. With `from_end`, a negative id counts from the end of its axis.
    """
    table, ids, out = views
    outer, row_bytes = prod(table.shape[: axes.start]), prod(table.shape[axes.stop :]) * table.itemsize
    words = (outer, prod(ids.shape) // len(axes), ids.itemsize, row_bytes, padding_id, from_end, len(axes))
    sizes = table.shape[axes.start : axes.stop]
    tape.call("gather", views, (*words, *sizes), work=prod(out.shape) * WORK_PER_ELEMENT, failure=failure)


@native_kernel("rows", LookupTable, dtypes=())
def lookup(op: LookupTable, tape: TapeBuilder) -> str | None:
    views = tape.dense(op.table), tape.dense(op.ids), tape.output(op.out)
    gather_rows(tape, views, range(1), range_message(op, op.table, op.ids), padding_id=op.padding_idx)
    return None
