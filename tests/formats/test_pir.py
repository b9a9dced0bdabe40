import copy
import json
import math
import random

import numpy as np
import pytest

import lite
from lite.core.registry import find_op_class
from lite.formats import read_model
from lite.formats.pir.reader import TRANSLATIONS
from lite.formats.pir.rules import UNUSED, Argument, Rule

from support import assert_close, noise
from support.pir import Script, tensor, tensors

X = np.float32([[1, -2, 3], [-4, 5, -6]])
WINDOW = {"strides": [1, 1], "paddings": [0, 0], "padding_algorithm": "EXPLICIT", "data_format": "NCHW"}
INFERENCE = {"is_test": True, "use_global_stats": False, "trainable_statistics": False, "data_format": "NCHW"}


def start(version=4):
    script = Script(version)
    return script, script.data("x", [-1, 3])


def check(script, results, x=X):
    """`results` maps the values to fetch to what they must be, with the rewrites and without."""
    script = copy.deepcopy(script)
    for value in results:
        script.fetch(value)
    for optimize in (True, False):
        outputs = lite.load(script.files(), optimize=optimize).run({"x": x})
        for got, expected in zip(outputs.values(), results.values(), strict=True):
            assert_close(got, np.asarray(expected))


def refusal(script, value, error=lite.UnsupportedOpError):
    script.fetch(value)
    with pytest.raises(error) as caught:
        lite.load(script.files())
    return str(caught.value)


def batch_size(script, x):
    bounds = script.integers(0), script.integers(1)
    return script.op("slice", script.op("shape64", x), *bounds, axes=[0], infer_flags=[1], decrease_axis=[0])


@pytest.mark.parametrize("name", [name for name, rule in TRANSLATIONS.items() if isinstance(rule, Rule)])
def test_a_rule_names_only_what_its_op_has(name):
    rule = TRANSLATIONS[name]
    op_class = find_op_class(rule.op_type)
    slots = {UNUSED, "", *op_class.ignored_inputs, *(slot.name for slot in op_class.slots.values())}
    arguments = [role for role in rule.operands if isinstance(role, Argument)]
    assert {role for role in rule.operands if isinstance(role, str)} | set(rule.results) <= slots
    assert {slot for role in arguments for slot in (role.whole_slot, role.parts_slot)} <= slots
    assert {role.attribute for role in arguments} <= set(op_class.attribute_names())


def test_constants_become_attributes_again():
    script, x = start()
    shape = script.op("stack", script.combine(script.full(3, "int64", ()), script.full(-1, "int64", ())), axis=0)
    scaled = script.op("scale", script.op("reshape", x, shape), script.full(2), bias=1.0, struct_name="/Net/")
    clipped = script.op("clip", scaled, script.full(-math.inf), script.full(4))
    check(script, {clipped: np.minimum(X.reshape(3, 2) * 2 + 1, 4)})
    script.fetch(clipped)
    program = read_model(script.files())
    assert not program.weights
    assert [(desc.type, desc.attrs) for desc in program.ops] == [
        ("reshape2", {"shape": [3, -1]}),
        ("scale", {"scale": 2, "bias": 1}),
        ("clip", {"min": -math.inf, "max": 4}),
    ]


def test_a_convolution_takes_in_its_bias_norm_and_activation():
    script, x = Script(), noise(1, 4, 5, 5)
    weights, bias, mean, variance = noise(6, 4, 1, 1), noise(6), noise(6, seed=1), noise(6, seed=2) ** 2 + 1
    y = script.op("conv2d", script.data("x", [-1, 4, -1, -1]), script.parameter("w", weights), **WINDOW)
    y = script.op("add", y, script.op("reshape", script.parameter("b", bias), script.integers(1, -1, 1, 1)))
    statistics = script.parameter("mean", mean), script.parameter("variance", variance)
    y = script.op("batch_norm_", y, *statistics, 0, 0, gives=[tensor()] * 6, epsilon=0.0, **INFERENCE)[0]
    y = script.op("relu", y)
    expected = (x.transpose(0, 2, 3, 1) @ weights[:, :, 0, 0].T + bias - mean) / np.sqrt(variance)
    check(script, {y: np.maximum(expected, 0).transpose(0, 3, 1, 2)}, x)
    script.fetch(y)
    assert len(lite.load(script.files()).profile(runs=0).ops) == 1


def test_sizes_that_the_model_computes():
    script, x = start()
    rows = batch_size(script, x)
    sections = script.op("stack", script.combine(rows, script.full(-1, "int64", ())), gives=[tensor([2])], axis=0)
    parts = script.op("split", x, sections, script.full(1, "int32"), gives=[tensors(2)])
    left, right = script.op("split_list", parts, gives=[tensor()] * 2)
    steps = script.op("arange", script.full(0), rows, script.full(1), dtype="int32")
    eye = script.op("eye", rows, script.full(3, "int64"), dtype="float32")
    expected = {left: X[:, :2], right: X[:, 2:], steps: np.int32([0, 1]), eye: np.eye(2, 3, dtype=np.float32)}
    check(script, expected | {rows: np.int64(2)})


def test_ops_that_become_several():
    script, x = start()
    mask, zeros = script.op("greater_than", x, script.full(0)), script.full(0, shape=(2, 3))
    weights, bias = script.parameter("w", X), script.parameter("b", X[:, 0].copy())
    broadcast = script.op("broadcast_tensors", script.combine(script.integers(1, 2, 3), x), gives=[tensors(2)])
    exponentials = np.exp(X) * np.tri(2, 3, dtype=np.float32)
    expected = {
        script.op("masked_fill", x, mask, script.full(7, "int64")): np.where(X > 0, np.float32(7), X),
        script.op("split_list", broadcast, gives=[tensor()] * 2)[0]: np.int64([[1, 2, 3]] * 2),
        script.op("lerp", x, zeros, script.full(0.25)): X * 0.75,
        script.op("linear_v2", x, weights, bias, transpose_weight=True): X @ X.T + X[:, 0],
        script.op("fused_softmax_mask_upper_triangle", x): exponentials / exponentials.sum(1, keepdims=True),
        script.op("fused_softmax_mask", zeros, x): np.exp(X) / np.exp(X).sum(1, keepdims=True),
    }
    check(script, expected)


def test_an_op_in_place_changes_its_operand_for_later_readers():
    script, x = start()
    zeros = script.full(0, shape=(3,))
    before = script.op("add", x, zeros)
    region = script.integers(1), script.integers(2), script.integers(1)
    script.op("set_value_", zeros, *region, axes=[0], decrease_axes=[], none_axes=[], shape=[1], values=[9.0])
    literal = script.op("assign_value_", script.full(0, "int64"), shape=[1], dtype="int64", values=[2.0**63])
    check(script, {before: X, script.op("add", x, zeros): X + np.float32([0, 9, 0]), literal: np.int64([2**63 - 1])})


@pytest.mark.parametrize(("version", "expected"), [(1, [1, 2, -3]), (2, [0, 2, -2])])
def test_halves_are_rounded_as_the_files_paddle_did(version, expected):
    script, x = start(version)
    check(script, {script.op("round", x, decimals=0): np.float32([expected])}, np.float32([[0.5, 1.5, -2.5]]))


def test_dropout_takes_its_rate_from_an_attribute_or_an_operand():
    script, x = start()
    attrs = {"is_test": True, "mode": "downgrade_in_infer", "gives": [tensor()] * 2}
    old, new = script.op("dropout", x, 0, p=0.25, **attrs), script.op("dropout", x, 0, script.full(0.5), **attrs)
    check(script, {old[0]: X * 0.75, new[0]: X * 0.5})


def loop_with_everything():
    """For each row: doubles x, counts in place in one branch, and appends to an array from outside."""
    script, x = start()
    rows, counter = batch_size(script, x), script.full(0)
    array, zero = script.op("create_array", dtype="Undefined(ALL_DTYPE)"), script.full(0, "int64", ())
    with script.block(2) as (body, step, value):
        doubled = script.op("add", value, value)
        with script.block() as (then,):
            script.op("increment_", counter, value=10.0)
            script.yields(doubled)
        with script.block() as (otherwise,):
            script.yields(script.op("multiply", doubled, script.parameter("w", X[0].copy())))
        chosen = script.op("if", script.op("equal", step, zero), blocks=[then, otherwise])
        script.op("array_write_", array, chosen, script.op("array_length", array))
        following = script.op("scale", step, script.full(1), bias=1.0)
        script.yields(script.op("less_than", following, rows), following, doubled)
    _, last = script.op("while", script.op("less_than", zero, rows), zero, x, gives=[tensor()] * 2, blocks=[body])
    stacked, _ = script.op("array_to_tensor", array, gives=[tensor()] * 2, axis=0, use_stack=True)
    _, popped = script.op("array_pop", array, gives=[tensor()] * 2, index=-1)
    newest = script.op("slice_array_dense", array, script.integers(-1))
    expected = {last: X * 4, stacked: np.stack([X * 2, X * 4 * X[0]]), popped: X * 4 * X[0], newest: X * 2}
    return script, expected | {counter: np.float32([10])}


def test_loops_branches_and_arrays():
    check(*loop_with_everything())


def test_a_loop_whose_whole_state_is_changed_in_place():
    script, x = start()
    total, limit = script.full(0), script.op("max", x, script.integers(), keepdim=False)
    condition = script.op("less_than", total, limit)
    with script.block() as (body,):
        grown = script.op("increment_", total, value=2.0)
        script.yields(script.op("assign_out_", script.op("less_than", grown, limit), condition))
    script.op("while", condition, gives=[], blocks=[body])
    check(script, {total: np.float32([6])})


def test_a_recomputed_layer_is_its_forward_block():
    script, x = start()
    with script.block() as (forward,):
        script.yields(script.op("abs", x))
    check(script, {script.op("pylayer", x, blocks=[forward], backward_function_id=0): np.abs(X)})


def test_all_untranslated_ops_are_listed_at_once():
    script, x = start()
    with script.block() as (block,):
        script.yields(script.op("svd", x))
    result = script.op("pylayer", script.op("fft_r2c", x), blocks=[block])
    assert refusal(script, result) == "unsupported ops: fft_r2c, svd"


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda s, x: s.op("relu", x, slope=2.0), "unknown attribute 'slope'"),
        (lambda s, x: s.op("full", shape=[1], value=1.0, dtype="int64", step=2), "unknown attribute 'step'"),
        (lambda s, x: s.op("cumprod", x, dim=0, unheard_of=True), "unknown attribute 'unheard_of'"),
        (lambda s, x: s.op("sum", x, batch_size(s, x)), "supported only as a constant"),
        (lambda s, x: s.full(1, "bfloat16"), "'bfloat16' is not supported"),
        (lambda s, x: s.op("dropout", x, 0, s.full(0.5), is_test=False), "call eval()"),
        (lambda s, x: s.op("batch_norm", x, x, x, x, x, **INFERENCE | {"is_test": False}), "call eval()"),
    ],
)
def test_what_would_change_the_result_is_refused(add, message):
    script, x = start()
    assert message in refusal(script, add(script, x))


def test_a_newer_version_is_refused():
    assert "PIR version 5" in refusal(*start(version=5), lite.ModelError)


def test_a_truncated_file_is_refused():
    graph = start()[0].files()["model.json"]
    for length in (20, 99, -1):
        with pytest.raises(lite.ModelError, match="truncated"):
            lite.load(graph[:length])


def places_in(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


def damaged(graph, chance):
    root = json.loads(graph)
    node, key = chance.choice(list(places_in(root)))
    if chance.random() < 0.2:
        del node[key]
    else:
        node[key] = chance.choice([None, True, -1, 0, 2, 9, 10**30, 1e300, "", "1.relu", [], [[]], [-1], {}])
    return json.dumps(root).encode()


def test_damage_anywhere_gives_a_model_or_a_lite_error():
    script, results = loop_with_everything()
    for value in results:
        script.fetch(value)
    (graph, weights), chance, refused = script.files().values(), random.Random(0), 0
    for _ in range(400):
        try:
            lite.load((damaged(graph, chance), weights), optimize=False)
        except lite.LiteError:
            refused += 1
    assert refused > 200
