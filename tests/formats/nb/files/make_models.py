"""Builds the tiny models that the .nb files here come from, and records Paddle's outputs. See README.md."""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle.base.layer_helper import LayerHelper
from paddle.nn import functional

paddle.enable_static()
random = np.random.default_rng(0)


def parameter(value, dtype="float32"):
    name = paddle.utils.unique_name.generate("w")
    paddle.static.global_scope().var(name).get_tensor().set(np.asarray(value, dtype), paddle.CPUPlace())
    block = paddle.static.default_main_program().global_block()
    return block.create_var(name=name, shape=np.shape(value), dtype=dtype, persistable=True)


def noise(*shape):
    return random.standard_normal(shape) / 2


def append(op_type, inputs, outputs, **attrs):
    helper = LayerHelper(op_type)
    made = {slot: helper.create_variable_for_type_inference("float32") for slot in outputs}
    helper.append_op(type=op_type, inputs=inputs, outputs=made, attrs=attrs)
    return made[outputs[0]]


def round_trip(x, scale, axis=-1):
    scale = np.atleast_1d(scale)
    given = {"Scale": parameter(scale), "ZeroPoint": parameter(scale * 0)}
    if not isinstance(x, np.ndarray):
        x = append("quantize_linear", {"X": x, **given}, ["Y"], quant_axis=axis, bit_length=8)
    else:
        x = parameter(np.round(x / scale.reshape(-1, *[1] * (x.ndim - 1 - axis)) * 127), "int8")
    return append("dequantize_linear", {"X": x, **given}, ["Y"], quant_axis=axis, bit_length=8)


def int8_weight(axis, *shape):
    value = noise(*shape)
    return round_trip(value, np.abs(value).max(tuple(set(range(len(shape))) - {axis})), axis)


def convnet(x):
    y = functional.conv2d(x, parameter(noise(4, 3, 3, 3)), padding=1)
    y = functional.hardswish(append("elementwise_add", {"X": y, "Y": parameter(noise(4))}, ["Out"], axis=1))
    y = functional.relu(y + functional.conv2d(y, parameter(noise(4, 4, 1, 1))))
    y = functional.adaptive_avg_pool2d(y, 1).flatten(1)
    return functional.linear(y, parameter(noise(4, 5)), parameter(noise(5)))


def int8(x):
    y = functional.relu(functional.conv2d(round_trip(x, 2), int8_weight(0, 4, 3, 3, 3), padding=1))
    y = functional.conv2d(round_trip(y, 5), int8_weight(0, 2, 4, 1, 1)).flatten(1)
    return append("mul", {"X": round_trip(y, 6), "Y": int8_weight(1, 32, 5)}, ["Out"]) + parameter(noise(5))


def attention(x):
    tokens, mask = x.reshape([1, 6, 8]), parameter(noise(1, 1, 1, 6)) * paddle.mean(x, keepdim=True)
    tokens = round_trip(tokens, 2)
    projections = [functional.linear(tokens, int8_weight(1, 8, 8), parameter(noise(8))) for _ in range(3)]
    q, k, v = (each.reshape([0, 0, 2, 4]).transpose([0, 2, 1, 3]) for each in projections)
    scores = paddle.matmul(round_trip(q * 0.5, 2), round_trip(k, 4), transpose_y=True) + mask
    weights = functional.dropout(functional.softmax(scores), 0.1, training=False)
    return paddle.matmul(round_trip(weights, 1), round_trip(v, 4))


def sparse(x):
    y = functional.conv2d(x, parameter(noise(8, 3, 1, 1)))
    lone = noise(6, 8, 1, 1) * (random.random((6, 8, 1, 1)) < 0.3)
    y = functional.relu(functional.conv2d(functional.tanh(y), parameter(lone), parameter(noise(6))))
    paired = noise(7, 6, 1, 1) * (random.random((4, 6, 1, 1)) < 0.35).repeat(2, 0)[:7]
    return functional.conv2d(y, parameter(paired))


def loop(x):
    count, limit = paddle.full([1], 0, "int64"), paddle.full([1], 3, "int64")
    return paddle.static.nn.while_loop(lambda i, y: i < limit, lambda i, y: (i + 1, (y + x).tanh()), [count, x * 2])[1]


recorded = {"x": noise(1, 3, 4, 4).astype(np.float32)}
for build in (convnet, int8, attention, sparse, loop):
    main, start = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, start), paddle.utils.unique_name.guard():
        x = paddle.static.data("x", [1, 3, 4, 4])
        y = build(x)
    executor = paddle.static.Executor()
    executor.run(start)
    (recorded[build.__name__],) = executor.run(main, {"x": recorded["x"]}, [y])
    paddle.static.save_inference_model(f"{sys.argv[1]}/{build.__name__}/model", [x], [y], executor, program=main)
np.savez(Path(__file__).with_name("recorded.npz"), **recorded)
