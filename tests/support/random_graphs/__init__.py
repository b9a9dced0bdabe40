"""Seeded random models, and the check that optimised native runs of one agree with the reference."""

import contextlib
import functools

import numpy as np

from lite import InputError, ShapeError

from ..guards import dirty_arenas
from ..models import build, outputs_of
from .patterns import Patterns
from .single_ops import SingleOps

TOLERANCE = 1e-4


class RandomGraph(Patterns, SingleOps):
    def families(self):
        return Patterns, SingleOps


def random_tuning(random):
    """Thresholds so low that small tensors are chained, blocked and split as large ones are."""
    choices = {
        "parallel_min_work": [1, 50_000],
        "parallel_mean_work": [1],
        "chain_min_bytes": [1, 1, 2**40],
        "band_pixels": [1, 48],
        "patch_bytes": [1, 32768],
        "gemm_depth_block": [16, 1024],
        "gemm_block_bytes": [1024, 196608],
        "gemm_small_weights": [1, 65536],
        "attention_bytes": [1, 24576],
        "winograd_bytes": [1, 200_000],
        "cached_plans": [1, 256],
    }
    return {key: int(random.choice(values)) for key, values in choices.items()}


def _arrays(outputs):
    return {name: np.asarray(value) for name, value in outputs.items()}


def _reference_runs(graph, reference):
    """Feeds and outputs for the first shape and those of three others that the graph can take; and the other feeds."""
    runs, refused = [(graph.feeds, _arrays(reference.run(graph.feeds)))], []
    batch, channels, height, width = graph.shape
    for shape in (
        (batch % 2 + 1, channels, height, width),
        (batch, channels, height + graph.pick(1, 3, 8), width),
        (graph.pick(0, 1, 1, 1, 1, 1), channels, graph.size(), graph.size()),
    ):
        feeds = {"x": graph.noise(*shape)}
        try:
            runs.append((feeds, _arrays(reference.run(feeds))))
        except (ShapeError, InputError):
            refused.append(feeds)
    return runs, refused


def _error(got, wanted, batch):
    is_number = ~np.isnan(wanted)  # a mean over an empty batch is not
    if batch == 0:  # and a fused relu keeps that NaN where a lone one drops it
        is_number &= ~np.isnan(got)
    got, wanted = got[is_number].astype(float), wanted[is_number].astype(float)
    return np.linalg.norm(got - wanted) / max(np.linalg.norm(wanted), 0.05 * np.sqrt(wanted.size or 1))


def check_random_graph(seed, targets, guarded=True):
    """Also, a result must be the same to the bit when its shape comes round again, and from a new model.

    Returns the graph, and how many shapes it took.
    """
    graph = RandomGraph(seed)
    model_of = functools.partial(build, graph.ops, graph.feeds, graph.weights, graph.fetch)
    runs, refused = _reference_runs(graph, model_of(target="reference", optimize=False))

    def run(model, feeds):
        with dirty_arenas():
            return _arrays(outputs_of(model, feeds) if guarded else model.run(feeds))

    # Each target gets its own random numbers, so that a failure repeats when it is the only one named.
    for target in targets:
        random = np.random.default_rng([seed, *target.encode()])
        options = {"target": target, "threads": int(random.choice([1, 2, 3, 5])), "tuning": random_tuning(random)}
        model, results = model_of(**options), []
        for feeds, expected in runs:
            results.append(got := run(model, feeds))
            for name, wanted in expected.items():
                where = f"seed {seed} on {target}, shape {feeds['x'].shape}: {name}"
                assert (got[name].shape, got[name].dtype) == (wanted.shape, wanted.dtype), where
                assert (error := _error(got[name], wanted, len(feeds["x"]))) < TOLERANCE, (
                    f"{where} is off by {error:.2g}"
                )
        for feeds in refused:
            with contextlib.suppress(ShapeError, InputError):  # a rewrite may have dropped the op that objects
                run(model, feeds)
        which, model = (0, model) if random.random() < 0.7 else (-1, model_of(**options))
        for name, again in run(model, runs[which][0]).items():
            assert again.tobytes() == results[which][name].tobytes(), f"seed {seed} on {target}: {name} has changed"
    return graph, len(runs)
