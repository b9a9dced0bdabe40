"""Paddle 3's PIR programs: X.json with X.pdiparams. They are translated into the classic ops."""

from collections import Counter
from collections.abc import Callable

from ...core import InputSpec, Kind, ModelError, Program, Tensor
from ...core.errors import unsupported_ops
from ..paddle_params import Declared, missing_weights, read_parameters
from ..paths import ModelFile
from .builder import Builder, Call, Variable
from .composite import COMPOSITE
from .control import CONTROL
from .special import SPECIAL
from .syntax import Block, Operation, parse
from .table import RULES

Translation = Callable[[Call], None]

TRANSLATIONS: dict[str, Translation] = {**RULES, **SPECIAL, **COMPOSITE, **CONTROL}
# An op whose name ends in an underscore writes its first result over an operand: the first, unless it is listed here.
# None marks those that overwrite only their training statistics.
_OVERWRITTEN_OPERAND = {"assign_out_": 1, "where_": 1, "array_pop": 0} | dict.fromkeys(
    ("batch_norm_", "sync_batch_norm_", "rnn_")
)


def _overwritten_operand(operation: Operation) -> int | None:
    index = _OVERWRITTEN_OPERAND.get(operation.name, 0 if operation.name.endswith("_") else None)
    return index if index is not None and index < len(operation.operands) else None


def _in_place(translation: Translation) -> Translation:
    def translate(call: Call) -> None:
        if (index := _overwritten_operand(call.operation)) is not None:
            call.target = call.tensor(index)
        translation(call)

    return translate


class _Ports:
    """Collects the inputs, outputs and parameters, which a PIR program declares with ops."""

    def __init__(self) -> None:
        self.inputs: dict[str, tuple[int, InputSpec]] = {}
        self.outputs: list[tuple[int, str, str]] = []
        """Each one's column, name and variable."""
        self.parameters: dict[str, Declared] = {}
        self._fetched: dict[str, str] = {}

    def translations(self) -> dict[str, Translation]:
        return {"data": self._input, "feed": self._input, "fetch": self._output, "builtin.parameter": self._parameter}

    def _store(self, call: Call, name: str) -> None:
        declared = call.declared().type
        self.parameters[name] = Declared(Kind.DENSE, declared.shape)
        call.bind(Variable(name, declared))

    def _parameter(self, call: Call) -> None:
        # The others, such as a recurrent layer's dropout state, are not saved, and only training reads them.
        if call.operation.is_persistable:
            self._store(call, call.take("parameter_name", str))

    def _input(self, call: Call) -> None:
        name, declared = call.take("name", str), call.declared().type
        if call.operation.is_persistable:
            self._store(call, name)
            return
        if declared.dtype is None:
            raise call.error(f"input {name!r} is not a tensor of a dtype that lite supports")
        spec = InputSpec(name, declared.dtype, tuple(max(size, -1) for size in declared.shape))
        self.inputs.setdefault(name, (call.take("col", int, len(self.inputs)), spec))
        call.bind(Variable(name, declared))

    def _output(self, call: Call) -> None:
        name, fetched = call.take("name", str), call.tensor(0)
        if self._fetched.setdefault(name, fetched.name) != fetched.name:
            raise call.error(f"two different outputs are named {name!r}")
        self.outputs.append((call.take("col", int), name, call.builder.names(fetched)[0]))


def _find_translations(program: Block, known: dict[str, Translation]) -> dict[str, Translation]:
    """One for each op of the program. Raises one error that lists all the ops that lite lacks."""
    found, missing = {}, []
    for name in sorted({operation.name for operation in program.walk()}):
        if translation := known.get(name.removesuffix("_")):
            found[name] = _in_place(translation)
        else:
            missing.append(name)
    if missing:
        raise unsupported_ops(missing)
    return found


def _read_weights(file: ModelFile, parameters: dict[str, Declared]) -> dict[str, Tensor]:
    if not parameters:
        return {}
    expected = f"{file.stem}.pdiparams"
    if not file.beside(expected).is_file():
        raise missing_weights(file, expected)
    return read_parameters(file.beside(expected), dict(sorted(parameters.items())))


def read_pir(file: ModelFile) -> Program:
    (block, version), ports = parse(file), _Ports()
    overwritten = Counter(op.operands[index] for op in block.walk() if (index := _overwritten_operand(op)) is not None)
    builder = Builder(str(file), version, _find_translations(block, TRANSLATIONS | ports.translations()), overwritten)
    builder.translate(block)
    if not ports.outputs:
        raise ModelError(f"{file} fetches nothing; save it with save_inference_model or paddle.jit.save")
    if shared := ports.inputs.keys() & ports.parameters.keys():
        raise ModelError(f"{file}: {min(shared)!r} is both an input and a parameter")
    return Program(
        [spec for _, spec in sorted(ports.inputs.values(), key=lambda entry: entry[0])],
        [(name, variable) for _, name, variable in sorted(ports.outputs)],
        builder.ops,
        builder.weights | _read_weights(file, ports.parameters),
    )
