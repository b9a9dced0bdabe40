"""Where values belong in sorted sequences."""

from math import prod

import numpy as np

from lite.core import Op, dtypes, fields, register


@register("searchsorted")
class SearchSorted(Op):
    """SortedSequence is one sequence for all values, or one for each row of them."""

    sequences = fields.input("SortedSequence")
    values = fields.input("Values")
    out = fields.output("Out")
    out_int32 = fields.flag(False)
    right = fields.flag(False)

    def check_shape(self) -> None:
        self.expect_min_rank(self.sequences, 1)
        if self.sequences.rank > 1 and self.sequences.shape[:-1] != self.values.shape[:-1]:
            raise self.error(f"{self.label(self.values)} must have a row for each of {self.label(self.sequences)}")

    def infer_shape_impl(self) -> None:
        self.out.describe(self.values.shape, dtypes.INT32 if self.out_int32 else dtypes.INT64)

    def reference(self) -> None:
        count = prod(self.sequences.shape[:-1])
        sequences = self.sequences.array.reshape(count, self.sequences.shape[-1])
        rows = self.values.array.reshape(count, self.values.size // max(count, 1))
        found = [np.searchsorted(each, row, "right" if self.right else "left") for each, row in zip(sequences, rows)]
        self.out.store(np.reshape(found, self.out.shape))
