"""Times what the scoreboard does not: the cost of a call, of planning a new shape, and single text ops, on one thread.

Run it with OPENBLAS_NUM_THREADS=1, after ./setup. With --paddle, under the zoo's Paddle, it times Paddle's own ops.
"""

import argparse
import functools
import json
import statistics
import time
import timeit

import numpy as np
from scoreboard import CACHE

RANDOM = np.random.default_rng(0)
SINGLE_OPS = {
    "hash": (RANDOM.integers(0, 1 << 40, (1_000_000, 4)), {"num_hash": 4, "mod_by": 100000}),
    "histogram": (RANDOM.standard_normal(10_000_000, np.float32), {"bins": 100, "min": 0, "max": 0}),
}
PRODUCTS = [(8, 64, 64), (1, 1024, 1024), (100, 128, 128), (1000, 256, 256), (10000, 128, 64), (4096, 512, 512)]


def median_ms(function, *arguments, **options):
    timer = timeit.Timer(functools.partial(function, *arguments, **options))
    number = max(int(0.02 / min(timer.repeat(2, 1))), 1)
    return statistics.median(timer.repeat(15, number)) / number * 1e3


def one_op(op_type, x, attrs, **weights):
    """A function that runs one op on `x`, through a model."""
    import safetensors.numpy

    import lite

    op = {"type": op_type, "inputs": {name: name for name in ("X", *weights)}, "outputs": {"Out": "y"}, "attrs": attrs}
    inputs = [{"name": "X", "dtype": np.asarray(x).dtype.name}]
    text = json.dumps({"inputs": inputs, "outputs": ["y"], "weights": "weights", "ops": [op]})
    model = lite.load({"model.json": text.encode(), "weights": safetensors.numpy.save(weights)}, threads=1)
    return functools.partial(model.run, {"X": x})


def planning_ms():
    import lite

    (segment,) = lite.load(CACHE / "zoo" / "ocr_rec" / "model.pdmodel", threads=1)._steps
    times = []
    for width in RANDOM.permutation(np.arange(96, 801)):
        values = {"x": np.zeros((1, 3, 48, width), np.float32)}
        start = time.perf_counter()
        segment.find_plan(values)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def time_lite():
    import lite

    print(f"a one-op model on a tiny input: {median_ms(one_op('relu', np.ones((1, 4), np.float32), {})) * 1e3:.1f} us")
    print(f"planning a new width of ocr_rec: {planning_ms():.2f} ms")
    for op_type, (x, attrs) in SINGLE_OPS.items():
        print(f"{op_type}: {median_ms(one_op(op_type, x, attrs)):.1f} ms")
    for rows, depth, columns in PRODUCTS:
        x, w = (RANDOM.standard_normal((count, depth), np.float32) for count in (rows, columns))
        own = median_ms(one_op("search_seq_fc", lite.LoDTensor(x, [[0, rows]]), {"out_size": columns}, W=w))
        print(f"search_seq_fc {rows}x{depth}x{columns}: {own:.4f} ms; NumPy {median_ms(np.matmul, x, w.T):.4f} ms")


def time_paddle():
    import paddle

    paddle.enable_static()
    for op_type, (x, attrs) in SINGLE_OPS.items():
        program, tensor = paddle.static.Program(), paddle.base.core.LoDTensor()
        with paddle.static.program_guard(program):
            source, out = paddle.static.data("x", x.shape, x.dtype), program.global_block().create_var(dtype="int64")
            program.global_block().append_op(type=op_type, inputs={"X": source}, outputs={"Out": out}, attrs=attrs)
        tensor.set(x, paddle.CPUPlace())
        elapsed = median_ms(paddle.static.Executor().run, program, {"x": tensor}, [out], return_numpy=False)
        print(f"{op_type} in Paddle {paddle.__version__}: {elapsed:.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paddle", action="store_true")
    (time_paddle if parser.parse_args().paddle else time_lite)()
