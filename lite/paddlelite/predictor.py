"""Predictors: a lite model behind Paddle-Lite's handles."""

import copy
import os
from typing import overload

from .. import InputError, __version__, load
from ..core.errors import suggestion
from .config import Config, CxxConfig, FileName, MobileConfig
from .opt import write_optimized
from .tensor import Tensor


def _by_name(tensors: dict[str, Tensor], name: str, role: str) -> Tensor:
    if name not in tensors:
        raise InputError(f"the model has no {role} {name!r}{suggestion(name, tensors)}")
    return tensors[name]


def _name_at(names: list[str], index: int, role: str) -> str:
    if not hasattr(index, "__index__") or not 0 <= index < len(names):
        raise InputError(f"the model has no {role} number {index!r}; its {role}s are {names}")
    return names[index]


class LightPredictor:
    """Runs a model. Make one with `create_paddle_predictor`, for each thread that runs it."""

    def __init__(self, config: Config) -> None:
        self._model = load(config.source(), threads=config.threads())
        self._inputs = {spec.name: Tensor(spec.name, spec.shape, spec.dtype) for spec in self._model.input_specs}
        self._outputs = {name: Tensor(name) for name in self._model.output_names}

    def get_input_names(self) -> list[str]:
        """In feed column order."""
        return self._model.input_names

    def get_output_names(self) -> list[str]:
        """In fetch column order."""
        return self._model.output_names

    def get_input(self, index: int) -> Tensor:
        """The input of a feed column."""
        return self._inputs[_name_at(self._model.input_names, index, "input")]

    def get_output(self, index: int) -> Tensor:
        """The output of a fetch column."""
        return self._outputs[_name_at(self._model.output_names, index, "output")]

    def get_input_by_name(self, name: str) -> Tensor:
        """The input of that name."""
        return _by_name(self._inputs, name, "input")

    def get_output_by_name(self, name: str) -> Tensor:
        """The output of that name."""
        return _by_name(self._outputs, name, "output")

    def run(self) -> None:
        """Computes the outputs from what the inputs hold."""
        for name, value in self._model.run({name: each._to_feed() for name, each in self._inputs.items()}).items():
            self._outputs[name]._take_result(value)

    def get_version(self) -> str:
        """lite's version."""
        return __version__


class CxxPredictor(LightPredictor):
    """A predictor that can also save its model."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._config = copy.copy(config)

    def save_optimized_model(self, stem: FileName) -> None:
        """Writes STEM.nb, as `Opt.run` does."""
        write_optimized(self._config.source(), f"{os.fspath(stem)}.nb")


@overload
def create_paddle_predictor(config: CxxConfig) -> CxxPredictor: ...
@overload
def create_paddle_predictor(config: MobileConfig) -> LightPredictor: ...
def create_paddle_predictor(config: Config) -> LightPredictor:
    """Loads the model that a config names."""
    return CxxPredictor(config) if isinstance(config, CxxConfig) else LightPredictor(config)
