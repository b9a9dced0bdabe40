"""Random tensors. A `seed` other than 0 gives the same values at every run, though not the ones that Paddle draws."""

import numpy as np

from lite.core import Array, Op, Tensor, dtypes, fields, register

from .creation import BatchSizeLike, Shaped


class Random(Op):
    seed = fields.integer(0)
    is_deterministic = False
    out: Tensor

    def draw(self, generator: np.random.Generator) -> Array:
        raise NotImplementedError

    def reference(self) -> None:
        self.out.store(self.draw(np.random.default_rng(self.seed % 2**64 or None)))


class RandomFloats(Random):
    dtype: dtypes.DType

    def check_shape(self) -> None:
        if self.dtype not in dtypes.FLOATS:
            raise self.model_error(f"attribute dtype is {self.dtype}, but must be a float")


class Uniform(RandomFloats):
    """`diag_num` values, `diag_step` + 1 apart from the first on, are `diag_val` instead."""

    low = fields.real(-1.0, name="min")
    high = fields.real(1.0, name="max")
    diag_num = fields.integer(0, low=0)
    diag_step = fields.integer(0, low=0)
    diag_val = fields.real(1.0)

    def draw(self, generator: np.random.Generator) -> Array:
        values = self.low + (self.high - self.low) * generator.random(self.out.size)
        diagonal = values[:: self.diag_step + 1]
        if len(diagonal) < self.diag_num:
            raise self.error(f"{self.label(self.out)} is too small for a diagonal of {self.diag_num} (diag_num)")
        diagonal[: self.diag_num] = self.diag_val
        return values.reshape(self.out.shape)


class Gaussian(RandomFloats):
    mean = fields.real(0.0)
    std = fields.real(1.0)

    def draw(self, generator: np.random.Generator) -> Array:
        values = generator.standard_normal(self.out.size)
        while self.type.startswith("truncated") and (outside := np.abs(values) > 2).any():
            values[outside] = generator.standard_normal(outside.sum())
        return (self.mean + self.std * values).reshape(self.out.shape)


@register("uniform_random")
class ShapedUniform(Shaped, Uniform):
    pass


@register("uniform_random_batch_size_like")
class UniformBatchSizeLike(BatchSizeLike, Uniform):
    pass


@register("gaussian_random", "truncated_gaussian_random")
class ShapedGaussian(Shaped, Gaussian):
    """The truncated form stays within two standard deviations."""


@register("gaussian_random_batch_size_like")
class GaussianBatchSizeLike(BatchSizeLike, Gaussian):
    pass


@register("randint")
class RandomIntegers(Shaped, Random):
    """From `low` up to, but not including, `high`."""

    low = fields.integer(0)
    high = fields.integer()
    dtype = fields.dtype("int64")

    def check_shape(self) -> None:
        if self.low >= self.high:
            raise self.model_error(f"attribute low is {self.low}, but must be below high, which is {self.high}")

    def draw(self, generator: np.random.Generator) -> Array:
        return generator.integers(self.low, self.high, self.out.shape)


@register("randperm")
class RandomPermutation(Random):
    out = fields.output("Out")
    n = fields.integer(low=0)
    dtype = fields.dtype("int64")

    def infer_shape_impl(self) -> None:
        self.out.describe((self.n,), self.dtype)

    def draw(self, generator: np.random.Generator) -> Array:
        return generator.permutation(self.n)


@register("bernoulli")
class Bernoulli(Random):
    """1 with the probability in X, else 0."""

    x = fields.input("X")
    out = fields.output("Out")

    def check_shape(self) -> None:
        self.expect_dtype(self.x, *dtypes.FLOATS)

    def infer_shape_impl(self) -> None:
        self.out.describe_like(self.x)

    def draw(self, generator: np.random.Generator) -> Array:
        chances = self.x.array
        if not ((chances >= 0) & (chances <= 1)).all():
            raise self.data_error(f"{self.label(self.x)} must hold probabilities, from 0 to 1")
        return np.asarray(generator.random(chances.shape) < chances)


@register("sampling_id")
class SamplingId(Random):
    """For each row of probabilities, the first column at which their sum passes a draw, or else the last."""

    x = fields.input("X")
    out = fields.output("Out")
    low = fields.real(0.0, name="min")
    high = fields.real(1.0, name="max")

    def check_shape(self) -> None:
        self.expect_rank(self.x, 2)
        self.expect_dtype(self.x, *dtypes.FLOATS)
        if not self.x.shape[1]:
            raise self.error(f"{self.label(self.x)} has no columns to choose from")

    def infer_shape_impl(self) -> None:
        self.out.describe(self.x.shape[:1], dtypes.INT64, self.x.lod)

    def draw(self, generator: np.random.Generator) -> Array:
        draws = self.low + (self.high - self.low) * generator.random((self.out.size, 1))
        has_passed = self.x.array.cumsum(1, np.float64) > draws
        has_passed[:, -1] = True
        return np.asarray(has_passed.argmax(1))
