"""Cutting a box out of a tensor."""

from lite.core import Op, Shape, fields, native_kernel, register
from lite.planner import TapeBuilder

from ..arguments import integers_from


class Cropping(Op):
    x = fields.input("X")
    offsets_tensor = fields.optional_input("Offsets", decides_shape=True)
    out = fields.output("Out")
    offsets = fields.integers(())
    shape = fields.integers(())

    def box(self) -> tuple[Shape, Shape]:
        """The offsets and sizes as the model gives them."""
        raise NotImplementedError

    def infer_shape_impl(self) -> None:
        offsets, sizes = self.box()
        whole = self.x.shape
        self.starts, sizes = offsets or (0,) * len(whole), sizes or whole
        shape = [limit - start if size == -1 else size for limit, start, size in zip(whole, self.starts, sizes)]
        fits = all(0 <= start <= start + size <= limit for limit, start, size in zip(whole, self.starts, shape))
        if not fits or not len(whole) == len(self.starts) == len(sizes):
            raise self.error(f"cannot cut a box of {list(sizes)} at {list(self.starts)} from {self.label(self.x)}")
        self.out.describe(tuple(shape), self.x.dtype, self.x.lod if self.type == "crop_tensor" else ())

    def reference(self) -> None:
        self.out.store(self.x.array[tuple([slice(at, at + size) for at, size in zip(self.starts, self.out.shape)])])


@native_kernel("view", Cropping, dtypes=())
def crop(op: Cropping, tape: TapeBuilder) -> str | None:
    view = tape.view(op.x)
    for axis, (start, size) in enumerate(zip(op.starts, op.out.shape)):
        view = view.sliced(axis, start, size)
    tape.alias(op.out, view)
    return None


@register("crop")
class Crop(Cropping):
    like = fields.optional_input("Y", shape_only=True)

    def box(self) -> tuple[Shape, Shape]:
        return integers_from(self, self.offsets, self.offsets_tensor), self.like.shape if self.like else self.shape


@register("crop_tensor")
class CropTensor(Cropping):
    """A size of -1 reaches to the end of its axis."""

    offsets_list = fields.input_list("OffsetsTensor", required=False, decides_shape=True)
    shape_tensor = fields.optional_input("Shape", decides_shape=True)
    shape_list = fields.input_list("ShapeTensor", required=False, decides_shape=True)

    def box(self) -> tuple[Shape, Shape]:
        return (
            integers_from(self, self.offsets, None if self.offsets_list else self.offsets_tensor, self.offsets_list),
            integers_from(self, self.shape, None if self.shape_list else self.shape_tensor, self.shape_list),
        )
