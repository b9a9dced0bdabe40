"""Write a model, rewritten and with its weights, as one .lite file that loads quickly on any target."""

import argparse
from collections import Counter

from ..core import LiteError
from ..core.program import with_bodies
from ..core.registry import require_op_types
from ..formats import Source, read_model
from ..paddlelite.opt import WEIGHT_TYPES, Opt, write_optimized
from .options import add_model_argument
from .output import Output, table, written


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise argparse.ArgumentTypeError(f"expected true or false, but got {text!r}")
    return text.lower() in ("true", "1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser, required=False)
    parser.add_argument("-o", "--output", metavar="OUT.lite")
    flags = parser.add_argument_group("paddle_lite_opt's flags")
    flags.add_argument("--model_dir", metavar="DIR", help="in place of MODEL")
    flags.add_argument("--model_file", default="", metavar="FILE", help="the graph, in place of MODEL")
    flags.add_argument("--param_file", default="", metavar="FILE", help="the weights, with --model_file")
    flags.add_argument("--optimize_out", metavar="STEM", help="write STEM.nb, in lite's format, in place of -o")
    flags.add_argument("--optimize_out_type", default="naive_buffer", metavar="naive_buffer")
    flags.add_argument("--valid_targets", default="arm", metavar="arm,x86", help="the file is the same for every CPU")
    flags.add_argument("--quant_type", default="QUANT_INT16", choices=WEIGHT_TYPES, help="by default QUANT_INT16")
    for flag, meaning in {
        "--quant_model": "store the weights as integers",
        "--enable_fp16": "store the weights as float16",
        "--print_model_ops": "only list the model's ops, and check that lite has them",
    }.items():
        flags.add_argument(flag, type=_truth, nargs="?", const=True, metavar="true|false", help=meaning)


def _settings(args: argparse.Namespace) -> Opt:
    if args.model and (args.model_dir or args.model_file):
        raise LiteError("name the model once: as MODEL, or with --model_dir or --model_file")
    opt = Opt()
    opt.set_model_dir(args.model or args.model_dir or "")
    opt.set_model_file(args.model_file)
    opt.set_param_file(args.param_file)
    opt.set_model_type(args.optimize_out_type)
    opt.set_valid_places(args.valid_targets)
    opt.set_quant_model(args.quant_model)
    opt.set_quant_type(args.quant_type)
    if args.enable_fp16:
        opt.enable_fp16()
    return opt


def _list_ops(source: Source) -> Output:
    counts = dict(sorted(Counter(desc.type for desc in with_bodies(read_model(source).ops)).items()))
    require_op_types(counts)
    rows = [(op_type, str(count)) for op_type, count in counts.items()]
    return Output({"ops": counts}, [table(("op", ">count"), rows), "lite has all of these ops"])


def run(args: argparse.Namespace) -> Output:
    opt = _settings(args)
    source = opt.source()
    if args.print_model_ops:
        return _list_ops(source)
    if bool(args.output) == bool(args.optimize_out):
        raise LiteError("name the output once: with -o OUT.lite, or with --optimize_out STEM")
    path = args.output or f"{args.optimize_out}.nb"
    write_optimized(source, path, opt.weight_type())
    result = written(path)
    note = "lite reads this file; Paddle-Lite does not" if path.endswith(".nb") else ""
    return Output(result.facts, [*result.paragraphs, note])
