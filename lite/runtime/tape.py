"""A finished plan, in the format that kernels_c/runtime/tape.h describes."""

from __future__ import annotations

from array import array
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from ..core import Array, InputError, Tensor
from ..planner.views import OFFSET_BITS, WEIGHT_INDEX
from . import native
from .native import KERNEL_NUMBERS, ffi, lib

if TYPE_CHECKING:
    from ..planner.builder import TapeBuilder
    from ..planner.steps import Step
    from .context import Context

_NO_IMAGE = (-1, 0, 0, 0, 0, 0, 0, 0, 0)
# In multiply-adds: about half a second of an x86 core, beside which starting a thread costs nothing.
_LONG_WORK = 20_000_000_000
# With fewer weights than this, listing them all is quicker than finding those that a tape reads.
_WEIGHTS_PER_STEP = 16
_pointer_to = ffi.from_buffer


def _stage_words(step: Step) -> list[int]:
    """A `lite_stage`."""
    words: list[int] = []
    for view, ring in zip(step.views, step.rings):
        if view is None:
            words += _NO_IMAGE
            continue
        _, channels, height, width = view.shape
        image, channel, row, pixel = view.strides
        if width == 1 and not ring:
            # Any pixel stride is right; this one lets GEMM join the rows into one run.
            pixel = row if height > 1 else image
        words += (view.buffer.ref + view.offset, height, width, channels, image, row, pixel, channel, ring)
    words.append(step.out.shape[0])
    words += step.window or ()
    words.append(step.band)
    words += step.feeders
    return words


def _encode(builder: TapeBuilder, steps: list[Step]) -> array[int]:
    words = [len(steps), len(builder.buffers)]
    for buffer in builder.buffers:
        words += (buffer.place, buffer.position)
    for step in steps:
        start, views = len(words), step.views
        words += (KERNEL_NUMBERS[step.kernel], 0, step.split, step.stages)
        if step.window is not None:
            words += _stage_words(step)
            views = views[3:]
        for view in views:
            words.append(-1 if view is None else view.buffer.ref + view.offset)
        words += step.words
        words[start + 1] = len(words) - start
    return array("q", words)


def _span_of_weights(steps: list[Step], count: int) -> tuple[int, int]:
    """A range that holds the weights which the steps read. Thousands of short tapes cannot each list them all."""
    if count < _WEIGHTS_PER_STEP * len(steps):
        return 0, count
    numbers = [(view.buffer.ref >> OFFSET_BITS) - WEIGHT_INDEX for step in steps for view in step.views if view]
    used = [number for number in numbers if number >= 0]
    return min(used, default=0), max(used, default=-1) + 1


class Tape:
    """Kernel calls for one set of input shapes. It never changes, so any number of threads can play it at once."""

    __slots__ = (
        "_failures",
        "_is_long",
        "_owned",
        "_plan",
        "_tables",
        "_weights",
        "_weights_end",
        "arena_size",
        "groups",
        "outputs",
        "own_bytes",
        "run_bytes",
        "scratch_size",
        "words",
    )

    def __init__(
        self,
        builder: TapeBuilder,
        groups: list[list[Step]],
        arena_size: int,
        scratch_size: int,
        outputs: list[Tensor],
        keep_steps: bool,
    ) -> None:
        steps = [step for group in groups for step in group]
        self._weights = builder.store.arrays
        first, self._weights_end = _span_of_weights(steps, len(self._weights))
        self._tables = [constant for _, constant in builder.constants]
        pointers = builder.store.pointers[first : self._weights_end]
        for buffer, constant in builder.constants:
            buffer.position = first + len(pointers)
            pointers.append(_pointer_to(constant))
        self.words = _encode(builder, steps)
        self.arena_size = arena_size
        self.scratch_size = scratch_size
        self.outputs = [(tensor.name, tensor.shape, tensor.dtype, tensor.lod) for tensor in outputs]
        output_bytes = sum([prod(tensor.shape) * tensor.dtype.itemsize for tensor in outputs])
        self.run_bytes = arena_size + scratch_size * builder.threads + output_bytes
        """What a run of it needs."""
        self.own_bytes = 8 * len(self.words) + sum([constant.nbytes for _, constant in builder.constants])
        """What keeping it costs."""
        self._is_long = sum([step.work or step.multiply_adds for step in steps]) >= _LONG_WORK
        self.groups = groups if keep_steps else []
        """The steps, for reports. Cached tapes do without them, to stay small."""
        self._failures = {index: (step.op, step.failure) for index, step in enumerate(steps) if step.failure}
        self._owned = (
            ffi.from_buffer("int64_t[]", self.words),
            ffi.new("void *[]", pointers),
        )
        kernels = native.find_kernels(builder.instruction_set.name)
        self._plan = ffi.new("lite_plan *", (kernels, self._owned[0], self._owned[1] - first))
        for buffer in builder.buffers:
            buffer.writer = None  # breaks the cycle with its step, so that no garbage is left for the collector

    @property
    def constants(self) -> list[Array]:
        """The weights and then its own tables, as its words number them."""
        return self._weights[: self._weights_end] + self._tables

    def play(self, inputs: list[Array], context: Context) -> list[Array]:
        """Runs on dense, aligned arrays of the planned shapes and dtypes, and returns new ones."""
        if self.arena_size > context.arena_size or self.scratch_size > context.scratch_size or context.is_large:
            context.reserve(self.arena_size, self.scratch_size)
        results = [np.empty(shape, dtype) for _, shape, dtype, _ in self.outputs]
        externals = list(map(_pointer_to, inputs + results))
        if self._is_long:
            from .long_calls import run_interruptibly

            status = run_interruptibly(self._plan, context, externals, owner=self)
        else:
            status = lib.lite_run(self._plan, context.c, externals)
        if status:
            op, failure = self._failures[status - 1]
            raise InputError(f"{op}: {failure}")
        return results
