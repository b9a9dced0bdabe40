"""Small models, built in memory."""

import zlib

import numpy as np

from lite import Model, SelectedRows
from lite.core import InputSpec, Kind, OpDesc, Program, Tensor
from lite.core.values import data_of
from lite.passes.prepare import prepare

from .guards import guarded_tapes
from .targets import choose_target


def noise(*shape, seed=0, dtype=np.float32):
    """Normal noise that depends only on the shape and the seed."""
    return np.random.default_rng([seed, zlib.crc32(repr(shape).encode())]).standard_normal(shape).astype(dtype)


def numbered(cases):
    return list(enumerate(cases))


def op(op_type, inputs, outputs, **attrs):
    """An OpDesc. A lone name stands for {"X": name} among the inputs, and for {"Out": name} among the outputs."""
    inputs = {"X": inputs} if isinstance(inputs, str | list) else inputs
    return OpDesc(op_type, inputs, {"Out": outputs} if isinstance(outputs, str | list) else outputs, attrs)


def spec_of(name, value):
    data, kind = data_of(value), Kind.SELECTED_ROWS if isinstance(value, SelectedRows) else Kind.DENSE
    return InputSpec(name, data.dtype, data.shape, len(getattr(value, "lod", ())), kind)


def build(ops, feeds, weights=None, fetch=None, *, target=None, threads=1, optimize=True, config=None, **settings):
    """A Model that takes inputs like `feeds`. It fetches the last op's outputs unless `fetch` names others.

    `settings` are `tuning` and `kernels` tables that overlay the target's.
    """
    program = Program(
        [spec_of(name, value) for name, value in feeds.items()],
        [(name, name) for name in fetch or ops[-1].output_names()],
        ops,
        {name: Tensor.weight(name, value) for name, value in (weights or {}).items()},
    )
    chosen = choose_target(target, config)
    chosen = chosen._replace(**{key: {**getattr(chosen, key), **table} for key, table in settings.items()})
    return Model(prepare(program, optimize), chosen, threads)


def outputs_of(model, feeds):
    """Runs a new model with guards round every buffer."""
    with guarded_tapes():
        return model.run(feeds)


def assert_close(got, expected, tolerance=1e-5):
    """The same shape, dtype and LoD. Floats agree to `tolerance`, relative to the largest expected value if over 1."""
    assert getattr(got, "lod", None) == getattr(expected, "lod", None)
    got, expected = data_of(got), data_of(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(got, expected)
        return
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)
