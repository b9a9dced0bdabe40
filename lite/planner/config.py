"""Reads the targets from configs/ and the user's overlay."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..core import ConfigError
from ..core.errors import suggestion
from ..core.registry import REFERENCE, all_op_classes, find_op_class, import_family, kernels_of
from ..formats.text import Table, read_toml
from ..runtime import native
from ..toolchain.instruction_sets import INSTRUCTION_SETS
from .targets import Rule, Target

CONFIG_VERSION = 1
_SETTINGS = ("tuning", "kernels", "nodes")
_MAX_DOTS = 32
_MAX_TARGETS = 256


def _read_rule(entry: Any, parent: Table, op_type: str) -> Rule:
    table = parent.wrap({"kernel": entry} if isinstance(entry, str) else entry, op_type)
    bounds = []
    for key in table.keys_in_order():
        side, _, measure = key.partition("_")
        if side in ("min", "max"):
            bounds.append((side, measure, table.number(key)))
        elif key != "kernel":
            measures = getattr(find_op_class(op_type), "measure_names", ())
            keys = ["kernel", *(f"{end}_{each}" for end in ("min", "max") for each in measures)]
            raise table.error(f"unknown key {key!r}{suggestion(key, keys)}")
    return Rule(table.text("kernel"), tuple(bounds))


def _read_nodes(table: Table, prefix: str = "") -> dict[str, str]:
    """Paddle's names have dots, at which TOML splits a key that is not in quotes."""
    nodes: dict[str, str] = {}
    for key, value in table.values.items():
        if isinstance(value, dict) and value and prefix.count(".") < _MAX_DOTS:
            nodes |= _read_nodes(table.table(key), f"{prefix}{key}.")
        else:
            nodes[prefix + key] = table.text(key)
    return nodes


def _read_settings(table: Table) -> dict[str, Any]:
    tuning, kernels, nodes = (table.table(key) for key in _SETTINGS)
    return {
        "tuning": {key: tuning.integer(key, low=1, high=2**48) for key in tuning.keys_in_order()},
        "kernels": {
            op_type: [_read_rule(entry, kernels, op_type) for entry in kernels.one_or_many(op_type)]
            for op_type in kernels.keys_in_order()
        },
        "nodes": _read_nodes(nodes),
    }


class _File(NamedTuple):
    """One config file: its settings for all targets, and what it says about each."""

    default: str
    settings: dict[str, Any]
    targets: dict[str, dict[str, Any]]


def _read_file(path: str | os.PathLike[str]) -> _File:
    root = read_toml(path, ConfigError)
    root.allow("version", "default", "targets", *_SETTINGS)
    root.require_version(CONFIG_VERSION)
    targets, declared = {}, root.table("targets")
    if len(declared.values) > _MAX_TARGETS:
        raise declared.error(f"there are {len(declared.values)}, but a file may have {_MAX_TARGETS}")
    for name in declared.keys_in_order():
        table = declared.table(name)
        table.allow("instruction_set", "features", "extends", "fallback", *_SETTINGS)
        targets[name] = _read_settings(table) | {
            "features": table.texts("features"),
            "extends": table.text("extends", ""),
            "fallback": table.text("fallback", ""),
            "instruction_set": table.text("instruction_set", "", choices=[*INSTRUCTION_SETS, "none"]),
        }
    return _File(root.text("default", ""), _read_settings(root), targets)


@functools.cache
def _built_in() -> _File:
    from importlib import import_module

    return _read_file(os.path.join(os.path.dirname(import_module("lite.configs").__file__ or ""), "targets.toml"))


def check_names(settings: Mapping[str, Any], where: str) -> None:
    """Refuses settings that name an unknown tuning key, op, kernel or measure."""
    known_tuning = _built_in().settings["tuning"]
    for key in settings["tuning"]:
        if key not in known_tuning:
            raise ConfigError(f"{where}: unknown tuning key {key!r}{suggestion(key, known_tuning)}")
    for op_type, rules in settings["kernels"].items():
        op_class = find_op_class(op_type)
        if op_class is None:
            raise ConfigError(f"{where}: kernels: unknown op {op_type!r}{suggestion(op_type, all_op_classes())}")
        import_family("half")
        names = [*kernels_of(op_class), REFERENCE]
        for rule in rules:
            if rule.kernel not in names:
                raise ConfigError(f"{where}: {op_type} has no kernel {rule.kernel!r}{suggestion(rule.kernel, names)}")
            for _, measure, _ in rule.bounds:
                if measure not in op_class.measure_names:
                    hint = suggestion(measure, op_class.measure_names)
                    raise ConfigError(f"{where}: {op_type} has no measure {measure!r}{hint}")


class Config:
    """The built-in targets, overlaid by a user's file."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._files = [_built_in()]
        self._where = ""
        if path is not None:
            overlay = _read_file(path)
            for settings in (overlay.settings, *overlay.targets.values()):
                check_names(settings, str(path))
            self._files.append(overlay)
            self._where = f"{path}: "
        self.names = list(dict.fromkeys(name for file in self._files for name in file.targets))
        if path is not None:
            for name in self.names:
                self.target(name)
                self._follow(name, "fallback")

    def _setting(self, name: str, key: str) -> str:
        said = (file.targets[name][key] for file in reversed(self._files) if name in file.targets)
        return next(filter(None, said), "")

    def _follow(self, name: str, key: str) -> list[str]:
        """`name`, the target that its `key` names, and so on."""
        line: list[str] = []
        while name or not line:
            if name not in self.names:
                raise ConfigError(f"{self._where}unknown target {name!r}{suggestion(name, self.names)}")
            if name in line:
                raise ConfigError(f"{self._where}the {key} of target {name!r} leads back to itself")
            line.append(name)
            name = self._setting(name, key)
        return line

    def target(self, name: str) -> Target:
        """A target by name, whether or not this machine can run it."""
        line = self._follow(name, "extends")
        set_name = next(filter(None, (self._setting(each, "instruction_set") for each in line)), "")
        if not set_name:
            hint = suggestion(name, _built_in().targets, lists=False)
            raise ConfigError(f"{self._where}target {name!r} needs `extends` or `instruction_set`{hint}")
        instruction_set = INSTRUCTION_SETS.get(set_name)
        features = set(instruction_set.features if instruction_set else ())
        merged: dict[str, Any] = {key: {} for key in _SETTINGS}
        for file in self._files:
            for layer in (file.settings, *(file.targets[each] for each in reversed(line) if each in file.targets)):
                features.update(layer.get("features", ()))
                for key in _SETTINGS:
                    merged[key].update(layer[key])
        return Target(name, instruction_set, frozenset(features), **merged)

    def choose(self, name: str | None, precision: str = "fp32") -> Target:
        """The named target, or else the first along the default's fallbacks that this machine can run."""
        default = next(filter(None, (file.default for file in reversed(self._files))))
        faults = []
        for each in self._follow(default, "fallback") if name is None else [name]:
            target = self.target(each)
            fault = target.fault()
            if fault is None:
                target = target.with_extensions(filter(native.cpu_has, target.extensions())).at_precision(precision)
                if fault := target.fault():
                    raise ConfigError(f"cannot compute in {precision}: {fault}")
                return target
            faults.append(f"cannot run target {each!r}: {fault}")
        runnable = [each for each in self.names if self.target(each).fault() is None]
        raise ConfigError(f"{'; '.join(faults)}. This machine runs: {', '.join(runnable)}")
