"""Threads and forks."""

import ast
import gc
import os
import signal
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import lite
import lite.ops
from lite.core import blas
from lite.planner.planner import Planner

from support import build, noise, op
from support.lifecycle import EAGER_THREADS
from support.processes import run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def threaded_model():
    ops = [op("softmax", "x", "a"), op("cast", "a", "b", out_dtype="float64"), op("sin", "b", "c")]
    ops += [op("cast", "c", "d", out_dtype="float32"), op("tanh", "d", "y")]
    return build(ops, {"x": noise(1, 1)}, threads=2, tuning=EAGER_THREADS | {"cached_plans": 4})


def test_threads_share_a_model():
    model, inputs = threaded_model(), [noise(rows, 50) for rows in range(1, 11)] * 30
    expected = [threaded_model().run({"x": x})["y"] for x in inputs[:10]] * 30
    with ThreadPoolExecutor(4) as pool:
        for got, wanted in zip(pool.map(lambda x: model.run({"x": x})["y"], inputs), expected):
            np.testing.assert_array_equal(got, wanted)


def test_a_model_works_after_a_fork():
    model, feeds = threaded_model(), {"x": noise(64, 50)}
    expected = model.run(feeds)["y"]
    child = os.fork()
    if child == 0:
        is_right = np.array_equal(model.run(feeds)["y"], expected)
        del model
        os._exit(0 if is_right else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_model_works_after_a_fork_that_meets_another_thread_planning(monkeypatch):
    model, feeds = threaded_model(), {"x": noise(64, 50)}
    expected = threaded_model().run(feeds)["y"]
    is_planning, plan = threading.Event(), Planner.plan

    def plan_slowly(*arguments):
        is_planning.set()
        time.sleep(0.05)
        return plan(*arguments)

    monkeypatch.setattr(Planner, "plan", plan_slowly)
    other = threading.Thread(target=model.run, args=[{"x": noise(3, 50)}])
    other.start()
    is_planning.wait()
    child = os.fork()
    if child == 0:
        signal.alarm(20)  # ends a deadlock
        os._exit(0 if np.array_equal(model.run(feeds)["y"], expected) else 1)
    other.join()
    assert os.waitpid(child, 0)[1] == 0


def test_dropping_a_model_ends_its_threads_at_once():
    gc.collect()
    before = set(os.listdir("/proc/self/task"))
    model = threaded_model()
    model.run({"x": noise(64, 50)})
    (worker,) = set(os.listdir("/proc/self/task")) - before
    del model
    for _ in range(1000):  # the kernel lists a joined thread a moment longer
        if worker not in os.listdir("/proc/self/task"):
            return
        threading.Event().wait(0.01)
    pytest.fail("the worker thread is still there")


def test_a_model_is_made_used_and_dropped_on_different_threads():
    def on_a_new_thread(function):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()

    feeds = {"x": noise(64, 50)}
    models = [on_a_new_thread(threaded_model)]
    got, alive = on_a_new_thread(lambda: models[0].run(feeds)), weakref.ref(models[0])
    on_a_new_thread(models.clear)
    assert alive() is None
    np.testing.assert_array_equal(got["y"], threaded_model().run(feeds)["y"])


def test_threads_share_one_copy_of_the_weights():
    def stored_bytes(threads):
        feeds = {"x": noise(8, 64)}
        model = build([op("matmul_v2", {"X": "x", "Y": "w"}, "y")], feeds, {"w": noise(64, 64)})
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(model.run, [feeds] * 50))
        return sum(array.nbytes for array in model._steps[0]._planner.store.arrays)

    assert stored_bytes(4) == stored_bytes(1) >= 64 * 64 * 4


def test_the_gil_is_released_while_c_runs():
    """Python never takes the GIL from a thread here, so the watcher runs only if it is given up."""
    run_python("""
        feeds, ticks = {"x": noise(300, 300)}, []
        model = build([op("matmul_v2", {"X": "x", "Y": "x"}, "y")], feeds)
        model.run(feeds)
        sys.setswitchinterval(1000)
        threading.Thread(target=lambda: [ticks.append(time.sleep(1e-4)) for _ in iter(int, 1)], daemon=True).start()
        before = len(ticks)
        assert any(model.run(feeds) and len(ticks) > before for _ in range(2000))
    """)


def test_a_model_works_after_forks_that_meet_other_threads_running():
    model, feeds, is_over = threaded_model(), {"x": noise(640, 50)}, threading.Event()
    expected = model.run(feeds)["y"]

    def keep_running():
        while not is_over.is_set():
            np.testing.assert_array_equal(model.run(feeds)["y"], expected)

    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(keep_running) for _ in range(2)]
        statuses = []
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(0 if np.array_equal(model.run(feeds)["y"], expected) else 1)
            statuses.append(os.waitpid(child, 0)[1])
        is_over.set()
    assert statuses == [0] * 10
    assert [other.result() for other in others] == [None] * 2


def test_idle_workers_sleep():
    before = set(os.listdir("/proc/self/task"))
    model = threaded_model()
    model.run({"x": noise(64, 50)})
    (worker,) = set(os.listdir("/proc/self/task")) - before

    def activity():
        time.sleep(0.05)
        lines = Path(f"/proc/self/task/{worker}/status").read_text().splitlines()
        return [line.split()[1] for line in lines if line.startswith("State") or "ctxt_switches" in line]

    assert any((first := activity())[0] == "S" and first == activity() for _ in range(100))


def test_more_threads_than_cores_give_the_same_results():
    run_python("""
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        feeds, ops = {"x": noise(64, 50)}, [op("softmax", f"x{'y' * i}", f"x{'y' * (i + 1)}") for i in range(20)]
        one, many = (build(ops, feeds, threads=count, tuning=EAGER_THREADS) for count in (1, 64))
        for _ in range(20):
            np.testing.assert_equal(many.run(feeds), one.run(feeds))
    """)


@pytest.mark.parametrize("target", [None, "reference"])
def test_one_thread_means_one_even_in_numpy(target):
    """The first product is computed at load, and NumPy takes the second because it is float64."""
    run_python(
        f"""
        def others():
            time.sleep(0.3)  # a BLAS's workers spin for a while after they start
            tasks = [task for task in Path("/proc/self/task").iterdir() if task.name != str(os.getpid())]
            return [line for task in tasks for line in (task / "status").read_text().splitlines() if "ctxt" in line]

        x, before = noise(300, 300, dtype="f8"), others()
        while before != (before := others()):
            pass
        ops = [op("matmul_v2", dict(X="w", Y="w"), "c"), op("matmul_v2", dict(X="x", Y="c"), "y")]
        build(ops, dict(x=x), dict(w=x), target={target!r}, threads=1).run(dict(x=x))
        assert others() == before
        """,
        OPENBLAS_NUM_THREADS="2",
    )


def test_the_blas_gets_its_threads_back_when_the_last_user_is_done():
    def counts():
        return {library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"}

    class Watched:
        def __array__(self, dtype=None, copy=None):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(blas.matmul, np.eye(2), np.eye(2)).result()
            assert counts() <= {1}
            return np.eye(2)

    with threadpoolctl.threadpool_limits(2):
        before = counts()
        blas.matmul(Watched(), np.eye(2))
        assert counts() == before


def test_ops_reach_the_blas_only_through_lite_core_blas():
    def calls_blas(node):
        if isinstance(node, ast.Call):
            name, is_optimised = ast.unparse(node.func), any(keyword.arg == "optimize" for keyword in node.keywords)
            direct = ("np.matmul", "np.tensordot", "np.inner", "np.vdot", "np.linalg.inv", "np.linalg.solve")
            return name in direct or name.endswith(".dot") or (name == "np.einsum" and is_optimised)
        return isinstance(node, ast.MatMult)

    sources = Path(lite.ops.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if any(map(calls_blas, ast.walk(ast.parse(path.read_text()))))] == []
