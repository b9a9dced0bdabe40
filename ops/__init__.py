"""The op library. Each module or folder here is a family: its ops' lifecycles, references and bindings to C."""

from collections.abc import Iterator

# lite imports families in turn until it has a model's ops, so the usual ones come first.
_USUAL = ("conv", "elementwise", "pool", "linear", "movement", "softmax", "norm", "creation", "resize", "embedding")
_QUANTIZED = ("integer", "quantization")


def families() -> Iterator[str]:
    yield from (*_USUAL, *_QUANTIZED)
    import pkgutil

    placed = (*_USUAL, *_QUANTIZED, "control", "rewrites")
    yield from (module.name for module in pkgutil.iter_modules(__path__) if module.name not in placed)
    yield "control"  # last, because it brings a part of the engine with it
