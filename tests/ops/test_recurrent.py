"""Recurrent ops against their formulas, written out a row at a time."""

from itertools import pairwise

import numpy as np
import pytest

from lite import InputError, LoDTensor

from support import NATIVE_TARGETS, assert_close, build, check_op, noise, op, outputs_of, refusal

SIZES = [1, 3, 8, 17, 50]
# More sequences than the kernel has slots, even when two threads share them. Some are empty.
MANY = [0, *np.cumsum(np.arange(70) * 7 % 5).tolist()]
FEW = [0, 3, 3, 4, 9]
APPLY = {
    "identity": lambda x: x,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
}
sigmoid = APPLY["sigmoid"]


def weights(*shape, seed=0):
    """Small enough that rounding errors do not grow from step to step."""
    return noise(*shape, seed=seed) / np.float32(max(shape) ** 0.5)


def unrolled(step, x, offsets, first, is_reverse=False):
    """The states after each row. `first` holds each kind of state for all sequences."""
    states = np.zeros((len(first), len(x), first[0].shape[1]), x.dtype)
    for index, (begin, end) in enumerate(pairwise(offsets)):
        state = [each[index] for each in first]
        for row in range(begin, end)[:: -1 if is_reverse else 1]:
            state = states[:, row] = step(x[row], *state)
    return [LoDTensor(each, [offsets]) for each in states]


def gru_step(x, hidden, weight, origin_mode=False, gate=sigmoid, activation=np.tanh):
    size = len(hidden)
    gates = gate(x[: 2 * size] + hidden @ weight.ravel()[: 2 * size * size].reshape(size, -1))
    update, reset = np.split(gates, 2)
    candidate = activation(x[2 * size :] + (reset * hidden) @ weight.ravel()[2 * size * size :].reshape(size, -1))
    kept = update if origin_mode else 1 - update
    return kept * hidden + (1 - kept) * candidate, np.r_[gates, candidate], reset * hidden


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("offsets", "is_reverse", "origin_mode"), [(FEW, False, True), (MANY, True, False)])
def test_gru(size, offsets, is_reverse, origin_mode):
    x, first = noise(offsets[-1], 3 * size), noise(len(offsets) - 1, size)
    weight, bias = weights(size, 3 * size), noise(1, 3 * size)
    (expected,) = unrolled(
        lambda row, hidden: gru_step(row + bias[0], hidden, weight, origin_mode)[:1], x, offsets, [first], is_reverse
    )
    inputs = {"Input": LoDTensor(x, [offsets]), "Weight": weight, "Bias": bias, "H0": first}
    attrs = {"is_reverse": is_reverse, "origin_mode": origin_mode}
    check_op("gru", inputs, attrs, expected, "Hidden", weights=["Weight"], kernel="scan")


@pytest.mark.parametrize("constants", [["Weight"], []])
@pytest.mark.parametrize(("gate", "activation"), [("sigmoid", "relu"), ("tanh", "identity")])
def test_gru_from_zero_with_other_activations(gate, activation, constants):
    x, weight = noise(9, 15), weights(5, 15)
    (expected,) = unrolled(
        lambda row, hidden: gru_step(row, hidden, weight, False, APPLY[gate], APPLY[activation])[:1],
        *(x, FEW, [np.zeros((4, 5))]),
    )
    attrs = {"gate_activation": gate, "activation": activation}
    check_op("gru", {"Input": LoDTensor(x, [FEW]), "Weight": weight}, attrs, expected, "Hidden", weights=constants)


@pytest.mark.parametrize("origin_mode", [False, True])
def test_gru_unit(origin_mode):
    x, hidden, weight, bias = noise(3, 27), noise(3, 9), weights(9, 27), noise(1, 27)
    steps = [gru_step(*rows, weight, origin_mode, activation=APPLY["relu"]) for rows in zip(x + bias, hidden)]
    expected = [np.array(each) for each in zip(*steps)]
    inputs = {"Input": x, "HiddenPrev": hidden, "Weight": weight, "Bias": bias}
    attrs = {"origin_mode": origin_mode, "activation": 3}
    check_op("gru_unit", inputs, attrs, expected, ["Hidden", "Gate", "ResetHiddenPrev"])
    check_op("gru_unit", inputs, attrs, expected[0], "Hidden", weights=["Weight"], kernel="scan")


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("offsets", "has_peepholes", "squash"), [(FEW, True, "relu"), (MANY, False, "tanh")])
def test_lstm(size, offsets, has_peepholes, squash):
    x, weight, bias = noise(offsets[-1], 4 * size), weights(size, 4 * size), noise(1, (4 + 3 * has_peepholes) * size)
    first = [noise(len(offsets) - 1, size, seed=seed) for seed in (1, 2)]
    peep_in, peep_forget, peep_out = np.split(bias[0, 4 * size :], 3) if has_peepholes else (0, 0, 0)

    def step(row, hidden, cell):
        candidate, enter, forget, leave = np.split(row + hidden @ weight + bias[0, : 4 * size], 4)
        cell = np.tanh(candidate) * sigmoid(enter + cell * peep_in) + cell * sigmoid(forget + cell * peep_forget)
        return sigmoid(leave + cell * peep_out) * APPLY[squash](cell), cell

    inputs = {"Input": LoDTensor(x, [offsets]), "Weight": weight, "Bias": bias, "H0": first[0], "C0": first[1]}
    attrs = {"use_peepholes": has_peepholes, "is_reverse": has_peepholes, "cell_activation": squash}
    expected = unrolled(step, x, offsets, first, has_peepholes)
    check_op("lstm", inputs, attrs, expected, ["Hidden", "Cell"], weights=["Weight"], kernel="scan")


def test_lstm_unit():
    x, cell = noise(2, 12), noise(2, 3)
    enter, forget, leave, candidate = np.split(x, 4, 1)
    new_cell = sigmoid(forget + 0.5) * cell + sigmoid(enter) * np.tanh(candidate)
    expected = [sigmoid(leave) * np.tanh(new_cell), new_cell]
    check_op("lstm_unit", {"X": x, "C_prev": cell}, {"forget_bias": 0.5}, expected, ["H", "C"])


@pytest.mark.parametrize("size", SIZES)
def test_search_grnn(size):
    x, wi, wh = noise(9, 6), weights(3, size, 6), weights(3, size, size, seed=1)

    def step(row, hidden):
        reset, update = sigmoid(wi[1:] @ row + wh[1:] @ hidden)
        return [update * hidden + (1 - update) * np.tanh(wi[0] @ row + reset * (wh[0] @ hidden))]

    (expected,) = unrolled(step, x, FEW, [np.zeros((4, size))])
    inputs, attrs = {"X": LoDTensor(x, [FEW]), "Wi": wi, "Wh": wh}, {"num_input": 6, "num_hidden": size}
    check_op("search_grnn", inputs, attrs, expected, weights=["Wi", "Wh"], kernel="scan")


def rnn_step(mode, from_input, from_hidden, hidden, cell=None):
    if mode == "LSTM":
        enter, forget, candidate, leave = np.split(from_input + from_hidden, 4)
        cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(candidate)
        return sigmoid(leave) * np.tanh(cell), cell
    if mode == "GRU":
        reset, update, _ = np.split(sigmoid(from_input + from_hidden), 3)
        candidate = np.tanh(from_input[-len(hidden) :] + reset * from_hidden[-len(hidden) :])
        return [update * hidden + (1 - update) * candidate]
    return [APPLY[mode[4:].lower()](from_input + from_hidden)]


def rnn_problem(mode, size, layers, directions):
    width, scans = {"LSTM": 4, "GRU": 3}.get(mode, 1) * size, layers * directions
    depths = [depth for scan in range(scans) for depth in (5 if scan < directions else directions * size, size)]
    matrices = [weights(width, depth, seed=seed) for seed, depth in enumerate(depths)]
    inputs = {
        "Input": noise(4, 3, 5),
        "PreState": [noise(scans, 3, size, seed=seed) for seed in range(1 + (mode == "LSTM"))],
        "WeightList": matrices + [noise(width, seed=seed) for seed in range(2 * scans)],
    }
    return inputs, {"mode": mode, "hidden_size": size, "num_layers": layers, "is_bidirec": directions == 2}


@pytest.mark.parametrize("mode", ["LSTM", "GRU", "RNN_TANH", "RNN_RELU"])
@pytest.mark.parametrize(
    ("size", "layers", "directions", "lengths"),
    [(7, 1, 1, None), (16, 1, 2, None), (19, 2, 2, np.int32([4, 0, 2])), (2, 3, 1, np.int64([1, 3, 2]))],
)
def test_rnn(mode, size, layers, directions, lengths):
    inputs, attrs = rnn_problem(mode, size, layers, directions)
    x, states, listed = inputs["Input"], np.array(inputs["PreState"]), inputs["WeightList"]
    matrices, biases = iter(listed), iter(listed[len(listed) // 2 :])
    for layer in range(layers):
        out = np.zeros((4, 3, directions, size), np.float32)
        for direction in range(directions):
            wi, wh, bi, bh = next(matrices), next(matrices), next(biases), next(biases)
            for index in range(3):
                state = states[:, layer * directions + direction, index]
                for t in range(4 if lengths is None else lengths[index])[:: -1 if direction else 1]:
                    state[:] = rnn_step(mode, wi @ x[t, index] + bi, wh @ state[0] + bh, *state)
                    out[t, index, direction] = state[0]
        x = out.reshape(4, 3, -1)
    inputs |= {} if lengths is None else {"SequenceLength": lengths}
    outputs = {"Out": 1, "State": len(states)}
    check_op("rnn", inputs, attrs, [x, *states], outputs, weights=["WeightList"], kernel="scan")


@pytest.mark.parametrize("target", ["reference", *NATIVE_TARGETS])
@pytest.mark.parametrize("bad", [-1, 5, 2**32 + 1])
def test_rnn_refuses_a_length_out_of_range(target, bad):
    inputs, attrs = rnn_problem("GRU", 2, 1, 1)
    constants = dict(zip("abcdh", inputs["WeightList"] + inputs["PreState"]))
    feeds = {"x": inputs["Input"], "n": np.int64([1, bad, 2])}
    desc = op("rnn", {"Input": "x", "PreState": "h", "WeightList": [*"abcd"], "SequenceLength": "n"}, "y", **attrs)
    with pytest.raises(InputError, match=r"rnn.*SequenceLength.*from 0 to 4"):
        build([desc], feeds, constants, target=target).run(feeds)


def test_refusals():
    inputs, attrs = rnn_problem("LSTM", 2, 1, 1)
    assert "WeightList must hold 8" in refusal("rnn", inputs, attrs | {"num_layers": 2})
    assert "PreState must hold 1" in refusal("rnn", inputs, attrs | {"mode": "GRU"})
    assert "shape [8, 6]" in refusal("rnn", inputs | {"Input": noise(4, 3, 6)}, attrs)
    assert "hold 3 values" in refusal("rnn", inputs | {"SequenceLength": np.int32([1])}, attrs)
    layer = {"Input": LoDTensor(noise(9, 6), [FEW]), "Weight": noise(2, 6)}
    assert "must have a LoD" in refusal("gru", layer | {"Input": noise(9, 6)}, {}, "Hidden")
    assert "shape [4, 2]" in refusal("gru", layer | {"H0": noise(3, 2)}, {}, "Hidden")
    assert "float32" in refusal("gru", layer | {"Bias": np.zeros((1, 6))}, {}, "Hidden")
    assert "Bias is missing" in refusal("lstm", layer, {}, "Hidden")
    assert "shape [2, 8]" in refusal("lstm", layer, {"use_peepholes": False}, "Hidden")
    assert "shape [9, 2]" in refusal("gru_unit", layer | {"HiddenPrev": noise(4, 2)}, {}, "Hidden")
    assert "shape [2, 12]" in refusal("lstm_unit", {"X": noise(2, 9), "C_prev": noise(2, 3)}, {}, ["H", "C"])
    grnn = {"X": layer["Input"], "Wi": noise(3, 2, 6), "Wh": noise(3, 2, 3)}
    assert "shape [3, 2, 2]" in refusal("search_grnn", grnn, {"num_input": 6, "num_hidden": 2})


@pytest.mark.parametrize("target", NATIVE_TARGETS)
def test_a_tagger_takes_a_new_lod_on_each_call(target):
    """The slice gives the kernels rows that are not packed together."""
    constants = {"table": noise(11, 40), "w": weights(6, 18), "filter": weights(18, 4), "moves": noise(6, 4)}
    ops = [
        op("lookup_table", {"W": "table", "Ids": "ids"}, "wide"),
        op("slice", {"Input": "wide"}, "part", axes=[1], starts=[3], ends=[21]),
        op("lod_reset", {"X": "part", "Y": "ids"}, "x"),
        op("gru", {"Input": "x", "Weight": "w"}, {"Hidden": "h"}, is_reverse=True),
        op("sequence_conv", {"X": "h", "Filter": "filter"}, "scores", contextLength=3, contextStart=-1),
        op("crf_decoding", {"Emission": "scores", "Transition": "moves"}, {"ViterbiPath": "tags"}),
        op("sequence_pool", "x", "pooled", pooltype="SQRT"),
    ]
    cuts = (FEW, [0, 9], MANY, FEW)
    feeds = [{"ids": LoDTensor(np.arange(offsets[-1])[:, None] * 5 % 11, [offsets])} for offsets in cuts]
    fetch = ["scores", "tags", "pooled"]
    model, reference = (build(ops, feeds[0], constants, fetch, target=each) for each in (target, "reference"))
    for feed in feeds:
        got = outputs_of(model, feed)
        for name, expected in reference.run(feed).items():
            assert_close(got[name], expected)
    assert all(step.in_c for step in model.profile(feeds[0], runs=0).steps)
