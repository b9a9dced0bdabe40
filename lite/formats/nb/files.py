"""The layouts of .nb files."""

import io

from ...core import ModelError, Tensor
from ..binary import Reader
from ..paths import ModelFile
from . import naive
from .stored import Block

_OPT_VERSION_BYTES = 16
Content = tuple[list[Block], list[Tensor]]


def read_one_file(file: ModelFile) -> Content:
    """The meta version, the version of opt, the graph after its length, and then the parameters."""
    with file.open() as stream:
        reader = Reader(stream, str(file))
        meta_version = reader.integer("H")
        if meta_version > 2:
            raise reader.error(f"its meta version is {meta_version}, but lite reads versions 0, 1 and 2")
        reader.take(_OPT_VERSION_BYTES)
        reader.subject = "its graph"
        graph = reader.take(reader.integer("Q"))
        reader.subject = "its parameters"
        if meta_version == 0:
            return naive.read_blocks(Reader(io.BytesIO(graph), str(file))), naive.read_parameters(reader)
        from . import flat

        read_weights = flat.read_combined_parameters if meta_version == 1 else flat.read_parameter_stream
        return flat.read_blocks(graph, str(file)), read_weights(reader)


def _reader(file: ModelFile) -> Reader:
    return Reader(io.BytesIO(file.read_bytes()), str(file))


def read_two_files(file: ModelFile) -> Content:
    """__model__.nb, with its parameters in param.nb or in a file each."""
    blocks = naive.read_blocks(_reader(file))
    if combined := file.first_beside("param.nb"):
        return blocks, naive.read_parameters(_reader(combined))
    weights = []
    for name, variable in blocks[0].variables.items() if blocks else ():
        if variable.is_persistable and variable.is_tensor and name not in ("feed", "fetch"):
            own = file.first_beside(f"{name}.nb")
            if own is None:
                raise ModelError(f"{file} needs its weights beside it, but neither param.nb nor {name}.nb is there")
            weights.append(naive.read_parameter(_reader(own)))
    return blocks, weights
