"""What a native kernel writes its steps with."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import Array, Op, Shape, Tensor, dtypes
from ..core.dtypes import DType
from ..runtime.memory import WeightStore
from .steps import Step, Window
from .views import IN_ARENA, IN_CONSTANT, IN_EXTERNAL, WEIGHT_INDEX, Buffer, View, dense_strides, merge_axes

if TYPE_CHECKING:
    from .targets import Target

# Pixels this many floats or codes apart fall in the same few sets of the L1 cache, so they are spaced a line further.
_ALIASING_STRIDE, _ALIASING_CODES = 256, 512
_FLOATS_PER_LINE = 16

CODE_SLACK = 64
"""The bytes that kernels may read past the end of an image of codes."""

WORK_PER_ELEMENT = 12
"""The work of reading or writing an element, in multiply-adds that take as long."""


def spaced(stride: int) -> int:
    """A row stride of at least `stride` floats under which neighbouring rows do not evict each other."""
    return stride if stride % _ALIASING_STRIDE else stride + _FLOATS_PER_LINE


class TapeBuilder:
    """Collects the buffers and steps of one tape.

    A kernel asks for its inputs in the layout that it needs, asks for room for its outputs, and adds steps.
    Images are always described in the axis order N, C, H, W, whatever their strides.
    """

    def __init__(self, target: Target, threads: int, store: WeightStore, memo: dict[Hashable, Any]) -> None:
        self.instruction_set = target.require_instruction_set()
        self.tuning = target.tuning
        self.threads = threads
        self.store = store
        self.memo = memo
        """For what a kernel works out from an op and its weights alone. All plans of a model share it."""
        self.buffers: list[Buffer] = []
        self.constants: list[tuple[Buffer, Array]] = []
        """Those that are not weights."""
        self.steps: list[Step] = []
        self.op: Op | None = None
        """The op to which new steps are credited."""
        self._views: dict[Tensor, View] = {}
        self._converted: dict[Tensor, View] = {}
        self._wholes: dict[Tensor, tuple[Tensor, int]] = {}

    # Inputs

    def view(self, tensor: Tensor) -> View:
        """A tensor as it lies, in any layout."""
        return self._views.get(tensor) or tensor.packed.get("plain") or self._plain_constant(tensor)

    def dense(self, source: Tensor | View) -> View:
        """Laid out as a C array."""
        view = self.view(source) if isinstance(source, Tensor) else source
        return view if view.is_dense else self.copied(view)

    def optional(self, tensor: Tensor | None) -> View | None:
        """Like `dense`, for an input that may be absent."""
        if tensor is None:
            return None
        return tensor.packed.get("plain") or self.dense(tensor)

    def channels_last(self, tensor: Tensor, axes: Sequence[int] | None = None) -> View:
        """An image whose channels are neighbours in memory. `axes` puts its axes in the order N, C, H, W."""
        view = self.view(tensor)
        if axes:
            view = view.permuted(axes)
        if view.strides[1] == 1 or view.shape[1] == 1:
            return view
        if axes:
            return self.copied_image(view)
        if tensor not in self._converted:
            self._converted[tensor] = self.copied_image(view)
        return self._converted[tensor]

    def readable_image(self, view: View) -> View:
        """An image with its channels last, and if they are bytes, with CODE_SLACK after them."""
        is_fit = view.is_dense_along(1)
        if is_fit and view.itemsize == 1:
            last = view.offset + sum([(size - 1) * stride for size, stride in zip(view.shape, view.strides)])
            is_fit = last + CODE_SLACK < view.buffer.size and min(view.strides) >= 0
        return view if is_fit else self.copied_image(view)

    def rows(self, view: View, length: int) -> View:
        """A matrix of dense rows of `length` elements."""
        shape = (prod(view.shape) // length, length)
        matrix = view.reshaped(shape)
        return matrix if matrix and matrix.is_dense_along(1) else self.copied(view).split_as(shape)

    def constant(self, array: Array) -> View:
        """Data that belongs to this plan, such as a table that depends on the shapes."""
        buffer = self._new_buffer(IN_CONSTANT, 0)
        self.constants.append((buffer, np.require(array, requirements=("C", "A"))))
        return View(buffer, 0, array.shape, dense_strides(array.shape), array.itemsize)

    def weight(self, array: Array) -> View:
        """Data that lasts as long as the model. Keep the view in `memo`, so that it is made once."""
        stored, view = self._new_weight(array.shape, array.dtype)
        stored[...] = array
        return view

    def packed(
        self,
        tensor: Tensor,
        layout: Hashable,
        size: int,
        pack: Callable[[Array, Array], None],
        unpack: Callable[[Array], Array] | None = None,
    ) -> View:
        """`size` floats that `pack(data, packed)` fills from a tensor that has data.

        A weight is packed once for each `layout`. If `unpack` can give its data back, the original is dropped.
        """
        view: View | None = tensor.packed.get(layout)
        if view is not None:
            return view
        if not tensor.is_weight:
            own = np.zeros(size, np.float32)
            pack(tensor.array, own)
            return self.constant(own)
        packed, view = self._new_weight((size,), dtypes.FLOAT32)
        pack(tensor.peek() if unpack else tensor.array, packed)
        tensor.packed[layout] = view
        if unpack and "plain" not in tensor.packed:
            tensor.defer(lambda: unpack(packed))
        return view

    # Outputs

    def new(self, shape: Shape, itemsize: int = 4, order: Sequence[int] | None = None) -> View:
        """Room in the arena. `order` lists the axes from the outermost in memory to the innermost."""
        if order is None:
            strides = dense_strides(shape)
        else:
            by_axis = dict(zip(order, dense_strides(tuple([shape[axis] for axis in order]))))
            strides = tuple([by_axis[axis] for axis in range(len(shape))])
        return View(self._new_buffer(IN_ARENA, prod(shape) * itemsize), 0, shape, strides, itemsize)

    def new_image(self, shape: Shape, itemsize: int = 4) -> View:
        """Room in the arena for an image of floats or codes, with its channels last."""
        batch, pixel, height, width = shape
        if itemsize == 1:
            pixel = max(pixel, 4) if pixel % _ALIASING_CODES else pixel + 4 * _FLOATS_PER_LINE
        elif height * width > 1:
            pixel = spaced(pixel)
        image = height * width * pixel
        buffer = self._new_buffer(IN_ARENA, batch * image * itemsize + CODE_SLACK * (itemsize == 1))
        return View(buffer, 0, shape, (image, 1, width * pixel, pixel), itemsize)

    def output(self, tensor: Tensor, order: Sequence[int] | None = None) -> View:
        """Room for a tensor, dense unless `order` says otherwise."""
        view = self._views[tensor] = self.new(tensor.shape, tensor.dtype.itemsize, order)
        return view

    def output_image(self, tensor: Tensor) -> View:
        """Room for an NCHW tensor with its channels last, inside a concatenation if it is bound for one."""
        parts = []
        while tensor not in self._views and tensor in self._wholes:
            parts.append(tensor)
            tensor = self._wholes[tensor][0]
        view = self._views[tensor] = self._views.get(tensor) or self.new_image(tensor.shape, tensor.dtype.itemsize)
        for part in reversed(parts):
            view = self._views[part] = view.sliced(1, self._wholes[part][1], part.shape[1])
        return view

    def place_inside(self, part: Tensor, whole: Tensor, first_channel: int) -> None:
        """Asks that an image be computed straight into some channels of another."""
        self._wholes.setdefault(part, (whole, first_channel))

    def has_room(self, tensor: Tensor) -> bool:
        """Whether a tensor has been given a place."""
        return tensor in self._views

    def alias(self, tensor: Tensor, view: View) -> None:
        """Says that a tensor is this view of memory that is written elsewhere."""
        self._views[tensor] = view

    # Steps

    def call(
        self,
        kernel: str,
        views: tuple[View | None, ...],
        words: tuple[int, ...],
        *,
        work: int = 0,
        multiply_adds: int = 0,
        scratch: int = 0,
        failure: str = "",
    ) -> Step:
        """Adds a call of a C kernel whose arguments are a `lite_ref` for each view, then `words`.

        `work` is its cost in multiply-adds, by which threads are put to it; leave it 0 if the kernel cannot be split.
        `scratch` is the bytes of workspace for each thread. `failure` is the message if the kernel refuses its data.
        """
        step = Step(self.op, kernel, views, words, work, multiply_adds, scratch)
        if failure:
            step.failure = failure
        for view in views:
            if view is not None:
                view.buffer.uses += 1
        self.steps.append(step)
        return step

    def stage(
        self,
        kernel: str,
        views: tuple[View | None, ...],
        window: Window,
        words: tuple[int, ...],
        *,
        work: int,
        multiply_adds: int = 0,
        scratch: int = 0,
        weight_bytes: int = 0,
        channel_slices: int = 1,
    ) -> None:
        """Adds a call of a kernel that computes ranges of rows, so that it can be chained with its neighbours.

        `views` begins with the images of a `lite_stage`: out, in and other. The rest and `words` follow as in `call`.
        `channel_slices` is the number of parts into which the kernel can cut its output channels.
        """
        step = self.call(kernel, views, words, work=work, multiply_adds=multiply_adds, scratch=scratch)
        step.window, step.weight_bytes, step.channel_slices = window, weight_bytes, channel_slices
        step.out.buffer.writer = step

    def copy(self, source: View, destination: View) -> None:
        """Copies between two views of the same shape."""
        order = destination.axis_order()
        walked = ([view.strides[axis] for axis in order] for view in (source, destination))
        axes = merge_axes([source.shape[axis] for axis in order], *walked) or [[1, 1, 1]]
        if len(axes) > 2 and axes[-1][1] != 1:
            # The kernel transposes its last two axes in blocks, so bring the source's densest axis there.
            axes.insert(-1, axes.pop(min(range(len(axes) - 1), key=lambda index: abs(axes[index][1]))))
        if len(axes) == 1:
            axes.insert(0, [1, 0, 0])
        words = (source.itemsize, len(axes), *[number for axis in axes for number in axis])
        self.call("copy", (source, destination), words, work=prod(source.shape) * WORK_PER_ELEMENT)

    def copied(self, view: View, order: Sequence[int] | None = None) -> View:
        copy = self.new(view.shape, view.itemsize, order)
        self.copy(view, copy)
        return copy

    def copied_image(self, view: View) -> View:
        copy = self.new_image(view.shape, view.itemsize)
        self.copy(view, copy)
        return copy

    # The tape's own inputs and outputs, for the planner

    def bind_input(self, tensor: Tensor, position: int) -> None:
        self._views[tensor] = self._external(tensor, position)

    def bind_output(self, tensor: Tensor, position: int) -> None:
        """Has the tape leave a tensor in the caller's array: in place if it can, by a copy if not."""
        view = self.view(tensor)
        buffer = view.buffer
        if buffer.place == IN_ARENA and view.offset == 0 and view.nbytes == buffer.size and view.is_dense:
            buffer.place, buffer.position = IN_EXTERNAL, position
        elif view.nbytes:
            self.copy(view, self._external(tensor, position))

    def _external(self, tensor: Tensor, position: int) -> View:
        buffer = self._new_buffer(IN_EXTERNAL, 0, position)
        return View(buffer, 0, tensor.shape, dense_strides(tensor.shape), tensor.dtype.itemsize)

    def _new_buffer(self, place: int, size: int, position: int = 0) -> Buffer:
        buffer = Buffer(len(self.buffers), place, size, position)
        self.buffers.append(buffer)
        return buffer

    def _new_weight(self, shape: Shape, dtype: DType) -> tuple[Array, View]:
        buffer = Buffer(WEIGHT_INDEX + len(self.store.arrays), IN_CONSTANT, 0)
        array = self.store.allocate(prod(shape), dtype).reshape(shape)
        return array, View(buffer, 0, shape, dense_strides(shape), dtype.itemsize)

    def _plain_constant(self, tensor: Tensor) -> View:
        if not tensor.is_weight:
            view = self._views[tensor] = self.constant(tensor.array)
            return view
        stored, view = self._new_weight(tensor.shape, tensor.dtype)
        stored[...] = tensor.peek()
        tensor.defer(lambda: stored)
        tensor.packed["plain"] = view
        return view
