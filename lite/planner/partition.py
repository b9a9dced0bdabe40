"""Cuts a list of ops into stretches that can each become one tape, and single ops that NumPy runs."""

from collections.abc import Callable, Collection, Sequence

from ..core import Kind, Op, Tensor


class Stretch:
    """Ops whose shapes all follow from the shapes of its inputs, and from the values of its keyed inputs."""

    def __init__(self, is_native: bool) -> None:
        self.is_native = is_native
        self.ops: list[Op] = []
        self.folded: set[Op] = set()
        """Ops that are computed while planning: shape arithmetic, and work on constants."""
        self.inputs: list[Tensor] = []
        self.keyed: list[Tensor] = []
        """Inputs whose values decide a shape."""
        self.outputs: list[Tensor] = []
        self.trimmed: Op | None = None
        """Its last op, if that has a `tally`, which is then the last of the outputs."""
        self.needed_after: set[Tensor] = set()
        """Those of its inputs and outputs that are read later."""

    def spent_names(self) -> list[str]:
        """The inputs that nothing reads afterwards."""
        return [tensor.name for tensor in self.inputs if tensor not in self.needed_after]


def partition(
    ops: Sequence[Op], is_native: Callable[[Op], bool], results: Collection[Tensor], may_fold: bool
) -> list[Stretch]:
    """`results` are the tensors that are needed after the last op."""
    stretches: list[Stretch] = []
    current: Stretch | None = None
    known: set[Tensor] = set()
    computed: set[Tensor] = set()
    for op in ops:
        is_foldable = may_fold and op.is_deterministic and all(t.is_weight or t in known for t in op.data_inputs)
        is_foldable = is_foldable and all(t.kind is not Kind.ARRAY for t in op.inputs)  # no tape may be fed an array
        if not is_foldable and ((op.has_dynamic_shape and op.tally is None) or not is_native(op)):
            stretches.append(Stretch(is_native=False))
            stretches[-1].ops.append(op)
            current, known, computed = None, set(), set()
            continue
        if current is None or not computed.isdisjoint(op.shape_deciding_inputs):
            current, known, computed = Stretch(is_native=True), set(), set()
            stretches.append(current)
        current.ops.append(op)
        for tensor in op.shape_deciding_inputs:
            if not tensor.is_weight and tensor not in known:
                current.keyed.append(tensor)
                known.add(tensor)
        if is_foldable:
            current.folded.add(op)
        (known if is_foldable else computed).update(op.outputs)
        if op.tally is not None and not is_foldable:
            current.trimmed = op
            current, known, computed = None, set(), set()

    needed = set(results)
    for stretch in reversed(stretches):
        written = dict.fromkeys(tensor for op in stretch.ops for tensor in op.outputs)
        read = (tensor for op in stretch.ops for tensor in op.inputs)
        stretch.inputs = list(dict.fromkeys(t for t in read if not t.is_weight and t not in written))
        stretch.outputs = [tensor for tensor in written if tensor in needed]
        stretch.needed_after = needed.intersection([*stretch.inputs, *stretch.outputs])
        if (last := stretch.trimmed) is not None and last.tally is not None:
            stretch.outputs += [*(tensor for tensor in last.outputs if tensor not in needed), last.tally]
        needed.update(stretch.inputs)
    return stretches
