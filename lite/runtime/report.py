"""What a model does on an input: each op's kernel and the reason for it, and each step's time."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..core import Array, Tensor
from ..core.registry import REFERENCE
from ..core.values import data_of
from ..planner import TapeBuilder
from ..planner import steps as tape_steps
from ..planner.choice import Choice
from ..planner.targets import Target
from ..planner.views import IN_SCRATCH
from .blocks import BlockStep
from .context import Context
from .executor import NumPyStep, Segment, Step, Values, run_steps
from .memory import WeightStore
from .native import ffi
from .tape import Tape

_PEAK_SUMS, _PEAK_ROUNDS = 12, 100_000


class OpReport(NamedTuple):
    """One op of the rewritten graph, the kernel that runs it, and why that one was chosen."""

    name: str
    type: str
    shape: tuple[int, ...]
    """Of its first output."""
    kernel: str
    reason: str


class StepReport(NamedTuple):
    """One kernel call. An op may take several, or none."""

    name: str
    """The node that it computes; empty for a copy into an output."""
    type: str
    shape: tuple[int, ...]
    kernel: str
    in_c: bool
    seconds: float
    """The median over the runs."""
    multiply_adds: int
    """Those that the kernel performs, so fewer than the op's own under Winograd."""
    bytes_moved: int
    """The size of its operands, without those that stay in the rings of a chain."""
    threads: int
    chain: int | None
    """Steps with the same number run interleaved, depth-first."""


class Report(NamedTuple):
    """The result of `Model.profile`."""

    target: str
    threads: int
    ops: list[OpReport]
    steps: list[StepReport]
    c_calls: int
    arena_bytes: int
    peak_rate: float
    """One core's measured multiply-adds per second; 0 if nothing was timed or the target has no C kernels."""

    @property
    def seconds(self) -> float:
        """The sum of the steps' times."""
        return sum(step.seconds for step in self.steps)

    def chrome_trace(self) -> dict[str, Any]:
        """For chrome://tracing or Perfetto, once saved as JSON. The steps of a chain are shown one after another."""
        events, start = [], 0.0
        for step in self.steps:
            timing = {"ph": "X", "pid": 0, "tid": 0, "ts": start * 1e6, "dur": step.seconds * 1e6}
            events.append({"name": f"{step.type} {step.name}", "cat": step.kernel, "args": step._asdict(), **timing})
            start += step.seconds
        return {"traceEvents": events, "displayTimeUnit": "ms"}


def _time_steps(tape: Tape, inputs: list[Array], context: Context, runs: int) -> list[float]:
    count = sum(map(len, tape.groups))
    if not runs:
        return [0.0] * count
    nanoseconds = np.zeros((runs, max(count, 1)), np.int64)
    try:
        for row in nanoseconds:
            context.c.nanoseconds = ffi.from_buffer("int64_t[]", row)
            tape.play(inputs, context)
    finally:
        context.c.nanoseconds = ffi.NULL
    return list((np.median(nanoseconds, axis=0) / 1e9).tolist())[:count]


def measure_peak_rate(target: Target, context: Context) -> float:
    """One core's multiply-adds per second."""
    builder, result = TapeBuilder(target, 1, WeightStore(0), {}), Tensor("peak")
    lanes = builder.instruction_set.lanes
    result.shape = (lanes,)
    step = builder.call("peak", (builder.output(result),), (_PEAK_ROUNDS,))
    builder.bind_output(result, 0)
    (seconds,) = _time_steps(Tape(builder, [[step]], 0, 0, [result], keep_steps=True), [], context, runs=21)
    return _PEAK_SUMS * _PEAK_ROUNDS * lanes / seconds


def _bytes_moved(step: tape_steps.Step) -> int:
    views = [view for view in step.views if view is not None and view.buffer.place != IN_SCRATCH]
    return sum(prod(size for size, stride in zip(v.shape, v.strides) if stride) * v.itemsize for v in views)


class _Recorder:
    def __init__(self, context: Context, threads: int, runs: int) -> None:
        self.context, self.threads, self.runs = context, threads, runs
        self.ops: list[OpReport] = []
        self.steps: list[StepReport] = []
        self.c_calls = self.arena_bytes = self.chains = 0

    def record(self, steps: list[Step], values: Values, reasons: dict[str, str]) -> None:
        for step in steps:
            if isinstance(step, BlockStep):
                self._record_block(step, values)
                continue
            if isinstance(step, NumPyStep):
                self._record_numpy(step, values, reasons.get(step.op.name, step.reason))
                continue
            choices: list[Choice] = []
            plan = step.plan(values, choices)
            if isinstance(plan, Tape):
                self._record_tape(step, plan, choices, values)
            else:
                self.record(plan, values, {choice.op.name: choice.reason for choice in choices})

    def _record_block(self, step: BlockStep, values: Values) -> None:
        """The body is recorded the first time that it runs, and that stands for every iteration."""
        first_step, calls_before, iterations = len(self.steps), self.c_calls, 0

        def play_body(inner: Values) -> None:
            nonlocal iterations
            iterations += 1
            if iterations == 1:
                self.record(step.steps, inner, step.reasons)
            else:
                run_steps(step.steps, inner, self.context)

        position, op = len(self.ops), step.op
        step.run_with(values, play_body)
        shape = data_of(values[op.name]).shape if op.name in values else ()
        self.ops.insert(position, OpReport(op.name, op.type, shape, "control", f"runs of its body: {iterations}"))
        self.c_calls = calls_before + (self.c_calls - calls_before) * iterations
        self.steps[first_step:] = [
            each._replace(
                seconds=each.seconds * iterations,
                multiply_adds=each.multiply_adds * iterations,
                bytes_moved=each.bytes_moved * iterations,
            )
            for each in self.steps[first_step:]
        ]

    def _time(self, action: Callable[[], None]) -> float:
        times = []
        for _ in range(self.runs):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
        return statistics.median(times or [0])

    def _record_numpy(self, step: NumPyStep, values: Values, reason: str) -> None:
        step.run(values, self.context)
        seconds = self._time(lambda: step.run(values, self.context))
        op = self.context.own_copy(step.op)
        shape = op.outputs[0].shape if op.outputs else ()
        moved = sum(tensor.nbytes for tensor in (*op.inputs, *op.outputs))
        self.ops.append(OpReport(op.name, op.type, shape, REFERENCE, reason))
        self.steps.append(StepReport(op.name, op.type, shape, REFERENCE, False, seconds, 0, moved, 1, None))

    def _record_tape(self, segment: Segment, tape: Tape, choices: list[Choice], values: Values) -> None:
        ops = {op: OpReport(op.name, op.type, shape, kernel, reason) for op, shape, kernel, reason in choices}
        self.ops += ops.values()
        self.c_calls += 1
        self.arena_bytes = max(self.arena_bytes, tape.arena_size + tape.scratch_size * self.threads)
        inputs, _ = segment.gather(values)
        results = tape.play(inputs, self.context)
        segment.deliver(tape, results, values)
        seconds = iter(_time_steps(tape, inputs, self.context, self.runs))
        for group in tape.groups:
            self.chains += len(group) > 1
            for step in group:
                op = ops[step.op] if step.op else OpReport("", "fetch", step.out.shape, "copy", "")
                self.steps.append(
                    StepReport(
                        *(op.name, op.type, op.shape, "copy" if step.kernel == "copy" else op.kernel, True),
                        *(next(seconds), step.multiply_adds, _bytes_moved(step)),
                        threads=self.threads if group[0].split else 1,
                        chain=self.chains if len(group) > 1 else None,
                    )
                )
        if segment.stretch.trimmed is not None:
            op = ops[segment.stretch.trimmed]
            trimming = self._time(lambda: segment.deliver(tape, results, values))
            self.steps.append(StepReport(op.name, op.type, op.shape, "trim", False, trimming, 0, 0, 1, None))


def make_report(steps: list[Step], values: Values, context: Context, target: Target, runs: int) -> Report:
    recorder = _Recorder(context, context.threads, runs)
    recorder.record(steps, values, {})
    peak_rate = measure_peak_rate(target, context) if runs and target.instruction_set else 0.0
    return Report(
        target.name, context.threads, recorder.ops, recorder.steps, recorder.c_calls, recorder.arena_bytes, peak_rate
    )
