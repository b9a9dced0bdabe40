"""The work of loading and first running a model grows in proportion to its ops. Calls are counted, not time."""

import cProfile
import pstats
import tracemalloc

import numpy as np
import pytest

import lite

from support import build, nb, op, pir
from support.topologies import FEEDS, TOPOLOGIES, weights_for


def run(ops, **options):
    return build(ops, FEEDS, weights_for(ops), ["y"], **options).run(FEEDS)["y"]


def calls(function, argument):
    with cProfile.Profile() as profile:
        function(argument)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("name", TOPOLOGIES)
def test_work_is_linear(name):
    make = TOPOLOGIES[name]
    np.testing.assert_allclose(run(make(200)), run(make(200), target="reference", optimize=False), 1e-4, 1e-6)
    assert calls(run, make(800)) < 4.2 * calls(run, make(200))


def pir_with_many_ports(count):
    script = pir.Script()
    for index in range(count):
        script.fetch(script.op("tanh", script.data(f"x{index}", [1])))
    return script.files()


def nb_with_many_ports(count):
    def ops(n):
        return op("feed", "feed", f"x{n}", col=n), op("tanh", f"x{n}", f"y{n}"), op("fetch", f"y{n}", "fetch", col=n)

    return nb.version_0_bytes([each for index in range(count) for each in ops(index)], {})


@pytest.mark.parametrize("make", [pir_with_many_ports, nb_with_many_ports])
def test_reading_is_linear(make):
    assert len(lite.load(make(3)).output_names) == 3
    assert calls(lite.load, make(800)) < 4.2 * calls(lite.load, make(200))


def test_memory_is_linear_in_the_number_of_tapes():
    def peak(count):
        tracemalloc.start()
        try:
            run(TOPOLOGIES["many tapes"](count))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)  # imports
    assert peak(2400) < 4.4 * peak(600)


def test_depth_needs_no_stack():
    assert run(TOPOLOGIES["convolutions into nested concats"](2400)).shape == (1, 4 + 4 * 1200, 2, 2)
