"""How many threads a model uses."""

from ..core import ConfigError
from .native import lib

MAX_THREADS = 256


def choose_threads(asked: int | None, default_limit: int) -> int:
    if asked is None:
        return min(int(lib.lite_usable_cores()), default_limit, MAX_THREADS)
    if isinstance(asked, bool) or not hasattr(asked, "__index__") or not 1 <= asked <= MAX_THREADS:
        raise ConfigError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {asked!r}")
    return int(asked)
