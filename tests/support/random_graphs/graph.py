"""What the blocks of a random model are built with."""

import numpy as np

from lite import ShapeError
from lite.core import Scope, create_op

from ..models import op

CHANNELS = [1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 32, 33, 40, 64]
_MOST_ELEMENTS = 60_000


class Graph:
    """Grows an image model one block at a time. Each block reads the latest tensor or, sometimes, an earlier one.

    A block is a method `add_...` that takes an image and its shape, and gives an image. One that does not fit is
    dropped. Blocks keep values near 1 and are continuous, so that rounding errors stay small.
    """

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.ops, self.weights = [], {}
        self.shape = (self.pick(1, 1, 2, 3), self.pick(*CHANNELS), self.size(), self.size())
        self.feeds = {"x": self.noise(*self.shape)}
        self.images = {"x": self.shape}
        families = [
            [block for name, block in vars(each).items() if name.startswith("add_")] for each in self.families()
        ]
        for _ in range(self.random.integers(1, 10)):
            names = list(self.images)
            x = names[-1] if self.chance(0.8) else self.pick(*names)
            before = len(self.ops)
            y = self.pick(*self.pick(*families))(self, x, *self.images[x])
            shape = y and self.shape_of(y)
            if shape and len(shape) == 4 and 0 < np.prod(shape) < _MOST_ELEMENTS:
                self.images[y] = shape
            else:
                del self.ops[before:]
        names = list(self.images)
        also = [name for name in names if self.chance(0.15)]
        also += [desc.output_names()[0] for desc in self.ops if self.chance(0.02)]  # even from inside a pattern
        self.fetch = list(dict.fromkeys([names[-1], *also]))

    def families(self):
        """The classes that hold the blocks."""
        raise NotImplementedError

    def size(self):
        return int(self.random.integers(1, self.pick(4, 16, 16, 36)))

    def several(self, count, *choices):
        return [self.pick(*choices) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def noise(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def weight(self, array, dtype=np.float32):
        self.weights[f"w{len(self.weights)}"] = np.asarray(array, dtype)
        return f"w{len(self.weights) - 1}"

    def emit(self, op_type, inputs, slot="Out", **attrs):
        self.ops.append(op(op_type, inputs, {slot: f"t{len(self.ops)}"}, **attrs))
        return f"t{len(self.ops) - 1}"

    def emit_several(self, op_type, inputs, slots, **attrs):
        """`slots` has an output slot for each output."""
        names = [f"t{len(self.ops)}_{index}" for index in range(len(slots))]
        outputs = {slot: [name for name, its in zip(names, slots) if its == slot] for slot in slots}
        self.ops.append(op(op_type, inputs, outputs, **attrs))
        return names

    def shape_of(self, name):
        scope = Scope()
        for key, value in (self.feeds | self.weights).items():
            scope.set(key, value)
        try:
            for desc in self.ops:
                instance = create_op(desc.type)
                instance.attach_impl(desc, scope)
                instance.check_shape()
                instance.infer_shape()
                if desc.type == "shape" or all(each.has_data and each.dtype.kind == "i" for each in instance.inputs):
                    instance.run_reference()
        except ShapeError:
            return None
        return scope.find(name).shape
