"""Checks on programs of several ops, for the op types that mean nothing alone: control flow and tensor arrays."""

from lite.core import Body, OpDesc, Program, Tensor
from lite.core.program import with_bodies
from lite.passes.prepare import attach_all, prepare

from .lifecycle import TESTED_OP_TYPES, as_value
from .models import assert_close, build, op, outputs_of, spec_of


def block(op_type, inputs, ops, out=(), arguments=(), yields=None, **attrs):
    return OpDesc(op_type, inputs, {"Out": out}, attrs, Body(ops, arguments, yields))


def constant(name, value):
    return op("fill_constant", {}, name, shape=[1], value=value, dtype="int64")


def counted_loop(ops, out=(), counter="i", end="n"):
    """Ops that run `ops` for each `counter` from 0 up to the variable `end`."""
    test = op("less_than", {"X": counter, "Y": end}, f"{counter}_goes_on")
    body = [*ops, op("increment", counter, counter), test]
    return [constant(counter, 0), test, block("while", {"Condition": f"{counter}_goes_on"}, body, out)]


def _step_through(ops, feeds, weights, fetch):
    tensors = {name: Tensor.weight(name, value) for name, value in weights.items()}
    specs = [spec_of(name, value) for name, value in feeds.items()]
    program = prepare(Program(specs, [(name, name) for name in fetch], ops, tensors), optimize=False)
    scope = program.new_scope()
    for name, value in feeds.items():
        scope.set(name, value)
    for each in attach_all(program.ops, scope):
        each.check_shape()
        each.infer_shape_impl()
        each.run_reference()
    return {name: scope.find(variable).value() for name, variable in program.outputs}


def check_program(ops, feeds, expected, weights=None):
    """`expected` holds outputs by name. They must come from the ops' lifecycles, and from models of the program."""
    TESTED_OP_TYPES.update(desc.type for desc in with_bodies(ops))
    feeds = {name: as_value(value) for name, value in feeds.items()}
    results = [_step_through(ops, feeds, weights or {}, expected)]
    for options in ({}, {"optimize": False}, {"target": "reference"}):
        model = build(ops, feeds, weights, list(expected), **options)
        results += [outputs_of(model, feeds), model.run(feeds)]
    for got in results:
        for name, value in expected.items():
            assert_close(got[name], as_value(value))
