import numpy as np
import pytest

import lite
from lite.core import OpDesc, Scope, create_op


def attached_hash(scope, **attrs):
    op = create_op("hash")
    op.attach_impl(OpDesc("hash", {"X": "ids"}, {"Out": "buckets"}, attrs), scope)
    return op


def test_scopes_nest():
    weights = Scope()
    shared = weights.set("w", np.ones(2))
    first, second = weights.new_child(), weights.new_child()
    assert first.find("w") is second.new_child().var("w") is shared
    own = first.var("x")
    assert (first.find("x"), second.find("x"), weights.find("x")) == (own, None, None)
    assert first.set("w", np.zeros(2)) is not shared
    assert shared.array.tolist() == [1, 1]


def test_infer_shape_is_skipped_until_something_changes():
    scope = Scope()
    scope.set("ids", np.zeros((3, 2), np.int64))
    op, calls = attached_hash(scope, num_hash=2), []
    infer = op.infer_shape_impl
    op.infer_shape_impl = lambda: calls.append(infer())
    op.infer_shape()
    scope.find("buckets").shape = ()
    op.infer_shape()
    assert (len(calls), scope.find("buckets").shape) == (1, (3, 2, 1))
    scope.set("ids", lite.LoDTensor(np.zeros((3, 2), np.int64), [[0, 3]]))
    op.infer_shape()
    assert (len(calls), scope.find("buckets").lod) == (2, ((0, 3),))


@pytest.mark.parametrize(
    ("attrs", "error", "message"),
    [
        ({"num_hash": 1.5}, lite.ModelError, "num_hash is 1.5, but must be a whole number"),
        ({"num_hash": "2"}, lite.ModelError, "whole number"),
        ({"mod_by": 2**63}, lite.ModelError, "at most"),
        ({"numhash": 2}, lite.UnsupportedOpError, "unknown attribute 'numhash'; did you mean 'num_hash'"),
    ],
)
def test_attributes_are_checked_when_attached(attrs, error, message):
    scope = Scope()
    scope.var("ids")
    with pytest.raises(error, match=message):
        attached_hash(scope, **attrs)


def test_whole_floats_and_bookkeeping_attributes_are_accepted():
    scope = Scope()
    scope.var("ids")
    assert attached_hash(scope, num_hash=4.0, op_callstack=["a"], use_mkldnn=True).num_hash == 4


def test_an_input_that_nothing_provides_is_named():
    with pytest.raises(lite.ModelError, match="input X is 'ids', which is no input, weight or earlier output"):
        attached_hash(Scope())


def test_an_output_past_the_size_limit_is_refused_before_it_is_allocated():
    scope = Scope()
    scope.set("ids", np.zeros((3, 2), np.int64))
    with pytest.raises(lite.ShapeError, match="past the limit"):
        attached_hash(scope, num_hash=2**40).run()


def test_an_unknown_op_suggests_the_nearest():
    with pytest.raises(lite.UnsupportedOpError, match="did you mean 'histogram'"):
        create_op("histgram")


def test_values_check_what_they_are_given():
    tensor = lite.LoDTensor([[1], [2]], [np.array([0, 2])])
    assert (tensor.lod, np.asarray(tensor).tolist()) == ([[0, 2]], [[1], [2]])
    with pytest.raises(lite.InputError, match="list of lists"):
        lite.LoDTensor([1, 2], [0, 2])
    with pytest.raises(lite.InputError, match="a row for each"):
        lite.SelectedRows([1, 2], 5, np.zeros((3, 1)))
