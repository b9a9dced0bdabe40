"""Calibrates a model, chooses the layers that become int8, and measures what that costs."""

import bisect
import importlib
import math
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from ..core import ConfigError, Program, Tensor
from ..core.errors import suggestion
from ..core.registry import OP_LIBRARY
from ..core.values import data_of
from ..formats import Source, read_model
from ..formats.lite_file import check_destination, write_lite
from ..formats.narrow_weights import STORED_TYPES
from ..passes.graph import Graph
from ..passes.prepare import attach_all, prepare
from ..runtime.model import Model, load
from .calibration import Calibration, Distance, Ranges, Sample, read_samples

T = TypeVar("T")
Progress = Callable[[str, Sequence[T]], Iterable[T]]

DEFAULT_MAX_ERROR = 0.3
_HARMLESS_ERROR = 0.02
_TRIAL_SAMPLES = 16
# A layer that runs on one row for each sample gains only if its weights are large enough to wait for.
_MIN_WEIGHTS_FOR_ONE_ROW = 1 << 16


class LayerReport(NamedTuple):
    name: str
    op: str
    is_int8: bool
    error: float
    """Of its output in the quantised model, which includes that of the layers before it."""
    error_alone: float | None
    """Of the model's outputs if only this layer were int8. It is measured unless all together do no harm."""


class QuantizationReport(NamedTuple):
    """Errors are L2 distances from the float32 model on the samples, relative to the spread of its values."""

    layers: list[LayerReport]
    outputs: dict[str, float]
    """The error of each output. Without samples there are no layers and no outputs here."""


def count_ordinary(errors: Sequence[float]) -> int:
    """How many of these rising errors come before the first that is harmful and exceeds all lesser ones together."""
    for count, error in enumerate(errors):
        if error > _HARMLESS_ERROR and count >= len(errors) / 2 and error > math.hypot(*errors[:count]):
            return count
    return len(errors)


def _silently(title: str, items: Sequence[T]) -> Iterable[T]:
    return items


def _copy(program: Program) -> Program:
    """Rewrites and packing take over a program's weights, so each use gets its own tensors, with the same data."""
    return program._replace(weights={name: Tensor.weight(name, each.value()) for name, each in program.weights.items()})


def _model(program: Program, fetched: Iterable[str] = ()) -> Model:
    outputs = dict(program.outputs) | {name: name for name in fetched if name not in dict(program.outputs)}
    return load(_copy(program)._replace(outputs=list(outputs.items()), is_optimized=True))


class Quantizer:
    """A prepared program, with the ranges that the samples give the inputs of its layers."""

    def __init__(self, program: Program, samples: list[Sample], progress: Progress[Any] = _silently) -> None:
        self._placement = importlib.import_module(f"{OP_LIBRARY}.integer.placement")
        self._samples, self._progress = samples, progress
        graph = Graph(_copy(program))
        self._placement.separate_gates(graph)
        self.layers = self._placement.find_layers(graph)
        self._program = graph.to_program()
        self._observed: dict[Any, Any] = {}
        self._calibrate()
        self._trials = samples[:: -(-len(samples) // _TRIAL_SAMPLES)]
        self._expected = list(map(_model(self._program).run, self._trials))

    def _calibrate(self) -> None:
        ranges = {layer.source: Ranges(layer.source.channel_axis) for layer in self.layers}
        model = _model(self._program, (source.name for source in ranges))
        for sample in self._progress("calibrating", self._samples):
            values = model.run(sample)
            for source, seen in ranges.items():
                seen.add(data_of(values[source.name]))
        for source, seen in ranges.items():
            if seen.is_finite:
                self._observed[source] = self._placement.Observed(seen.low, seen.high, seen.mean)
        self.layers = [
            layer
            for layer in self.layers
            if layer.source in self._observed
            and (ranges[layer.source].rows > len(self._samples) or layer.weight_count >= _MIN_WEIGHTS_FOR_ONE_ROW)
        ]

    def with_grids(self, layers: Collection[Any]) -> Program:
        graph = Graph(_copy(self._program))
        self._placement.place_grids(graph, layers, self._observed)
        return graph.to_program()

    def lowered(self, layers: Collection[Any], fetched: Iterable[str] = ()) -> Program:
        program = self.with_grids(layers)
        outputs = [*program.outputs, *((name, name) for name in fetched if name not in dict(program.outputs))]
        return prepare(program._replace(outputs=outputs, is_optimized=False), optimize=True)

    def _error(self, layers: Collection[Any]) -> float:
        """Of the worst output."""
        model = load(self.lowered(layers))
        distances = {name: Distance() for name in model.output_names}
        for sample, expected in zip(self._trials, self._expected):
            for name, value in model.run(sample).items():
                distances[name].add(value, expected[name])
        return max(distance.value for distance in distances.values())

    def choose(self, max_error: float) -> tuple[list[Any], dict[str, float]]:
        """The layers to make int8, and the errors of single layers if they had to be measured."""
        if not self.layers or self._error(self.layers) <= min(max_error, _HARMLESS_ERROR):
            return self.layers, {}
        alone = {layer.name: self._error([layer]) for layer in self._progress("trying each layer", self.layers)}
        ranked = sorted(self.layers, key=lambda layer: alone[layer.name])
        count = count_ordinary([alone[layer.name] for layer in ranked])
        if self._error(ranked[:count]) > max_error:
            count = bisect.bisect(range(1, count), max_error, key=lambda size: self._error(ranked[:size]))
        return ranked[:count], alone

    def report(self, chosen: Collection[Any], alone: dict[str, float], written: Model) -> QuantizationReport:
        names = [layer.name for layer in self.layers]
        original, quantized = _model(self._program, names), load(self.lowered(chosen, names))
        inner, outer = ({name: Distance() for name in each} for each in (names, written.output_names))
        for sample in self._progress("measuring the error", self._samples):
            expected = original.run(sample)
            for distances, model in ((inner, quantized), (outer, written)):
                values = model.run(sample)
                for name, distance in distances.items():
                    distance.add(values[name], expected[name])
        layers = [
            LayerReport(layer.name, layer.op_type, layer in chosen, inner[layer.name].value, alone.get(layer.name))
            for layer in self.layers
        ]
        return QuantizationReport(layers, {name: distance.value for name, distance in outer.items()})


def _write(program: Program, destination: str | os.PathLike[str], weights: str | None) -> None:
    ops = attach_all(program.ops, program.new_scope())
    placement = importlib.import_module(f"{OP_LIBRARY}.integer.placement")
    write_lite(program, destination, dict.fromkeys(placement.weights_worth_narrowing(ops), weights) if weights else {})


def quantize(
    source: Source,
    destination: str | os.PathLike[str],
    calibration: Calibration | None = None,
    weights: str | None = None,
    max_error: float = DEFAULT_MAX_ERROR,
    progress: Progress[Any] = _silently,
) -> QuantizationReport:
    """Writes a model as a smaller .lite file. Give `calibration`, `weights`, or both.

    With `calibration`, convolutions and fully connected layers compute in int8. It is a .npz file or a dict that holds
    an array for each input, with samples stacked on a new first axis; or a list of inputs as `Model.run` takes them.
    A layer stays in float if its error stands out from the others', and so do as many more as it takes to bring the
    error of each output within `max_error`.

    `weights` is "int8", "int16" or "fp16": how to store the weights of float layers, which still compute in float32.
    `progress` wraps each long loop, and is given its title and its items.
    """
    if calibration is None and weights is None:
        raise ConfigError("give calibration samples for int8 arithmetic, or a type to store the weights in")
    if weights is not None and weights not in STORED_TYPES:
        raise ConfigError(f"weights cannot be stored as {weights!r}{suggestion(str(weights), STORED_TYPES)}")
    if not (isinstance(max_error, int | float) and max_error >= 0):
        raise ConfigError(f"max_error must be a number from 0, not {max_error!r}")
    check_destination(destination)
    program = prepare(read_model(source), optimize=True)
    if calibration is None:
        _write(program, destination, weights)
        return QuantizationReport([], {})
    quantizer = Quantizer(program, read_samples(program.inputs, calibration), progress)
    chosen, alone = quantizer.choose(max_error)
    _write(quantizer.lowered(chosen), destination, weights)
    return quantizer.report(chosen, alone, load(destination))
