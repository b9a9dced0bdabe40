"""Ops on SelectedRows."""

import numpy as np

from lite.core import Kind, Op, dtypes, fields, native_kernel, register
from lite.planner import TapeBuilder


@register("get_tensor_from_selected_rows")
class GetTensorFromSelectedRows(Op):
    """The value of a SelectedRows as a dense tensor. Its rows are neither sorted nor merged."""

    x = fields.input("X", kind=Kind.SELECTED_ROWS)
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, dtypes.FLOAT32, dtypes.FLOAT64, *dtypes.INDICES)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype)

    def reference(self) -> None:
        self.out.store(self.x.array.copy())


@native_kernel("copy", GetTensorFromSelectedRows, dtypes=())
def get_tensor(op: GetTensorFromSelectedRows, tape: TapeBuilder) -> str | None:
    """The tape copies the view if it is fetched; nothing on a tape writes to an input."""
    tape.alias(op.out, tape.view(op.x))
    return None


@register("merge_selected_rows")
class MergeSelectedRows(Op):
    """Sorts the rows, and adds up those that repeat."""

    x = fields.input("X", kind=Kind.SELECTED_ROWS)
    out = fields.output("Out", kind=Kind.SELECTED_ROWS)
    has_dynamic_shape = True

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.NUMBERS)

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape, self.x.dtype)

    def reference(self) -> None:
        self.out.rows, places = np.unique(self.x.rows, return_inverse=True)
        merged = np.zeros((len(self.out.rows), *self.x.shape[1:]), self.x.dtype)
        np.add.at(merged, places, self.x.array)
        self.out.height = self.x.height
        self.out.describe(merged.shape, merged.dtype)
        self.out.store(merged)
