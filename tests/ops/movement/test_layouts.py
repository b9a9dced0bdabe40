"""Moving and indexing a strided, channels-last view between convolutions, which one-op tests never meet."""

import numpy as np
import pytest

from support import assert_close, build, noise, op, outputs_of

WEIGHTS = {
    "w": noise(8, 3, 1, 1),
    "pool": noise(4, 1, 3, 3),
    "ids": np.array([3, 0, 1, 1]),
    "pair": np.array([[1], [0]]),
}
BOUNDS = {"axes": [1, 2, 3], "starts": [-1, 0, 5], "ends": [-9, 4, 0]}


@pytest.mark.parametrize(
    "moving",
    [
        op("strided_slice", {"Input": "v"}, "m", strides=[-1, 2, -2], **BOUNDS),
        op("strided_slice", {"Input": "v"}, "m", axes=[2, 3], starts=[1, 0], ends=[9, 9], strides=[2, 3]),
        op("set_value", {"Input": "v"}, "m", steps=[-1, 2, -2], values=[7], **BOUNDS),
        op("crop_tensor", "v", "m", offsets=[1, 0, 1, 2], shape=[1, 4, -1, 3]),
        op("flip", "v", "m", axis=[1, 3]),
        op("roll", "v", "m", axis=[1, 2], shifts=[1, -1]),
        op("roll", "v", "m", shifts=[5]),
        op("tile", "v", "m", repeat_times=[2, 1, 1, 2]),
        op("repeat_interleave", "v", "m", Repeats=2, dim=2),
        op("pad2d", "v", "m", paddings=[1, 0, 2, 3], mode="reflect"),
        op("shuffle_channel", "v", "m", group=2),
        op("temporal_shift", "v", "m", seg_num=2),
        op("gather", {"X": "v", "Index": "ids"}, "m", axis=1),
        op("gather_nd", {"X": "v", "Index": "pair"}, "m"),
        op("top_k_v2", "v", {"Out": "m", "Indices": "at"}, k=4, axis=1),
        op("top_k_v2", "v", {"Out": "m", "Indices": "at"}, k=2, axis=2),
    ],
    ids=lambda desc: desc.type,
)
def test_the_tape_agrees_with_the_reference(moving):
    ops = [
        op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "c"}),
        op("split", "c", ["rest", "v"], axis=1, num=2),
        moving,
        op("conv2d", {"Input": "m", "Filter": "pool"}, {"Output": "y"}, groups=4, paddings=[1, 1]),
    ]
    feeds = {"x": noise(2, 3, 5, 6)}
    model = build(ops, feeds, WEIGHTS)
    assert_close(outputs_of(model, feeds)["y"], build(ops, feeds, WEIGHTS, target="reference").run(feeds)["y"])
    assert model.profile(feeds, runs=0).c_calls == 1
