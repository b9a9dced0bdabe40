"""Loading and running a model."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core import InputSpec, Kind, LiteError, ModelError, Program
from ..core.limits import limits, within_resources
from ..formats import Source, open_model, read_model
from ..passes.prepare import attach_all, prepare
from ..planner.config import Config
from ..planner.planner import Planner
from ..planner.targets import Target
from .context import Context
from .executor import Segment, StepMaker, run_steps
from .feeds import check_feeds
from .memory import WeightStore
from .samples import sample_inputs
from .threads import choose_threads

if TYPE_CHECKING:
    from .report import Report


class Model:
    """A model that is ready to run. Make one with `lite.load`. Threads may share it."""

    def __init__(self, program: Program, target: Target, threads: int) -> None:
        self._program = program
        self._target = target
        self._threads = threads
        scope = program.new_scope()
        ops = attach_all(program.ops, scope)
        store = WeightStore(sum(weight.nbytes for weight in program.weights.values()))
        fetched = [variable for _, variable in program.outputs]
        for name, variable in program.outputs:
            if scope.var(variable).kind is Kind.ARRAY:
                raise ModelError(f"output {name!r} is a tensor array; join it with tensor_array_to_tensor")
        maker = StepMaker(Planner(ops, target, threads, store), fetched)
        self._steps = maker.steps(ops, [scope.var(variable) for variable in fetched])
        self._idle_contexts: list[Context] = []
        self._large_contexts: list[Context] = []
        """Idle too. They are used first, since only a run can find that one has become too large."""
        if program.finish_reading:
            self._pack_while_reading()

    def _pack_while_reading(self) -> None:
        """Plans for a likely input, which takes each weight from the file straight to its packed form."""
        # A model that refuses the made-up shapes is packed by its first run instead.
        with contextlib.suppress(LiteError):
            if self._steps and isinstance(self._steps[0], Segment):
                self._steps[0].find_plan(sample_inputs(self._program.inputs, fill=np.zeros))

    @property
    def input_names(self) -> list[str]:
        """The names of the inputs, in feed column order."""
        return [spec.name for spec in self._program.inputs]

    @property
    def output_names(self) -> list[str]:
        """The names of the outputs, in fetch column order."""
        return [name for name, _ in self._program.outputs]

    @property
    def input_specs(self) -> list[InputSpec]:
        """What the model declares about each input: its name, dtype, shape, LoD level and kind."""
        return list(self._program.inputs)

    @property
    def target(self) -> str:
        """The name of the target that it runs on."""
        return self._target.name

    @property
    def threads(self) -> int:
        """How many threads one run uses at most."""
        return self._threads

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Computes the outputs, by name, from an array, LoDTensor or SelectedRows for each input.

        An output is a numpy.ndarray, or a LoDTensor when it has a LoD. The caller owns the arrays.
        """
        try:
            context = (self._large_contexts or self._idle_contexts).pop()
        except IndexError:
            context = Context(self._program, self._threads)
        try:
            context.headroom = limits.memory_bytes
            values = check_feeds(self._program.inputs, inputs)
            run_steps(self._steps, values, context)
        except MemoryError as error:
            raise LiteError(f"out of memory: {error}") from error
        finally:
            if context.is_large:
                context.end_large_run()
            (self._large_contexts if context.is_large else self._idle_contexts).append(context)
        outputs = {}
        for name, variable in self._program.outputs:
            outputs[name] = values[variable]
        return outputs

    @within_resources()
    def profile(self, inputs: Mapping[str, Any] | None = None, runs: int = 20) -> Report:
        """Says which kernel runs each op and why, and times each step over `runs` runs.

        Without `inputs` it makes some up, of the shapes that the model declares.
        """
        from .report import make_report

        values = check_feeds(self._program.inputs, sample_inputs(self._program.inputs) if inputs is None else inputs)
        return make_report(self._steps, values, Context(self._program, self._threads), self._target, runs)


def load(
    source: Source,
    threads: int | None = None,
    target: str | None = None,
    precision: str = "fp32",
    optimize: bool = True,
    config: str | os.PathLike[str] | None = None,
) -> Model:
    """Opens a model.

    `source` is the model's folder or its main file. A model in memory is given as the bytes of its one file, as a
    (graph, weights) pair, or as a mapping from file names to bytes. `target` defaults to the best that the CPU can run.
    `optimize=False` skips the graph rewrites. `config` is a TOML file that overlays the built-in targets.
    """
    chosen = Config(config).choose(target, precision)
    threads = choose_threads(threads, chosen.tuning["default_threads"])
    with within_resources():
        program = open_model(source)
        try:
            return Model(prepare(program, optimize), chosen, threads)
        finally:
            if program.finish_reading:
                program.finish_reading()


def optimize(source: Source, destination: str | os.PathLike[str]) -> None:
    """Writes a model, rewritten and with its weights, as one .lite file that loads quickly on any target."""
    from ..formats.lite_file import write_lite

    with within_resources():
        program = prepare(read_model(source), optimize=True)
        attach_all(program.ops, program.new_scope())
        write_lite(program, destination)
