"""A script as Paddle-Lite's users write them. It writes what it sees to seen.json.

Usage: script.py MODULE DIGITS_FOLDER, in a folder that it may write to. recorded.json is what it saw with the module
paddlelite.lite of Paddle-Lite 2.14rc0 on x86, so the syntax stays within Python 3.7.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

api = importlib.import_module(sys.argv[1])
folder = Path(sys.argv[2])
sample = np.load(folder / "sample.npy")
graph, weights = str(folder / "model.pdmodel"), str(folder / "model.pdiparams")
seen = {}


def describe(tensor):
    return [tensor.shape(), tensor.lod(), str(tensor.precision()), str(tensor.target())]


def scores(config):
    predictor = api.create_paddle_predictor(config)
    predictor.get_input(0).from_numpy(sample)
    predictor.run()
    return predictor.get_output(0).numpy().tolist()


def cxx_config():
    config = api.CxxConfig()
    config.set_valid_places([api.Place(api.TargetType.X86, api.PrecisionType.FP32), api.Place(api.TargetType.Host)])
    return config


def converted(stem):
    opt = api.Opt()
    opt.set_model_dir(str(folder))
    opt.set_valid_places("x86")
    opt.set_model_type("naive_buffer")
    opt.set_optimize_out(stem)
    opt.run()
    return from_file(stem + ".nb")


def from_file(path):
    config = api.MobileConfig()
    config.set_model_from_file(path)
    return config


for name in ("TargetType", "PrecisionType", "DataLayoutType", "PowerMode"):
    seen[name] = " ".join(f"{key}={int(value)}" for key, value in getattr(api, name).__members__.items())
seen["valid places"] = [api.Place(target).is_valid() for target in (api.TargetType.ARM, api.TargetType.Unk)]

config = cxx_config()
seen["defaults"] = [config.threads(), str(config.power_mode()), config.model_dir(), config.is_model_from_memory()]
config.set_model_file(graph)
config.set_param_file(weights)
config.set_threads(2)
config.set_power_mode(api.PowerMode.LITE_POWER_HIGH)
predictor = api.create_paddle_predictor(config)
seen["names"] = [predictor.get_input_names(), predictor.get_output_names()]
image, result = predictor.get_input_by_name("image"), predictor.get_output_by_name(predictor.get_output_names()[0])
seen["declared input"] = describe(image)

image.resize([2, 1, 8, 8])
image.set_float_data([*sample.ravel().tolist(), *[0.5] * 64])
image.set_lod([[0, 1, 2]])
predictor.run()
seen["batch"] = [describe(predictor.get_input(0)), result.shape(), str(result.precision())]
seen["scores of a batch"] = result.float_data()

image.set_lod([])
pixels = sample.copy()
image.from_numpy(pixels)
pixels[...] = 0
image.numpy()[0, 0, :4] = 0
predictor.run()
seen["scores after writing through numpy()"] = result.float_data()

for kind in ("int8", "uint8", "int32"):
    image.resize([2, 2])
    getattr(image, f"set_{kind}_data")([1, 2, 3, 4])
    image.resize([4])
    seen[kind] = [describe(image), getattr(image, f"{kind}_data")(), image.numpy().tolist()]

predictor.save_optimized_model("saved")
seen["scores of a saved model"] = scores(from_file("saved.nb"))
seen["scores after opt"] = scores(converted("plain"))
config = api.MobileConfig()
config.set_model_from_buffer(Path("plain.nb").read_bytes())
seen["scores from a buffer"] = scores(config)
api.Opt().run_optimize("", graph, weights, "naive_buffer", "x86", "at_once")
seen["scores after run_optimize"] = scores(from_file("at_once.nb"))
config = cxx_config()
config.set_model_dir(str(folder))
seen["scores from a folder"] = scores(config)

lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in seen.items()]
Path("seen.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
