"""Takes one op through its lifecycle by its public names, and holds its C kernels to its reference."""

import numpy as np
import pytest

from lite import LiteError, LoDTensor, SelectedRows
from lite.core import OpDesc, Scope, create_op
from lite.core.values import data_of
from lite.planner.targets import Rule

from .models import assert_close, build, outputs_of
from .targets import NATIVE_TARGETS

TESTED_OP_TYPES = set()
# Puts threads on every step, however small.
EAGER_THREADS = {"parallel_min_work": 1, "parallel_mean_work": 1}


def as_value(value):
    return value if isinstance(value, LoDTensor | SelectedRows) else np.asarray(value)


def _describe(op_type, inputs, attrs, outputs):
    """An OpDesc, and the values of its variables by name. A list of arrays fills a slot with several variables."""
    bound, values = {}, {}
    for slot, given in inputs.items():
        parts = given if isinstance(given, list) else [given]
        bound[slot] = [f"{slot.lower()}{index}" for index in range(len(parts))]
        values.update(zip(bound[slot], map(as_value, parts)))
    counts = (
        outputs if isinstance(outputs, dict) else dict.fromkeys([outputs] if isinstance(outputs, str) else outputs, 1)
    )
    written = {slot: [f"{slot.lower()}_out{index}" for index in range(count)] for slot, count in counts.items()}
    return OpDesc(op_type, bound, written, attrs), values


def _step_through(desc, values):
    scope = Scope().new_child()
    for name, value in values.items():
        scope.set(name, value)
    before = {name: data_of(value).tobytes() for name, value in values.items()}
    instance = create_op(desc.type)
    instance.attach_impl(desc, scope)
    instance.check_shape()
    instance.infer_shape_impl()
    inferred = [(out.shape, out.dtype, out.lod) for out in instance.outputs]
    assert all(type(size) is int for shape, _, _ in inferred for size in shape)
    instance.run_reference()
    if not instance.has_dynamic_shape:
        assert inferred == [(out.array.shape, out.array.dtype, out.lod) for out in instance.outputs]
    assert before == {name: data_of(value).tobytes() for name, value in values.items()}, "an input was changed"
    return {name: scope.find(name).value() for name in desc.output_names()}


def run_op(
    op_type,
    inputs,
    attrs=None,
    outputs="Out",
    *,
    weights=(),
    kernel=None,
    tolerance=1e-5,
    tuning=None,
    targets=NATIVE_TARGETS,
):
    """The reference kernel's output, or a list of them if there are several.

    `inputs` maps slots to values, and `outputs` is a slot, a list of slots, or a dict of slots and their counts.
    The op also runs as a model on each target, on one thread and on two, under guards, and must agree. There the
    slots in `weights` are constants. `kernel` names the C kernel that has to run.
    """
    TESTED_OP_TYPES.add(op_type)
    desc, values = _describe(op_type, inputs, attrs, outputs)
    expected = _step_through(desc, values)
    constants = {name: values[name] for slot in weights for name in desc.inputs.get(slot, ())}
    feeds = {name: value for name, value in values.items() if name not in constants}
    settings = {"tuning": EAGER_THREADS | (tuning or {}), "kernels": {op_type: [Rule(kernel)]} if kernel else {}}
    can_be_fed = not any(data_of(value).dtype.hasobject for value in values.values())  # tensor arrays cannot
    for target, threads in [(target, threads) for target in targets for threads in (1, 2) if can_be_fed]:
        model = build([desc], feeds, constants, target=target, threads=threads, optimize=False, **settings)
        got = outputs_of(model, feeds)
        for name, value in expected.items() if create_op(op_type).is_deterministic else ():
            assert_close(got[name], value, tolerance)
        report = model.profile(feeds, runs=0)
        assert kernel is None or report.ops[0].kernel == kernel, report.ops[0].reason
        if not any(step.in_c for step in report.steps):
            break
    results = list(expected.values())
    return results[0] if len(results) == 1 else results


def check_op(op_type, inputs, attrs, expected, outputs="Out", **options):
    """`run_op`, and its result must equal `expected`: a value, or a list of them for several outputs."""
    got = run_op(op_type, inputs, attrs, outputs, **options)
    for result, wanted in zip(got, expected, strict=True) if isinstance(got, list) else [(got, expected)]:
        assert_close(result, as_value(wanted), options.get("tolerance", 1e-5))


def refusal(op_type, inputs, attrs=None, outputs="Out"):
    """The message of the LiteError that the op must raise, which names it. A model of it must raise one too."""
    desc, values = _describe(op_type, inputs, attrs, outputs)
    with pytest.raises(LiteError, match=op_type) as caught:
        _step_through(desc, values)
    with pytest.raises(LiteError):
        build([desc], values, fetch=desc.output_names() or ["nothing"]).run(values)
    return str(caught.value)
