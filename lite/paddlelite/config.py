"""The settings that a predictor is made from."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..core import ConfigError, ModelError
from ..formats import Source
from .places import CPU_TARGETS, Place, PowerMode

FileName = str | os.PathLike[str]


def _content(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error


class ModelFiles:
    """Names a model as Paddle-Lite does: by its folder, or by its two files, which take precedence."""

    def __init__(self) -> None:
        self._model_dir = self._model_file = self._param_file = ""

    def set_model_dir(self, folder: FileName) -> None:
        """Names the model's folder."""
        self._model_dir = os.fspath(folder)

    def set_model_file(self, path: FileName) -> None:
        """Names the file of the graph."""
        self._model_file = os.fspath(path)

    def set_param_file(self, path: FileName) -> None:
        """Names the file of the weights, which may have any name and lie anywhere."""
        self._param_file = os.fspath(path)

    def source(self) -> Source:
        """The model, as `lite.load` takes it."""
        if self._model_file and self._param_file:
            return _content(self._model_file), _content(self._param_file)
        if self._param_file:
            raise ConfigError("a param file is named, but no model file")
        if not self._model_dir and not self._model_file:
            raise ConfigError("no model is named; give its folder, or its model file and its param file")
        return self._model_dir or self._model_file


class Config(ModelFiles):
    """What CxxConfig and MobileConfig share."""

    def __init__(self) -> None:
        super().__init__()
        self._in_memory: Source | None = None
        self._threads = 1
        self._power_mode = PowerMode.LITE_POWER_NO_BIND

    def source(self) -> Source:
        """The model, as `lite.load` takes it."""
        return super().source() if self._in_memory is None else self._in_memory

    def model_dir(self) -> str:
        """What `set_model_dir` was given."""
        return self._model_dir

    def set_model_buffer(self, graph: bytes, graph_size: int, weights: bytes, weights_size: int) -> None:
        """Gives the contents of the model's two files."""
        self._in_memory = graph[:graph_size], weights[:weights_size]

    def is_model_from_memory(self) -> bool:
        """Whether the model was given as bytes."""
        return self._in_memory is not None

    def set_threads(self, threads: int) -> None:
        """Sets the most threads that a run uses. As in Paddle-Lite, the default is 1."""
        self._threads = threads

    def threads(self) -> int:
        """What `set_threads` was given."""
        return self._threads

    def set_power_mode(self, mode: PowerMode) -> None:
        """Has no effect on lite."""
        self._power_mode = mode

    def power_mode(self) -> PowerMode:
        """What `set_power_mode` was given."""
        return self._power_mode


class CxxConfig(Config):
    """For a model as Paddle saved it."""

    def model_file(self) -> str:
        """What `set_model_file` was given."""
        return self._model_file

    def param_file(self) -> str:
        """What `set_param_file` was given."""
        return self._param_file

    def set_valid_places(self, places: Iterable[Place]) -> None:
        """Checks that the places allow a CPU. lite then chooses the best kernels for the one that it is on."""
        targets = [place.target for place in places]
        if not set(targets).intersection(CPU_TARGETS):
            names = [target.name for target in targets]
            raise ConfigError(f"lite runs only on CPUs, but the valid places are {names}; add X86, ARM or Host")


class MobileConfig(Config):
    """For a model that `Opt` wrote, in Paddle-Lite or in lite."""

    def set_model_from_file(self, path: FileName) -> None:
        """Names the model's one file."""
        self._in_memory, self._model_dir, self._model_file = None, "", os.fspath(path)

    def set_model_from_buffer(self, content: bytes) -> None:
        """Gives the content of the model's one file."""
        self._in_memory = content
