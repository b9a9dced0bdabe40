"""NaN and infinity. Unless a test says otherwise, the expected values are what Paddle 2.6.2 and 3.3.1 both give."""

import numpy as np
import pytest

from lite import LoDTensor

from support import NATIVE_TARGETS, assert_close, build, check_op, noise, op, outputs_of, run_op

F, NAN, INF = np.float32, np.nan, np.inf
ROWS = F([[NAN, 1, 2, 0], [1, NAN, 2, 0], [1, 2, 0, NAN], [NAN] * 4, [1, INF, 2, 0], [1, -INF, 2, 0], [-INF] * 4])


@pytest.mark.parametrize(
    ("op_type", "attrs", "at_infinity", "at_minus_infinity"),
    [
        ("relu", {"relu_keeps_nan": True}, INF, 0),  # as Paddle 1.8.5
        ("relu6", {}, 6, 0),
        ("brelu", {}, 24, 0),
        ("clip", {"min": -1.5, "max": 1.5}, 1.5, -1.5),
        ("leaky_relu", {}, INF, -INF),
        ("sigmoid", {}, 1, 0),
        ("hard_sigmoid", {}, 1, 0),
        ("hard_swish", {}, INF, NAN),
        ("swish", {}, INF, NAN),
        ("gelu", {}, INF, NAN),
        ("tanh", {}, 1, -1),
        ("elu", {}, INF, -1),
        ("exp", {}, INF, 0),
        ("log", {}, INF, NAN),
        ("sign", {}, 1, -1),
        ("sqrt", {}, INF, NAN),  # Paddle's root of infinity is NaN
        ("thresholded_relu", {}, INF, 0),  # Paddle multiplies minus infinity by 0
    ],
)
def test_activations_keep_nan(op_type, attrs, at_infinity, at_minus_infinity):
    x, expected = np.tile(F([[NAN, INF, -INF], [NAN, at_infinity, at_minus_infinity]]), 13)
    check_op(op_type, {"X": x}, attrs, expected)


def test_relu_turns_nan_into_zero():
    check_op("relu", {"X": np.tile(F([NAN, INF, -INF, 2]), 13)}, {}, np.tile(F([0, INF, 0, 2]), 13))


def test_extremes_keep_nan_as_in_paddle_3():
    x, y = np.tile(F([[NAN, 1, NAN, INF, -INF, 1], [1, NAN, INF, -INF, NAN, -INF]]), 7)
    check_op("elementwise_max", {"X": x, "Y": y}, {}, np.tile(F([NAN, NAN, NAN, INF, NAN, 1]), 7))
    check_op("elementwise_min", {"X": x, "Y": y}, {}, np.tile(F([NAN, NAN, NAN, -INF, NAN, -INF]), 7))
    for rows, dim in ((ROWS, 1), (ROWS.T.copy(), 0)):
        check_op("reduce_max", {"X": rows}, {"dim": [dim]}, F([*[NAN] * 4, INF, 2, -INF]))
        check_op("reduce_min", {"X": rows}, {"dim": [dim]}, F([*[NAN] * 4, 0, -INF, -INF]))
        check_op("reduce_sum", {"X": rows}, {"dim": [dim]}, F([*[NAN] * 4, INF, -INF, -INF]))


def test_positions_of_extremes_pass_over_nan():
    check_op("arg_max", {"X": ROWS}, {"axis": 1}, [2, 2, 1, 0, 1, 2, 0])
    check_op("arg_min", {"X": ROWS}, {"axis": 1}, [3, 3, 2, 0, 3, 1, 0])


def test_sorting_takes_nan_for_the_largest():
    values, _ = run_op("top_k_v2", {"X": ROWS}, {"k": 2}, ["Out", "Indices"])
    assert_close(values, F([*[[NAN, 2]] * 3, [NAN, NAN], [INF, 2], [2, 1], [-INF, -INF]]))


def test_softmax_gives_a_row_of_nan_unless_its_largest_value_is_finite():
    result = run_op("softmax", {"X": ROWS})
    assert np.isnan(result[[0, 1, 2, 3, 4, 6]]).all()
    assert_close(result[5], F([0.244728, 0, 0.665241, 0.090031]))


@pytest.mark.parametrize("target", [*NATIVE_TARGETS, "reference"])
def test_max_pooling_gives_nan_or_what_paddle_gives(target):
    feeds = {"x": ROWS[:6].reshape(1, 1, 6, 4)}
    model = build([op("pool2d", "x", "y", pooling_type="max", ksize=[1, 4])], feeds, target=target)
    keeps_nan = target == "reference" or "neon" in target
    assert_close(outputs_of(model, feeds)["y"].ravel(), F([*[NAN if keeps_nan else 2] * 2, NAN, NAN, INF, 2]))


@pytest.mark.parametrize("tags", [3, 8, 21])
def test_decoding_avoids_a_tag_that_scores_nan(tags):
    """Paddle's crf_decoding does. Its viterbi_decode multiplies scores by masks, so NaN also spoils other paths."""
    clean, transitions, lod = noise(12, tags), noise(tags + 2, tags), [[0, 1, 5, 12]]

    def decode(emissions):
        inputs = {"Emission": LoDTensor(emissions, lod), "Transition": transitions}
        path = run_op("crf_decoding", inputs, {}, "ViterbiPath", kernel="viterbi").array.ravel()
        inputs = {"Input": emissions.reshape(3, 4, tags), "Transition": transitions[2:], "Length": np.array([4, 1, 3])}
        return path, *run_op("viterbi_decode", inputs, {}, ["Path", "Scores"], kernel="viterbi")

    is_chosen = decode(clean)[0][:, None] == np.arange(tags)
    for got, expected in zip(*(decode(np.where(is_chosen, F(score), clean)) for score in (NAN, -1e4))):
        assert_close(got, expected)
    decode(np.full_like(clean, NAN))


@pytest.mark.parametrize("special", [NAN, INF, -INF])
@pytest.mark.parametrize("slot", ["Scores", "BboxDeltas", "ImInfo", "Anchors", "Variances"])
def test_proposals_agree_with_the_reference(slot, special):
    corners = np.abs(noise(4, 5, 3, 2)) * 20
    inputs = {
        "Scores": noise(2, 3, 4, 5),
        "BboxDeltas": noise(2, 12, 4, 5) * 0.3,
        "ImInfo": F([[60, 70, 1], [50, 40, 2]]),
        "Anchors": np.concatenate([corners, corners + 15], -1),
        "Variances": np.ones((4, 5, 3, 4), F),
    }
    inputs[slot].flat[:: 5 if slot != "ImInfo" else 4] = special
    run_op("generate_proposals", inputs, {"pre_nms_topN": 55}, ["RpnRois", "RpnRoiProbs"], kernel="proposals")


def test_a_transposed_convolution_leaves_gaps_at_zero_beside_an_infinity():
    inputs = {"Input": np.float32([[[[np.inf, 1]]]]), "Filter": np.ones((1, 1, 1, 1), np.float32)}
    expected = np.float32([[[[np.inf, 0, 1]]]])
    check_op("conv2d_transpose", inputs, {"strides": [2, 2]}, expected, "Output", weights=["Filter"], kernel="phases")
