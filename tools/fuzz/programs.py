"""Mutations of what a model means. They keep it plausible, so that it gets past the readers to ops and C kernels."""

import copy
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from damage import odd_integer, odd_like, odd_value
from seeds import Feeds

from lite import LiteError, LoDTensor
from lite.core import Array, InputSpec, OpDesc, Program, Tensor, Value, dtypes
from lite.core.program import with_bodies
from lite.core.registry import all_op_classes
from lite.core.values import data_of, with_data
from lite.passes.prepare import attach_all, prepare

_OP_CLASSES = all_op_classes()
# Around the widths of vectors and tiles.
_SIZES = (0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 33, 48, 65, 130, 256)
_LARGE = (2, 3, 4, 7, 33, 300, 2**12, 2**15, 2**15, 2**30, 2**31 - 1, 2**32, 2**62, 2**63 - 1)
_MOST_ELEMENTS = 1 << 16


class Mutant:
    """A program and its inputs, which are changed in place."""

    def __init__(self, rng: Random, program: Program, feeds: Feeds, known_values: dict[str, list[Any]]) -> None:
        """`known_values` holds, by attribute name, the values that any seed has."""
        self.rng, self.program, self.feeds, self._known_values = rng, program, dict(feeds), known_values
        self.ops = [desc for desc in with_bodies(program.ops) if desc.type not in ("feed", "fetch")]
        self.ops = self.ops or [OpDesc("assign")]

    def mutate(self) -> None:
        changes: dict[Callable[[], None], float] = {
            self._attribute: 30,
            self._window: 8,
            self._long_list: 0.2,
            self._size_everywhere: 16,
            self._one_shape: 10,
            self._data: 16,
            self._dtype: 4,
            self._lod: 3,
            self._freeze_input: 5,
            self._wiring: 8,
            self._op_type: 4,
            self._strided_input: 4,
        }
        self.rng.choices(list(changes), list(changes.values()))[0]()

    def is_plausible(self) -> bool:
        """Whether its ops take their inputs' shapes, as far as that can be told without computing anything."""
        try:
            program = prepare(self.program, optimize=False)
            scope = program.new_scope()
            for name, value in self.feeds.items():
                scope.set(name, value)
            for op in attach_all(program.ops, scope):
                if op.body or not all(tensor.has_data for tensor in op.shape_deciding_inputs):
                    break
                op.check_shape()
                op.infer_shape()
                if op.has_dynamic_shape:
                    break
        except LiteError:
            return False
        except Exception:  # a fault, which is kept so that loading meets it again
            return True
        return True

    def copied(self) -> "Mutant":
        ops, inputs, outputs, weights = (
            self.program.ops,
            self.program.inputs,
            self.program.outputs,
            self.program.weights,
        )
        program = self.program._replace(
            ops=copy.deepcopy(ops), inputs=inputs[:], outputs=outputs[:], weights=dict(weights)
        )
        return Mutant(self.rng, program, self.feeds, self._known_values)

    def _values(self) -> Feeds:
        return {name: weight.value() for name, weight in self.program.weights.items()} | self.feeds

    def _set(self, name: str, value: Value) -> None:
        if name not in self.feeds:
            self.program.weights[name] = Tensor.weight(name, value)
            return
        self.feeds[name], data, inputs = value, data_of(value), self.program.inputs
        for index, spec in enumerate(inputs):
            if spec.name == name:
                inputs[index] = InputSpec(name, data.dtype, data.shape, len(getattr(value, "lod", ())), spec.kind)

    def _any_value(self) -> tuple[str, Value]:
        return self.rng.choice(list(self._values().items()) or [("unread", np.zeros(1))])

    def _reshape(self, name: str, value: Value, shape: list[int]) -> None:
        if np.prod([size or 1 for size in shape]) > _MOST_ELEMENTS:
            return
        data: Array = np.resize(data_of(value), shape)
        if isinstance(value, LoDTensor) and value.lod and shape:
            *outer, last = value.lod
            self._set(name, LoDTensor(data, [*outer, [*(min(at, shape[0]) for at in last[:-1]), shape[0]]]))
        else:
            self._set(name, data)

    def _attribute(self) -> None:
        rng, desc = self.rng, self.rng.choice(self.ops)
        declared = _OP_CLASSES[desc.type].attributes if desc.type in _OP_CLASSES else {}
        defaults = {attribute.name or field: attribute.default for field, attribute in declared.items()}
        name, roll = rng.choice(list(defaults or desc.attrs) or ["axis"]), rng.random()
        old = desc.attrs.get(name, defaults.get(name))
        if roll < 0.25 or (isinstance(old, str) and roll < 0.9):
            desc.attrs[name] = rng.choice(self._known_values.get(name, [old]))
        elif roll < 0.95:
            desc.attrs[name] = odd_like(rng, old)
        elif roll < 0.98:
            desc.attrs[name] = odd_value(rng)
        else:
            desc.attrs.pop(name, None)

    def _window(self) -> None:
        """Several attributes of one op become large together, as a stride must to make up for a padding."""
        rng, desc, large = self.rng, self.rng.choice(self.ops), self.rng.choice(_LARGE)
        for name, old in desc.attrs.items():
            is_sized = type(old) is int or (isinstance(old, list) and old and type(old[0]) is int)
            if is_sized and rng.random() < 0.5:
                desc.attrs[name] = [large] * len(old) if isinstance(old, list) else large

    def _long_list(self) -> None:
        """Work that is quadratic in a list's length, such as the product of its sizes, shows as a hang."""
        items, (name, value) = [self.rng.choice((0, 1, -1, 2**62, 2**62))] * _MOST_ELEMENTS, self._any_value()
        lists = [(desc, key) for desc in self.ops for key, old in desc.attrs.items() if isinstance(old, list)]
        if data_of(value).dtype.kind == "i" and data_of(value).ndim == 1:
            self._set(name, np.array(items))
        elif lists:
            desc, key = self.rng.choice(lists)
            desc.attrs[key] = items

    def _size_everywhere(self) -> None:
        """Sizes that agreed still do."""
        old, new = self.rng.choice(data_of(self._any_value()[1]).shape or (1,)), self.rng.choice(_SIZES)
        for name, value in self._values().items():
            if old in (shape := data_of(value).shape):
                self._reshape(name, value, [new if size == old else size for size in shape])
        for desc in self.ops if self.rng.random() < 0.5 else ():
            desc.attrs |= {name: new for name, value in desc.attrs.items() if type(value) is int and value == old}

    def _one_shape(self) -> None:
        name, value = self._any_value()
        shape, size = list(data_of(value).shape), self.rng.choice(_SIZES)
        axis = self.rng.randrange(len(shape) or 1)
        shape[axis : axis + 1] = self.rng.choice(([size], [size], [size], [], [1, *shape[axis : axis + 1]]))
        self._reshape(name, value, shape)

    def _data(self) -> None:
        """Indices, sizes and coordinates come from data too."""
        name, value = self._any_value()
        data = data_of(value).copy()
        odd = odd_like(self.rng, 1.0) if data.dtype.kind == "f" else odd_integer(self.rng)
        flat = data.reshape(-1)
        with np.errstate(all="ignore"):
            flat[self.rng.randrange(min(flat.size, 4) or 1) :: self.rng.choice((1, 2, 4, 7, 1000))] = np.array(odd)
        self._set(name, with_data(value, data))

    def _dtype(self) -> None:
        """Of one tensor, or of all that share its dtype."""
        (chosen, like), dtype = self._any_value(), self.rng.choice(list(dtypes.BY_NAME.values()))
        is_shared = self.rng.random() < 0.5
        for name, value in self._values().items():
            if name == chosen or (is_shared and data_of(value).dtype == data_of(like).dtype):
                with np.errstate(all="ignore"):
                    self._set(name, with_data(value, data_of(value).astype(dtype)))

    def _lod(self) -> None:
        """A weight's LoD is not checked as a feed's is, so it becomes one."""
        name, value = self._any_value()
        data, rng = data_of(value), self.rng
        rows = len(data) if data.ndim else 0
        sound = [[0, *sorted(rng.randint(0, rows) for _ in range(rng.randrange(4))), rows]]
        lod = rng.choice((sound, odd_like(rng, getattr(value, "lod", None) or sound)))
        self._set(name, LoDTensor(data, lod))
        if lod is not sound:
            self._freeze(name)

    def _freeze_input(self) -> None:
        self._freeze(self._any_value()[0])

    def _freeze(self, name: str) -> None:
        if name in self.feeds:
            self.program.inputs[:] = [spec for spec in self.program.inputs if spec.name != name]
            self._set(name, self.feeds.pop(name))

    def _wiring(self) -> None:
        rng, desc = self.rng, self.rng.choice(self.ops)
        names = [*self._values(), *(name for each in self.ops for name in each.output_names())] or ["x"]
        slots = list(_OP_CLASSES[desc.type].slots.values()) if desc.type in _OP_CLASSES else []
        if not slots or rng.random() < 0.15:
            self.program.outputs.append((rng.choice(names),) * 2)
            return
        slot = rng.choice(slots)
        bound = desc.outputs if slot.is_output else desc.inputs
        old, other = bound.pop(slot.name, []), rng.choice(names)
        if new := rng.choice(([other], [other], [other, *old[1:]], [*old, other], old[1:])):
            bound[slot.name] = new

    def _op_type(self) -> None:
        """To an op that has the same slots."""
        desc = self.rng.choice(self.ops)
        bound = {*desc.inputs, *desc.outputs}
        alike = [name for name, each in _OP_CLASSES.items() if bound <= {slot.name for slot in each.slots.values()}]
        if alike:
            desc.type = self.rng.choice(alike)
            known = _OP_CLASSES[desc.type].attribute_names()
            desc.attrs = {name: value for name, value in desc.attrs.items() if name in known}

    def _strided_input(self) -> None:
        """The same values reach the ops, as a view whose axes lie in another order."""
        name, value = self._any_value()
        if isinstance(value, np.ndarray) and value.ndim > 1:
            order = self.rng.sample(range(value.ndim), value.ndim)
            self._set(name, value.transpose(order).copy())
            back = OpDesc("transpose2", {"X": name}, {"Out": name}, {"axis": np.argsort(order).tolist()})
            self.program.ops.insert(0, back)
