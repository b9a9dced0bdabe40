"""Write a model as a smaller .lite file, which computes in int8 or only stores its weights in fewer bits."""

import argparse

from ..formats.narrow_weights import STORED_TYPES
from ..quantization import quantize
from ..quantization.quantizer import DEFAULT_MAX_ERROR
from .options import add_model_argument, positive, refuse_to_overwrite
from .output import Output, printable, progress, table, written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-o", "--output", metavar="OUT.lite", required=True)
    parser.add_argument(
        "--calibration", metavar="SAMPLES.npz", help="an array for each input, with samples stacked on a new first axis"
    )
    parser.add_argument("--weights", choices=STORED_TYPES, help="how to store the weights of layers that stay in float")
    parser.add_argument(
        "--max-error",
        type=positive(float, or_zero=True),
        default=DEFAULT_MAX_ERROR,
        help=f"leave layers in float, the worst first, until no output has a larger error ({DEFAULT_MAX_ERROR})",
    )


def run(args: argparse.Namespace) -> Output:
    refuse_to_overwrite(args.output, filter(None, (args.model, args.calibration)))
    layers, outputs = quantize(args.model, args.output, args.calibration, args.weights, args.max_error, progress)
    rows = [
        (name, op, "int8" if is_int8 else "float", f"{error:.4f}", "" if alone is None else f"{alone:.4f}")
        for name, op, is_int8, error, alone in layers
    ]
    summary = [f"{sum(layer.is_int8 for layer in layers)} of {len(layers)} layers are int8"] * bool(outputs)
    summary += [printable(f"output {name}: error {error:.4f}") for name, error in outputs.items()]
    file = written(args.output)
    by_layer = table(("layer", "op", "type", ">error", ">alone, at the outputs"), rows) if rows else ""
    return Output(
        {"layers": layers, "outputs": outputs, **file.facts}, [by_layer, "\n".join(summary), *file.paragraphs]
    )
