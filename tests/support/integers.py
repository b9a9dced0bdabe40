"""Seeded operands for the integer ops."""

import numpy as np

CONSTANT_SLOTS = ("Filter", "InputZero", "Scale", "Bias", "InputGrid", "ResidualGrid", "OutputGrid")


def codes(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).integers(0, 256, shape, np.uint8)


def int8_weights(*shape):
    return codes(*shape, seed=9).view(np.int8)


def grid(channels, seed=0):
    random = np.random.default_rng([seed, channels])
    return np.array([random.uniform(0.01, 0.03, channels), random.integers(60, 200, channels)])
