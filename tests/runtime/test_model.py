from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import lite
from lite.runtime import tape

from support import build, noise, op
from support.guards import dirty_arenas

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
IMAGES = noise(3, 1, 8, 8)


@pytest.fixture(scope="module")
def digits():
    return lite.load(DIGITS)


def scores(model, images):
    return model.run({"image": images})[model.output_names[0]]


def test_a_run_is_one_call_into_c(digits):
    with mock.patch.object(tape, "lib", wraps=tape.lib) as library:
        scores(digits, IMAGES)
    assert len(library.mock_calls) == 1


def test_inputs_in_any_form_that_keeps_their_meaning(digits):
    read_only, unaligned = IMAGES.copy(), np.frombuffer(b"\0" + IMAGES.tobytes(), np.float32, offset=1)
    read_only.flags.writeable = False
    forms = [IMAGES.tolist(), IMAGES.astype("f8"), IMAGES.astype(">f4"), np.asfortranarray(IMAGES), read_only]
    forms += [IMAGES[..., ::-1].copy()[..., ::-1], IMAGES.repeat(2, -1)[..., ::2], memoryview(IMAGES)]
    for form in (*forms, unaligned.reshape(IMAGES.shape), lite.LoDTensor(IMAGES, [])):
        np.testing.assert_array_equal(scores(digits, form), scores(digits, IMAGES))
    assert scores(digits, IMAGES[:0]).shape == (0, 10)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({}, lite.InputError, "no value was fed for 'image'"),
        ({"imag": IMAGES}, lite.InputError, "no input 'imag'; did you mean 'image'"),
        ({"image": IMAGES, "more": IMAGES}, lite.InputError, "no input 'more'"),
        (IMAGES, lite.InputError, "must be a dict"),
        ({"image": IMAGES[0]}, lite.InputError, r"must have rank 4, like \[-1, 1, 8, 8\], but has shape \[1, 8, 8\]"),
        ({"image": IMAGES.astype(np.uint8)}, lite.InputError, "not uint8; scale and normalise"),
        ({"image": [[[[1], [1, 2]]]]}, lite.InputError, "not a regular array"),
        ({"image": None}, lite.InputError, "rank 4"),
        ({"image": lite.LoDTensor(IMAGES, [[1, 2]])}, lite.InputError, "offsets, not lengths"),
        ({"image": lite.LoDTensor(IMAGES, [[0, 2]])}, lite.InputError, "must end at the row count, 3, but ends at 2"),
        ({"image": noise(1, 8, 8, 1)}, lite.ShapeError, r"conv2d.*'image'.*must have 1 channels.*not 8"),
        ({"image": noise(1, 1, 0, 8)}, lite.ShapeError, "conv2d.*too small"),
        ({"image": IMAGES > 0}, lite.InputError, "must be float32, not bool"),
        ({"image": noise(1, 1, 12, 8)}, lite.ShapeError, "matmul_v2.*has rows of 768.*needs rows of 512"),
    ],
)
def test_bad_inputs_are_named_and_the_model_goes_on(digits, inputs, error, message):
    before = scores(digits, IMAGES)
    with pytest.raises(error, match=message):
        digits.run(inputs)
    np.testing.assert_array_equal(scores(digits, IMAGES), before)


def test_ids_are_converted_only_when_they_keep_their_values():
    table = noise(5, 2)
    model = build([op("lookup_table_v2", {"W": "w", "Ids": "x"}, "y")], {"x": np.zeros(1, np.int32)}, {"w": table})
    np.testing.assert_array_equal(model.run({"x": [4, 0]})["y"], table[[4, 0]])
    for ids, message in (([1.0], "must be int32, not float64"), ([2**32], "do not fit"), ([5], "from 0 to 4")):
        with pytest.raises(lite.InputError, match=message):
            model.run({"x": ids})


@pytest.mark.parametrize("target", [None, "reference"])
@pytest.mark.parametrize("optimize", [True, False])
def test_the_caller_owns_each_output(target, optimize):
    feeds = {"x": np.ones((2, 3), np.float32)}
    ops = [op("reshape2", "x", "view", shape=[6]), op("relu", "x", "y"), op("assign", "y", "same")]
    model = build(
        ops, feeds, {"w": feeds["x"].copy()}, ["x", "w", "view", "y", "same"], target=target, optimize=optimize
    )
    for _ in range(2):
        for output in model.run(feeds).values():
            assert (output == 1).all()
            output[...] = 5
    assert (feeds["x"] == 1).all()


@pytest.mark.parametrize("target", [None, "reference"])
def test_outputs_stay_as_they_are_through_later_runs_and_after_the_model(target):
    model, images = lite.load(DIGITS, target=target), IMAGES.copy()
    first = scores(model, images)
    kept = first.copy()
    np.testing.assert_array_equal(images, IMAGES)
    images[...] = np.nan
    for later in (images, noise(500, 1, 8, 8), -IMAGES):
        scores(model, later)
    del model
    np.testing.assert_array_equal(first, kept)


@pytest.mark.parametrize("threads", [1, 2])
def test_results_repeat_to_the_bit_whatever_lies_in_the_arena(threads):
    images = noise(300, 1, 8, 8)
    expected, model = scores(lite.load(DIGITS, threads), images), lite.load(DIGITS, threads)
    for earlier in (IMAGES * np.inf, images[:0], noise(900, 1, 8, 8) * np.nan):
        scores(model, earlier)
        assert scores(model, images).tobytes() == expected.tobytes()
        with dirty_arenas():
            assert scores(model, images).tobytes() == expected.tobytes()


def test_a_variable_may_be_written_twice():
    feeds = {"x": np.array([-1, 2], np.float32)}
    ops = [op("scale", "x", "old", scale=2), op("relu", "x", "x"), op("elementwise_add", {"X": "x", "Y": "w"}, "w")]
    model = build(ops, feeds, {"w": np.ones(2, np.float32)}, ["old", "x", "w"])
    for _ in range(2):
        assert {name: value.tolist() for name, value in model.run(feeds).items()} == {
            "old": [-2, 4],
            "x": [0, 2],
            "w": [1, 3],
        }


def test_shapes_may_come_from_values_that_are_fed_or_computed():
    feeds = {"x": noise(12), "shape": np.array([3, 4]), "shapes": np.array([[2, 6], [4, 3]]), "row": np.array(0)}
    ops = [
        op("reshape2", {"X": "x", "Shape": "shape"}, "fed"),
        op("lookup_table_v2", {"W": "shapes", "Ids": "row"}, "picked"),
        op("reshape2", {"X": "x", "Shape": "picked"}, "computed"),
    ]
    model = build(ops, feeds, fetch=["fed", "computed"])
    for shape, row in (((3, 4), 0), ((12, 1), 1), ((3, 4), 1)):
        feeds["shape"][:], feeds["row"][...] = shape, row
        assert [output.shape for output in model.run(feeds).values()] == [shape, tuple(feeds["shapes"][row])]


def test_results_do_not_depend_on_earlier_shapes_and_the_cache_is_bounded():
    def model():
        ops = [op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "y"}, paddings=1)]
        return build(ops, {"x": noise(1, 16, 4, 4)}, {"w": noise(16, 16, 3, 3)}, tuning={"cached_plans": 3})

    used = model()
    for size in (2, 30, 6, 2, 14, 5, 30, 3):  # on three different kernels
        feeds = {"x": noise(1, 16, size, size)}
        np.testing.assert_array_equal(used.run(feeds)["y"], model().run(feeds)["y"])
    assert len(used._steps[0]._plans) == 3


def test_the_callers_floating_point_mode_is_restored(digits):
    scores(digits, IMAGES)
    assert np.float32(1e-38) / np.float32(100) > 0


def test_a_profile_times_every_step(digits):
    report = digits.profile({"image": IMAGES}, runs=3)
    assert report.peak_rate > 0
    assert all(step.seconds > 0 and step.bytes_moved > 0 and step.in_c for step in report.steps)
    assert report.steps[0].multiply_adds == 3 * 64 * 16 * 9
    assert [event["cat"] for event in report.chrome_trace()["traceEvents"]] == [step.kernel for step in report.steps]
