"""Record a test case from real Paddle: a model, io.npz with its inputs and outputs, and case.json.

Run this under a Python that has paddlepaddle 1.8, 2.x or 3.x; it does not need lite. Paddle's graph rewrites and
oneDNN are off, so the outputs are those of the ops as they are defined.

  record_case.py model MODEL_FOLDER INPUTS.npz CASE_FOLDER [--lod 'words=[[0, 2, 5]]']
  record_case.py op DESCRIPTION.json CASE_FOLDER

INPUTS.npz holds an array for each input, by name. A description of one op looks like this:

  {"type": "roi_align", "attrs": {"pooled_height": 2, "spatial_scale": 0.5},
   "inputs": {"X": {"shape": [1, 3, 8, 8], "range": [-1, 1]},
              "ROIs": {"value": [[0, 0, 9, 5]], "lod": [[0, 1]]}},
   "outputs": {"Out": "float32"}}

An input has a "value", or a "shape" to fill with seeded noise from "range". It may have a "dtype" (float32 unless
given), a "lod", and "weight": true to be saved with the model. An output is its dtype, or null if Paddle wants it bound
but it is not to be recorded. A list fills a slot with several variables.
"""

# Paddle 1.8 needs Python 3.7, so this file keeps to what that version has.
from __future__ import annotations

import argparse
import importlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

GRAPH_PATTERNS = ("*.pdmodel", "__model__", "model")
WEIGHT_NAMES = ("__params__", "params")


class RecordingError(Exception):
    """A fault in what the tool was given."""


class Feed(NamedTuple):
    array: np.ndarray
    lod: list[list[int]]


def import_paddle() -> Any:
    try:
        import paddle

        importlib.import_module("paddle.fluid" if is_fluid(paddle) else "paddle.inference")
    except ImportError as error:
        raise RecordingError(f"{sys.executable} cannot import paddle: {error}") from error
    return paddle


def is_fluid(paddle: Any) -> bool:
    return paddle.__version__.startswith("1.")


def model_files(folder: Path) -> tuple[Path, Path | None]:
    """The graph, and the file of weights unless there are none or each has a file of its own."""
    graphs = [path for pattern in GRAPH_PATTERNS for path in folder.glob(pattern) if path.is_file()]
    graphs = graphs or [path for path in folder.glob("*.json") if b'"base_code"' in path.read_bytes()]
    if len(graphs) != 1:
        raise RecordingError(f"{folder} must hold one Paddle model, but holds {len(graphs)}")
    weights = (graphs[0].with_suffix(".pdiparams"), *(folder / name for name in WEIGHT_NAMES))
    return graphs[0], next((path for path in weights if path.is_file()), None)


def make_predictor(paddle: Any, folder: Path) -> Any:
    graph, weights = model_files(folder)
    if is_fluid(paddle):
        config_class, create = paddle.fluid.core.AnalysisConfig, paddle.fluid.core.create_paddle_predictor
    else:
        config_class, create = paddle.inference.Config, paddle.inference.create_predictor
    if weights is None and graph.name == "__model__":
        config = config_class(str(folder))
    else:
        config = config_class(str(graph), str(weights or ""))
    config.disable_gpu()
    config.disable_glog_info()
    config.switch_ir_optim(False)
    if hasattr(config, "disable_mkldnn"):  # before this method came, oneDNN was off by default
        config.disable_mkldnn()
    if hasattr(config, "switch_use_feed_fetch_ops"):
        config.switch_use_feed_fetch_ops(False)
    return create(config)


def run_model(paddle: Any, folder: Path, feeds: dict[str, Feed]) -> tuple[dict[str, Feed], dict[str, Feed]]:
    """The inputs and the outputs, each in the model's order."""
    predictor = make_predictor(paddle, folder)
    suffix = "tensor" if is_fluid(paddle) else "handle"
    names = predictor.get_input_names()
    if set(names) != set(feeds):
        raise RecordingError(f"the model takes {sorted(names)}, but the inputs are {sorted(feeds)}")
    for name in names:
        handle = getattr(predictor, f"get_input_{suffix}")(name)
        handle.copy_from_cpu(np.array(feeds[name].array, order="C"))
        if feeds[name].lod:
            handle.set_lod(feeds[name].lod)
    (predictor.zero_copy_run if is_fluid(paddle) else predictor.run)()
    handles = {name: getattr(predictor, f"get_output_{suffix}")(name) for name in predictor.get_output_names()}
    outputs = {name: Feed(handle.copy_to_cpu(), handle.lod()) for name, handle in handles.items()}
    return {name: feeds[name] for name in names}, outputs


def make_feed(spec: dict[str, Any], random: np.random.RandomState) -> Feed:
    if ("value" in spec) == ("shape" in spec) or spec.keys() - {"value", "shape", "range", "dtype", "lod", "weight"}:
        raise RecordingError(f"an input has a value or a shape, and at most a range, dtype, lod and weight: {spec}")
    values = spec["value"] if "value" in spec else random.uniform(*spec.get("range", (-1, 1)), spec["shape"])
    return Feed(np.array(values).astype(spec.get("dtype", "float32")), spec.get("lod", []))


def named(slot: str, given: Any, prefix: str) -> dict[str, Any]:
    """A slot's one entry, or each of its list, under the name of its variable."""
    name = prefix + slot.lower()
    return {f"{name}{index}": each for index, each in enumerate(given)} if isinstance(given, list) else {name: given}


def save_op(paddle: Any, description: dict[str, Any], folder: Path) -> dict[str, Feed]:
    """Saves a model of one op, and returns what to feed it."""
    if not is_fluid(paddle):
        paddle.enable_static()
    static = paddle.fluid if is_fluid(paddle) else paddle.static
    program, random, feeds = static.Program(), np.random.RandomState(description.get("seed", 0)), {}
    block, cpu = program.global_block(), (static if is_fluid(paddle) else paddle).CPUPlace()

    def declare(name: str, spec: dict[str, Any]) -> Any:
        array, lod = feed = make_feed(spec, random)
        is_weight = spec.get("weight", False)
        if is_weight:
            static.global_scope().var(name).get_tensor().set(array, cpu)
        else:
            feeds[name] = feed
        return block.create_var(
            name=name, shape=array.shape, dtype=array.dtype, lod_level=len(lod), persistable=is_weight
        )

    inputs = {
        slot: [declare(name, spec) for name, spec in named(slot, given, "").items()]
        for slot, given in description["inputs"].items()
    }
    written = {slot: named(slot, given, "out_") for slot, given in description["outputs"].items()}
    outputs = {
        slot: [block.create_var(name=name, dtype=dtype or "float32") for name, dtype in dtypes.items()]
        for slot, dtypes in written.items()
    }
    block.append_op(type=description["type"], inputs=inputs, outputs=outputs, attrs=description.get("attrs", {}))
    fetched = [block.var(name) for dtypes in written.values() for name, dtype in dtypes.items() if dtype]
    executor = static.Executor(cpu)
    if is_fluid(paddle):
        static.io.save_inference_model(str(folder), list(feeds), fetched, executor, program)
    else:
        fed = [block.var(name) for name in feeds]
        # Clipping would drop the attributes that Paddle counts as extra, and the description may be about those.
        static.save_inference_model(str(folder / "model"), fed, fetched, executor, program=program, clip_extra=False)
    return feeds


def read_feeds(path: Path, lod_options: list[str]) -> dict[str, Feed]:
    lods = {name: json.loads(lod) for name, _, lod in (option.partition("=") for option in lod_options)}
    with np.load(path) as arrays:
        feeds = {name: Feed(arrays[name], lods.pop(name, [])) for name in arrays.files}
    if lods:
        raise RecordingError(f"--lod names {sorted(lods)}, which {path} lacks")
    return feeds


def write_case(folder: Path, facts: dict[str, Any], inputs: dict[str, Feed], outputs: dict[str, Feed]) -> None:
    case, arrays = dict(facts), {}
    for key, prefix, feeds in (("inputs", "in", inputs), ("outputs", "out", outputs)):
        case[key] = [{"name": name, **({"lod": feed.lod} if feed.lod else {})} for name, feed in feeds.items()]
        arrays.update({f"{prefix}{index}": feed.array for index, feed in enumerate(feeds.values())})
    np.savez_compressed(folder / "io.npz", **arrays)
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def record(args: argparse.Namespace) -> None:
    if args.case.exists():
        raise RecordingError(f"{args.case} exists already")
    with tempfile.TemporaryDirectory() as scratch:  # so that a failure leaves no half of a case
        folder = Path(scratch, "case")
        if args.source == "op":
            description = json.loads(args.description.read_text())
            missing = {"type", "inputs", "outputs"} - description.keys()
            if missing:
                raise RecordingError(f"{args.description} lacks {', '.join(sorted(missing))}")
            os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112  only classic programs take an op by its name
            name, feeds = description["type"], save_op(import_paddle(), description, folder)
        else:
            model_files(args.model)
            name, feeds = args.model.resolve().name, read_feeds(args.inputs, args.lod)
            folder.mkdir()
            for path in args.model.iterdir():
                if path.is_file() and path.resolve() != args.inputs.resolve():
                    shutil.copyfile(path, folder / path.name)
        paddle = import_paddle()
        facts = {"op": name, "about": args.about, "oracle": f"paddlepaddle {paddle.__version__}"}
        write_case(folder, {**facts, "rtol": args.rtol, "atol": args.atol}, *run_model(paddle, folder, feeds))
        shutil.copytree(folder, args.case)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    sources = parser.add_subparsers(dest="source", required=True)
    model = sources.add_parser("model", help="record a saved model")
    model.add_argument("model", type=Path)
    model.add_argument("inputs", type=Path)
    model.add_argument("--lod", action="append", default=[], metavar="NAME=OFFSETS", help="an input's LoD, as JSON")
    one_op = sources.add_parser("op", help="record one op")
    one_op.add_argument("description", type=Path)
    for source in (model, one_op):
        source.add_argument("case", type=Path, help="the folder to make")
        source.add_argument("--about", default="", help="what the case shows")
        source.add_argument("--rtol", type=float, default=1e-4)
        source.add_argument("--atol", type=float, default=1e-5)
    try:
        record(parser.parse_args(argv))
    except (RecordingError, OSError, json.JSONDecodeError) as error:
        print(f"record_case: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
