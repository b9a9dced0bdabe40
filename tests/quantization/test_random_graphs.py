"""Quantising a seeded random graph, and running it on integer kernels, means what its float ops between grids mean."""

import numpy as np
import pytest

import lite
from lite.core import Program, Tensor
from lite.passes.prepare import prepare
from lite.quantization.calibration import Distance
from lite.quantization.quantizer import Quantizer

from support import outputs_of
from support.models import spec_of
from support.random_graphs import RandomGraph, random_tuning
from support.targets import choose_target, targets_with

TARGETS = targets_with("pairs", "quads")


@pytest.mark.parametrize("seed", range(120))
def test_integer_kernels_agree_with_the_float_ops_that_they_replace(seed):
    graph, random = RandomGraph(seed), np.random.default_rng(seed)
    weights = {name: Tensor.weight(name, value) for name, value in graph.weights.items()}
    program = Program([spec_of("x", graph.feeds["x"])], [(name, name) for name in graph.fetch], graph.ops, weights)
    quantizer = Quantizer(prepare(program, optimize=True), [graph.feeds])
    expected = lite.load(quantizer.with_grids(quantizer.layers), target="reference", optimize=False).run(graph.feeds)

    target = choose_target(TARGETS[seed % len(TARGETS)])
    target = target._replace(tuning=target.tuning | random_tuning(random))
    model = lite.Model(quantizer.lowered(quantizer.layers), target, threads=int(random.integers(1, 4)))
    for name, got in outputs_of(model, graph.feeds).items():
        distance = Distance()
        distance.add(got, expected[name])
        # A value next to a tie may round the other way, which moves it by one code in 255.
        assert distance.value < 0.01, name
