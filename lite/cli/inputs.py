"""A model's inputs, from files and options."""

import argparse
import os

import numpy as np

from ..core import Array, InputError, LoDTensor, ModelError, SelectedRows, Value
from ..core.errors import suggestion
from ..core.values import data_of
from ..formats.op_list import read_arrays
from ..formats.paths import DiskFile
from ..runtime.model import Model
from ..runtime.samples import sample_inputs
from .options import add_shape_option, named, named_integers, once_each


def add_input_options(parser: argparse.ArgumentParser, may_be_made_up: bool) -> None:
    parser.add_argument(
        "--input",
        "-i",
        type=named,
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=FILE",
        help="an input: a .npy array, or a .npz with `data` and `lod0`, `lod1`, ... or with `rows`, `height`, `value`",
    )
    parser.add_argument(
        "--lod",
        type=named_integers,
        action="append",
        default=[],
        metavar="NAME=0,2,5",
        help="a level of an input's LoD, as offsets; repeat it for each level, outermost first",
    )
    if may_be_made_up:
        add_shape_option(parser, "the shape of an input that has no file; by default, what the model declares")


def _from_archive(path: str, arrays: dict[str, Array]) -> Value:
    if arrays.keys() == {"rows", "height", "value"} and arrays["height"].size == 1:
        return SelectedRows(arrays["rows"], arrays["height"].item(), arrays["value"])
    levels = [f"lod{level}" for level in range(len(arrays) - 1)]
    if arrays.keys() == {"data", *levels}:
        return LoDTensor(arrays["data"], [arrays[level].tolist() for level in levels])
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    raise InputError(f"{path} holds {sorted(arrays)}; expected data with lod0, lod1, ... or rows, height and value")


def read_value(path: str) -> Value:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            if file.read(2) == b"PK":
                return _from_archive(path, read_arrays(DiskFile(file.name)))
            file.seek(0)
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
            return array
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ModelError as error:
        raise InputError(str(error)) from error
    except (ValueError, EOFError, MemoryError, SyntaxError, TypeError, OverflowError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers: {error}") from error


def gather_inputs(model: Model, args: argparse.Namespace) -> dict[str, Value]:
    """The inputs that the options give. Where the command has --shape, the rest are made up."""
    files, shapes = once_each(args.input, "--input"), once_each(getattr(args, "shape", []), "--shape")
    for name in (*files, *shapes, *dict(args.lod)):
        if name not in model.input_names:
            raise InputError(f"the model has no input {name!r}{suggestion(name, model.input_names)}")
    values = {name: read_value(path) for name, path in files.items()}
    if hasattr(args, "shape"):
        values |= sample_inputs([spec for spec in model.input_specs if spec.name not in values], shapes)
    for name in values.keys() & dict(args.lod).keys():
        values[name] = LoDTensor(data_of(values[name]), [level for owner, level in args.lod if owner == name])
    return values
