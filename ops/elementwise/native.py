"""The binding to C that all elementwise ops share."""

from math import prod

from lite.core import Tensor, dtypes
from lite.planner import TapeBuilder, View, Window
from lite.planner.builder import WORK_PER_ELEMENT
from lite.planner.views import merge_axes

from ..epilogue import NO_ACTIVATION_WORDS

# In the order of the enum in kernels_c/kernels/elementwise.c.
OPERATIONS = {
    name: number
    for number, name in enumerate(("copy", "add", "sub", "mul", "div", "max", "min", "prelu", "scale_shift"))
}
_SHORT_RUN = 8


def _as_images(views: list[View], order: list[int]) -> list[View] | None:
    """The views, output first, with their axes merged into the four of an image; None if they do not fit that."""
    axes = merge_axes([views[0].shape[axis] for axis in order], *([v.strides[axis] for axis in order] for v in views))
    if len(axes) > 4 or (axes and not set(axes[-1][1:]) <= {0, 1}):
        return None
    unit = [1] + [0] * len(views)
    channels = axes.pop() if axes else unit
    # Threads split rows, so a lone outer axis makes the rows unless what is inside it is short.
    width = axes.pop() if len(axes) > 1 or (axes and channels[0] < 64) else unit
    batch, height = [unit, unit, *axes][-2:]
    shape, *strides = zip(batch, channels, height, width)
    return [view.strided(shape, steps) for view, steps in zip(views, strides)]


def elementwise_images(tape: TapeBuilder, result: Tensor, given: list[View]) -> list[View]:
    """Room for `result`, then the operands, as images of one shape whose channel strides are 0 or 1."""
    shape = result.shape
    leader = max(given, key=lambda view: (view.shape == shape, view.strides[1:2] == (1,)))
    operands = [view.broadcast(shape) for view in given]
    if len(shape) == 4 and leader.shape == shape and leader.strides[1] == 1 and shape[1] >= _SHORT_RUN:
        # Kept as an image, so that it can be chained with convolutions or land inside a concatenation.
        operands = [view if view.strides[1] in (0, 1) else tape.copied_image(view) for view in operands]
        images = [tape.output_image(result), *operands]
    else:
        order = leader.axis_order() if leader.shape == shape else list(range(len(shape)))
        out = tape.output(result, order)
        merged = _as_images([out, *operands], order)
        if merged is None:
            alike = [view if view.strides == out.strides else tape.copied(view, order) for view in operands]
            merged = _as_images([out, *alike], order)
            assert merged is not None
        images = merged
    return images


def emit_elementwise(
    tape: TapeBuilder,
    result: Tensor,
    operation: str,
    first: View,
    second: View | None,
    activation: tuple[int, ...],
    shift: View | None = None,
) -> None:
    """Computes `result` from operands that broadcast to its shape, in the layout of a full-sized one.

    For "scale_shift", `second` and `shift` must have the same shape and strides.
    """
    images = elementwise_images(tape, result, [view for view in (first, second, shift) if view is not None])
    tape.stage(
        "elementwise",
        (*images, *[None] * (4 - len(images))),
        Window(),
        (OPERATIONS[operation], *activation),
        work=prod(result.shape) * WORK_PER_ELEMENT,
        channel_slices=-(-images[0].shape[1] // 16),
    )


def emit_temporary(
    tape: TapeBuilder,
    operation: str,
    first: View,
    second: View | None,
    activation: tuple[int, ...] = NO_ACTIVATION_WORDS,
) -> View:
    """Like `emit_elementwise`, for a result that has the shape of `first` and belongs to no variable."""
    result = Tensor("temporary")
    result.describe(first.shape, dtypes.FLOAT32)
    emit_elementwise(tape, result, operation, first, second, activation)
    return tape.view(result)
