"""Paddle-Lite's .nb files."""

from ...core import Program
from ..paths import ModelFile
from .files import read_one_file, read_two_files
from .translate import to_program


def read_nb(file: ModelFile) -> Program:
    return to_program(*read_one_file(file), str(file))


def read_two_file_nb(file: ModelFile) -> Program:
    return to_program(*read_two_files(file), str(file))
