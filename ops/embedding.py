"""Looking rows up by id."""

import numpy as np

from lite.core import Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder
from lite.planner.builder import WORK_PER_ELEMENT


@register("lookup_table", "lookup_table_v2")
class LookupTable(Op):
    """lookup_table takes ids of shape [..., 1] and drops that axis; lookup_table_v2 takes any shape."""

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
        if self.type == "lookup_table" and self.ids.shape[-1:] != (1,):
            raise self.error(f"the last axis of {self.label(self.ids)} must have size 1")

    def infer_shape_impl(self) -> None:
        leading = self.ids.shape[:-1] if self.type == "lookup_table" else self.ids.shape
        self.out.describe((*leading, self.table.shape[1]), self.table.dtype, self.ids.lod)

    def range_message(self) -> str:
        return f"every id in {self.label(self.ids)} must be from 0 to {self.table.shape[0] - 1}"

    def reference(self) -> None:
        ids = self.ids.array.reshape(self.out.shape[:-1])
        is_used = np.logical_or(ids != self.padding_idx, self.padding_idx == -1)
        used = ids[is_used]
        if used.size and not 0 <= used.min() <= used.max() < self.table.shape[0]:
            raise self.data_error(f"{self.range_message()}, but they run from {used.min()} to {used.max()}")
        result = np.zeros(self.out.shape, self.out.dtype)
        result[is_used] = self.table.array[used]
        self.out.store(result)


@native_kernel("rows", LookupTable, dtypes=())
def lookup(op: LookupTable, tape: TapeBuilder) -> str | None:
    rows, width = op.table.shape
    tape.call(
        "embedding",
        (tape.dense(op.table), tape.dense(op.ids), tape.output(op.out)),
        (op.ids.size, op.ids.dtype.itemsize, rows, width * op.table.dtype.itemsize, op.padding_idx),
        work=op.out.size * WORK_PER_ELEMENT,
        failure=op.range_message(),
    )
    return None
