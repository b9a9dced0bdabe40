"""A model's inputs, from files and options."""

import argparse
import functools
import os
from collections.abc import Callable

import numpy as np

from ..core import Array, InputError, LoDTensor, ModelError, SelectedRows, Value
from ..core.values import data_of
from ..formats.arrays import read_arrays
from ..formats.paths import DiskFile
from ..runtime.model import Model
from ..runtime.samples import sample_inputs
from .options import add_shape_option, for_inputs, named_file, named_integers, once_each
from .pictures import PICTURE_OPTIONS, add_picture_options, picture_input


def add_input_options(parser: argparse.ArgumentParser, may_be_made_up: bool) -> None:
    parser.add_argument(
        "--input",
        "-i",
        type=named_file,
        action="extend",
        nargs="+",
        default=[],
        metavar="[NAME=]FILE",
        help="an input: a picture, a .npy array, or a .npz with `data`, `lod0`, ... or with `rows`, `height`, `value`",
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
    add_picture_options(parser)


def _from_archive(path: str, arrays: dict[str, Array]) -> Value:
    if arrays.keys() == {"rows", "height", "value"} and arrays["height"].size == 1:
        return SelectedRows(arrays["rows"], arrays["height"].item(), arrays["value"])
    levels = [f"lod{level}" for level in range(len(arrays) - 1)]
    if arrays.keys() == {"data", *levels}:
        return LoDTensor(arrays["data"], [arrays[level].tolist() for level in levels])
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    raise InputError(f"{path} holds {sorted(arrays)}; expected data with lod0, lod1, ... or rows, height and value")


def read_value(path: str, read_other: Callable[[str], Array] | None = None) -> Value:
    """`read_other` is given the path of a file that is neither a .npy nor a .npz."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            head = file.read(len(np.lib.format.MAGIC_PREFIX))
            if head.startswith(b"PK"):
                return _from_archive(path, read_arrays(DiskFile(file.name)))
            file.seek(0)
            if read_other and head != np.lib.format.MAGIC_PREFIX:
                return read_other(file.name)
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
            return array
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ModelError as error:
        raise InputError(str(error)) from error
    except (ValueError, EOFError, MemoryError, SyntaxError, TypeError, OverflowError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers: {error}") from error


def _read_files(files: dict[str, str], model: Model, args: argparse.Namespace) -> dict[str, Value]:
    specs, pictures = {spec.name: spec for spec in model.input_specs}, []

    def as_picture(name: str, path: str) -> Array:
        pictures.append(path)
        return picture_input(path, specs[name], args)

    values = {name: read_value(path, functools.partial(as_picture, name)) for name, path in files.items()}
    for option in PICTURE_OPTIONS:
        if getattr(args, option) and not pictures:
            raise InputError(f"--{option} is for pictures, but no --input names one")
    return values


def gather_inputs(model: Model, args: argparse.Namespace) -> dict[str, Value]:
    """The inputs that the options give. Where the command has --shape, the rest are made up."""
    files, shapes, lods = (
        for_inputs(getattr(args, option, []), model.input_names, f"--{option}") for option in ("input", "shape", "lod")
    )
    values, given_shapes = _read_files(once_each(files, "--input"), model, args), once_each(shapes, "--shape")
    missing = [spec for spec in model.input_specs if spec.name not in values]
    for spec in missing:
        if "shape" not in args:
            raise InputError(f"no value was fed for {spec.name!r}; give it with --input {spec.name}=FILE")
        if spec.shape is None and spec.name not in given_shapes:
            raise InputError(f"the model declares no shape for input {spec.name!r}; give one with --shape")
    if unused := given_shapes.keys() & values.keys():
        raise InputError(f"input {min(unused)!r} has a file, so --shape does not apply; --size resizes a picture")
    values |= sample_inputs(missing, given_shapes)
    for name in dict(lods):
        values[name] = LoDTensor(data_of(values[name]), [level for owner, level in lods if owner == name])
    return values


def input_advice(args: argparse.Namespace) -> str:
    """The end of a message about shapes, if the user did not choose the inputs' own."""
    if not args.size and any(not path.endswith((".npy", ".npz")) for _, path in args.input):
        return ". Resize the picture with --size; many models need multiples of 32"
    if not args.input and not getattr(args, "shape", True):
        return ". The inputs were made up; give their shapes with --shape, or files with --input"
    return ""
