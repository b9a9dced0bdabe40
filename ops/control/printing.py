"""Showing a tensor as a model runs."""

import sys

from lite.core import Op, OpDesc, Scope, fields, register


@register("print")
class Print(Op):
    """Passes a tensor on, and shows it on standard error."""

    x = fields.input("In", kind=None)
    out = fields.output("Out", kind=None)
    message = fields.text("")
    first_n = fields.integer(-1)
    """How often it shows the tensor, in each thread that runs the model; always if this is not positive."""
    summarize = fields.integer(-1, low=-1)
    """How many values it shows; -1 for all."""
    print_phase = fields.text("BOTH", ("FORWARD", "BACKWARD", "BOTH"))
    print_tensor_name = fields.flag(True)
    print_tensor_type = fields.flag(True)
    print_tensor_shape = fields.flag(True)
    print_tensor_lod = fields.flag(True)
    ignored_attrs = ("is_forward", "print_tensor_layout")
    is_deterministic = False  # showing it once, at load, would not do
    has_dynamic_shape = True

    def attach_impl(self, desc: OpDesc, scope: Scope) -> None:
        super().attach_impl(desc, scope)
        self.out.kind = self.x.kind
        self.calls = 0

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def reference(self) -> None:
        x = self.x
        self.out.assign(x.value())
        self.calls += 1
        if self.print_phase == "BACKWARD" or 0 < self.first_n < self.calls:
            return
        facts = (
            (self.message, self.message),
            (self.print_tensor_name, x.name),
            (self.print_tensor_type, x.dtype),
            (self.print_tensor_shape, list(x.shape)),
            (self.print_tensor_lod and x.lod, f"lod={list(map(list, x.lod))}"),
        )
        values = x.array.ravel()[: None if self.summarize < 0 else self.summarize]
        print(*(fact for is_shown, fact in facts if is_shown), f"[{', '.join(map(str, values))}]", file=sys.stderr)
