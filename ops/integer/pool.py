"""Max pooling of codes."""

from math import prod

from lite.core import OpDesc, Scope, dtypes, native_kernel, register
from lite.planner import TapeBuilder, Window
from lite.planner.builder import WORK_PER_ELEMENT

from ..gemm import round_up
from ..pool import Pool2d
from .recode import CODES_AT_ONCE


def is_sliding_max(op: Pool2d) -> bool:
    return op.type == "pool2d" and op.pooling_type == "max" and not op.has_fixed_size


@register("lite_int8_max_pool2d")
class CodePool(Pool2d):
    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        if self.pooling_type != "max" or self.has_fixed_size:
            raise self.model_error("it takes only the maximum of a sliding window")

    def check_shape(self) -> None:
        self.expect_rank(self.x, 4)
        self.expect_dtype(self.x, dtypes.UINT8)


@native_kernel("codes", CodePool, dtypes=(dtypes.UINT8,), layout="channels last")
def pool_codes(op: CodePool, tape: TapeBuilder) -> str | None:
    source, out = tape.readable_image(op.any_image(tape, op.x)), op.output_image(tape)
    _, channels, _, width = source.shape
    tape.stage(
        "code_pool",
        (out, source, None),
        Window(op.ksize[0], op.strides[0], op.pads[0][0]),
        (op.ksize[1], op.strides[1], op.pads[1][0]),
        work=(prod(source.shape) + prod(out.shape)) * WORK_PER_ELEMENT // 4,
        scratch=width * round_up(channels, CODES_AT_ONCE),
        channel_slices=-(-channels // CODES_AT_ONCE),
    )
    return None
