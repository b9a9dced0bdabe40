"""Ops that send tensors, or their sequences, into branches and bring them together again."""

from itertools import accumulate, pairwise

import numpy as np

from lite.core import Array, LoD, Op, OpDesc, Scope, Tensor, dtypes, fields, register
from lite.core.tensor import unset_value
from lite.core.values import lod_fault


class Selecting(Op):
    """Mask holds the number of a branch."""

    mask = fields.input("Mask")
    has_dynamic_shape = True
    is_deterministic = False  # it may pass on an array, which cannot become a weight

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        kinds = {tensor.kind for tensor in self.inputs[1:]}
        if len(kinds) > 1:
            raise self.model_error("the variables in X must all be of one kind")
        for out in self.outputs:
            out.kind = self.inputs[1].kind

    def check_shape(self) -> None:
        self.expect_dtype(self.mask, *dtypes.INDICES, dtypes.BOOL)
        self.expect_size(self.mask, 1)

    def infer_shape_impl(self) -> None:
        """`reference` describes the outputs."""

    def chosen(self, branches: list[Tensor]) -> Tensor:
        number = int(self.mask.array.item())
        if not 0 <= number < len(branches):
            raise self.data_error(f"{self.label(self.mask)} must be from 0 to {len(branches) - 1}, not {number}")
        return branches[number]


@register("select_input")
class SelectInput(Selecting):
    branches = fields.input_list("X", kind=None)
    out = fields.output("Out", kind=None)

    def reference(self) -> None:
        self.out.assign(self.chosen(self.branches).value())


@register("select_output")
class SelectOutput(Selecting):
    """The outputs that are not chosen are empty."""

    x = fields.input("X", kind=None)
    branches = fields.output_list("Out", kind=None)

    def reference(self) -> None:
        chosen = self.chosen(self.branches)
        for branch in self.branches:
            branch.assign(self.x.value() if branch is chosen else unset_value(self.x.kind))


_Piece = tuple[Array, list[list[int]]]
"""A sequence's rows, and for each LoD level the lengths of its parts."""


class Masking(Op):
    """Mask says, for each sequence at a LoD level or for each row if there is no LoD, which branch it belongs to."""

    mask = fields.input("Mask")
    level = fields.integer(0, low=0)
    has_dynamic_shape = True

    def check_shape(self) -> None:
        self.expect_dtype(self.mask, dtypes.BOOL)

    def infer_shape_impl(self) -> None:
        """`reference` describes the outputs."""

    def pieces(self, x: Tensor, level: int, count: int) -> list[_Piece]:
        """`x` as its sequences at a level, of which there must be `count`."""
        self.expect_min_rank(x, 1)
        levels = x.lod[level:]
        found = len(levels[0]) - 1 if levels else x.shape[0]
        if fault := lod_fault(levels, x.shape) if found else None:
            raise self.error(f"{self.label(x)}: {fault}")
        if found != count:
            raise self.error(f"{self.label(x)} has {found} sequences or rows, but Mask stands for {count}")
        pieces = []
        for begin, end in pairwise(range(count + 1)):
            lengths = []
            for offsets in levels:
                lengths.append([after - before for before, after in pairwise(offsets[begin : end + 1])])
                begin, end = offsets[begin], offsets[end]
            pieces.append((x.array[begin:end], lengths))
        return pieces

    @staticmethod
    def join(out: Tensor, pieces: list[_Piece], like: Tensor, outer_levels: LoD = ()) -> None:
        out.assign(np.concatenate([like.array[:0], *(rows for rows, _ in pieces)]))
        by_level = zip(*(lengths for _, lengths in pieces))
        out.lod = outer_levels + tuple((0, *accumulate(n for part in level for n in part)) for level in by_level)


@register("split_lod_tensor")
class SplitByMask(Masking):
    x = fields.input("X")
    out_true = fields.output("OutTrue")
    out_false = fields.output("OutFalse")

    def reference(self) -> None:
        mask = self.mask.array.ravel().tolist()
        pieces = self.pieces(self.x, self.level, len(mask))
        for out, side in ((self.out_true, True), (self.out_false, False)):
            self.join(out, [piece for piece, flag in zip(pieces, mask) if flag == side], self.x)


@register("merge_lod_tensor", "merge_lod_tensor_infer")
class MergeByMask(Masking):
    """The inverse of split_lod_tensor. X, which was split, gives only the LoD levels above `level`."""

    x = fields.input("X")
    in_true = fields.input("InTrue")
    in_false = fields.input("InFalse")
    out = fields.output("Out")

    def reference(self) -> None:
        mask = self.mask.array.ravel().tolist()
        # A branch that no sequence took may not have run, and then its result has no meaningful shape.
        taken = {side: x for side, x in ((True, self.in_true), (False, self.in_false)) if side in mask}
        if len({(x.shape[1:], x.dtype, len(x.lod)) for x in taken.values()}) > 1:
            raise self.error(f"the rows and LoD levels of {self.in_true!r} and {self.in_false!r} must be alike")
        pieces = {side: iter(self.pieces(x, 0, mask.count(side))) for side, x in taken.items()}
        like = next(iter(taken.values()), self.x)
        self.join(self.out, [next(pieces[side]) for side in mask], like, self.x.lod[: self.level])
