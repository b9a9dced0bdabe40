"""Rows that belong to the images of a batch. Paddle 1 tells the images apart by a LoD, and later versions by counts."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from lite.core import Array, LoD, LoDTensor, Op, OpDesc, Scope, Tensor, Value, dtypes
from lite.planner import TapeBuilder, View


def lod_of(counts: Sequence[int]) -> LoD:
    return (tuple(accumulate(counts, initial=0)),)


def image_count(op: Op, rows: Tensor, counts: Tensor | None) -> int:
    """How many images `rows` belong to. This checks all that can be checked without the data."""
    if counts is None:
        return len(op.expect_lod(rows)) - 1
    op.expect_dtype(counts, *dtypes.INDICES)
    return counts.size


def counts_message(op: Op, rows: Tensor, counts: Tensor) -> str:
    return f"{op.label(counts)} must hold counts that add up to the {rows.shape[0]} rows of {op.label(rows)}"


def rows_per_image(op: Op, rows: Tensor, counts: Tensor | None) -> list[int]:
    found: list[int] = (np.diff(rows.lod[-1]) if counts is None else counts.array.ravel()).tolist()
    if counts is not None and (min(found, default=0) < 0 or sum(found) != rows.shape[0]):
        raise op.data_error(f"{counts_message(op, rows, counts)}, but holds {found}")
    return found


def image_of_each_row(counts: Sequence[int]) -> Array:
    return np.repeat(np.arange(len(counts)), np.array(counts, np.intp))


def counts_operand(op: Op, tape: TapeBuilder, rows: Tensor, counts: Tensor | None) -> tuple[View, str]:
    """The rows of each image as a C kernel reads them, and the message for when it finds them wrong."""
    if counts is None:
        return tape.constant(np.array(rows_per_image(op, rows, None), np.int32)), ""
    return tape.dense(counts), counts_message(op, rows, counts)


class Selection(Op):
    """An op that chooses some rows for each image. Only the data decides how many."""

    has_dynamic_shape = True
    counts: Tensor | None
    """The output that says how many rows each image has, in the op types that have one."""
    tally: Tensor

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.tally = Tensor(f"{self.name}#tally")

    def row_outputs(self) -> Sequence[Tensor | None]:
        """The outputs that have a row for each choice."""
        raise NotImplementedError

    def gives_lod(self) -> bool:
        """Paddle's later ops give counts in place of a LoD. One whose counts are not read keeps the LoD."""
        return self.counts is None

    def describe_room(self, images: int, most_rows: int, *columns: tuple[int, dtypes.DType]) -> None:
        """Describes the outputs at their largest. `columns` holds the width and dtype of each of `row_outputs`."""
        for tensor, (width, dtype) in zip(self.row_outputs(), columns):
            if tensor is not None:
                tensor.describe((most_rows, width), dtype)
        self.tally.describe((images,), dtypes.INT32)
        if self.counts is not None:
            self.counts.describe_like(self.tally)

    def room(self, tape: TapeBuilder) -> tuple[View | None, ...]:
        """Where a C kernel writes each of `row_outputs`, and then the number of rows of each image."""
        tally = tape.output(self.tally)
        if self.counts is not None:
            tape.alias(self.counts, tally)
        return (*(None if tensor is None else tape.output(tensor) for tensor in self.row_outputs()), tally)

    def trim(self, values: dict[str, Value], tally: Array) -> None:
        lod = lod_of(tally.tolist())
        for tensor in self.row_outputs():
            if tensor is not None:
                rows = np.asarray(values[tensor.name])[: lod[0][-1]].copy()
                values[tensor.name] = LoDTensor.of(rows, lod) if self.gives_lod() else rows

    def store_images(self, images: Sequence[Sequence[Array]]) -> None:
        """Stores the reference's result: for each image, its part of each of `row_outputs`."""
        tally = np.array([len(parts[0]) for parts in images], np.int32)
        values: dict[str, Value] = {} if self.counts is None else {self.counts.name: tally}
        for position, tensor in enumerate(self.row_outputs()):
            if tensor is not None:
                parts = [np.zeros((0, tensor.shape[1])), *(image[position] for image in images)]
                values[tensor.name] = np.concatenate(parts).astype(tensor.dtype)
        self.trim(values, tally)
        for tensor in self.outputs:
            if tensor.name in values:
                tensor.assign(values[tensor.name])
