import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lite

EXAMPLES = Path(__file__).parents[2] / "examples"
DIGITS, TEXT = EXAMPLES / "digits", EXAMPLES / "text_matching"
SAMPLE = f"image={DIGITS / 'sample.npy'}"


def test_run_summarises_and_saves(command):
    printed = command("run", DIGITS, "--input", SAMPLE, "-o", "out.npz")
    ((name, expected),) = lite.load(DIGITS).run({"image": np.load(DIGITS / "sample.npy")}).items()
    assert f"{name}: float32 [1, 10]" in printed
    assert f"at [0, {expected.argmax()}]" in printed
    np.testing.assert_array_equal(np.load("out.npz")[name], expected)


def test_run_takes_a_lod_from_a_file_or_an_option(command):
    np.save("query.npy", np.load(TEXT / "query.npz")["data"])
    title = f"title={TEXT / 'title.npz'}"
    from_option = command("run", TEXT, "-i", "query=query.npy", "--lod", "query=0,4,6", "-i", title)
    assert from_option == command("run", TEXT, "--input", f"query={TEXT / 'query.npz'}", title)
    assert "must have a LoD" in command("run", TEXT, "-i", "query=query.npy", title, status=1)


def test_run_saves_lods_and_selected_rows(command):
    inputs = [{"name": "file"}, {"name": "s", "kind": "selected_rows"}]
    Path("model.json").write_text(json.dumps({"inputs": inputs, "outputs": ["file", "s"], "ops": []}))
    np.savez("s.npz", rows=[3], height=5, value=[[1.5]])
    np.save("x.npy", np.ones(2))
    assert "lod [0 2]" in command("run", ".", "-i", "file=x.npy", "--lod", "file=0,2", "-i", "s=s.npz", "-o", "o.npz")
    saved = {name: array.tolist() for name, array in np.load("o.npz").items()}
    assert saved == {"file": [1, 1], "file.lod0": [0, 2], "s.rows": [3], "s.height": 5, "s.value": [[1.5]]}


def test_plan_shows_kernels_and_reasons(command):
    assert "not winograd4: pixels is 16, under" in command("plan", DIGITS)
    assert "winograd4  listed for conv2d" in command("plan", DIGITS, "--shape", "image=64,1,8,8")
    assert "calls into C: 0" in command("plan", DIGITS, "--target", "reference")


def test_profile_prints_rates_and_writes_a_trace(command):
    printed = command("profile", DIGITS, "--runs", "2", "--trace", "trace.json")
    assert all(part in printed for part in ("GMA/s", "of peak", "moved", "100.0%"))
    assert json.loads(Path("trace.json").read_text())["traceEvents"][0]["args"]["type"] == "conv2d"


def test_opt_writes_a_model_that_runs_alike(command):
    command("opt", DIGITS, "-o", "digits.lite")
    assert command("run", "digits.lite", "-i", SAMPLE) == command("run", DIGITS, "-i", SAMPLE)


def test_opt_takes_paddle_lite_opts_flags(command):
    files = f"--model_file={DIGITS / 'model.pdmodel'}", f"--param_file={DIGITS / 'model.pdiparams'}"
    for model in (files, [f"--model_dir={DIGITS}"]):  # the second replaces the first
        command("opt", *model, "--valid_targets=opencl,arm", "--optimize_out_type=naive_buffer", "--optimize_out=d")
        assert command("run", "d.nb", "-i", SAMPLE) == command("run", DIGITS, "-i", SAMPLE)
    assert json.loads(command("opt", *files, "--print_model_ops=true", "--json"))["ops"]["conv2d"] == 3


def test_opt_stores_weights_in_fewer_bits(command):
    flags = {
        "int8": ["--quant_model=true", "--quant_type=QUANT_INT8"],
        "int16": ["--quant_model"],
        "fp16": ["--enable_fp16=true", "--quant_model=false"],
    }
    for weights, given in flags.items():
        command("opt", f"--model_dir={DIGITS}", "--optimize_out=small", *given)
        lite.quantize(DIGITS, "expected.lite", weights=weights)
        assert Path("small.nb").read_bytes() == Path("expected.lite").read_bytes()


def test_options_may_stand_between_arguments(command):
    assert command("run", DIGITS, "--threads", 1, SAMPLE) == command("run", DIGITS, "-i", SAMPLE)
    assert "agree" in command("compare", DIGITS, "--shape", "2x1x8x8", DIGITS)


def test_a_shape_that_the_user_did_not_choose_comes_with_advice(command):
    op = {"type": "reshape2", "inputs": {"X": "x"}, "outputs": {"Out": "y"}, "attrs": {"shape": [7]}}
    Path("m.json").write_text(json.dumps({"inputs": [{"name": "x", "shape": [-1] * 4}], "outputs": ["y"], "ops": [op]}))
    assert "with --size" in command("run", "m.json", DIGITS / "sample.png", status=1)
    assert "with --shape" in command("plan", "m.json", status=1)
    assert "--" not in command("plan", "m.json", "--shape", "1,1,1,1", status=1)


def test_targets_says_what_runs_here(command):
    facts = json.loads(command("targets", "--json"))
    assert facts["default"] == lite.load(DIGITS).target
    for target in facts["targets"]:
        command("plan", DIGITS, "--target", target["name"], status=0 if target["runs_here"] else 1)
        for precision in ("fp32", "bf16", "fp16"):
            status = int(precision not in target["precisions"])
            command("plan", DIGITS, "--target", target["name"], "--precision", precision, status=status)
    assert "yes, by default" in command("targets")


def test_bench_reports_latency_start_up_and_memory(command):
    Path("json.py").write_text("raise SystemExit('the new process imported from the current folder')")
    facts = json.loads(command("bench", DIGITS, "--runs", "7", "--shape", "image=2048,1,8,8", "--threads", 1, "--json"))
    latency, cold = facts["latency_seconds"], facts["cold_start"]
    assert (facts["runs"], facts["shapes"]) == (7, {"image": [2048, 1, 8, 8]})
    assert 0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["p99"] <= latency["max"]
    assert min(cold.values()) > 0 and cold["peak_bytes"] > cold["added_bytes"] > 2048 * 64 * 4
    assert "cold start, ms" in command("bench", DIGITS, "-i", SAMPLE, "--seconds", "0.001")
    assert "above 0" in command("bench", DIGITS, "--seconds", "nan", status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere"], "nowhere"),
        (["run", DIGITS], "no value was fed for 'image'"),
        (["run", DIGITS, "-i", "img=x.npy"], "did you mean 'image'"),
        (["run", DIGITS, "-i", "image=missing.npy"], "missing.npy: No such file"),
        (["run", DIGITS, "-i", f"image={DIGITS / 'demo.py'}"], "is in no format that lite reads"),
        (["run", DIGITS, "-i", "image=pickled.npy"], "allow_pickle"),
        (["run", DIGITS, "-i", SAMPLE, "-i", SAMPLE], "twice"),
        (["run", DIGITS, "-i", "image=pickled.npy", "-o", "pickled.npy"], "would destroy"),
        (["run", DIGITS, "-i", SAMPLE, "-o", "no/folder.npz"], "cannot write no/folder.npz"),
        (["run", TEXT, "-i", "pickled.npy"], "say which of the inputs ['query', 'title']"),
        (["bench", DIGITS, "--precision", "fp7"], "unknown precision 'fp7'"),
        (["compare", DIGITS, "--precision", "fp7"], "unknown precision 'fp7'"),
        (["run", DIGITS, SAMPLE, "-o", "pickled.npy"], "left as it is"),
        (["run", DIGITS, DIGITS / "sample.png", "--size", "9x20", "-i", SAMPLE], "twice"),
        (["plan", DIGITS, "-i", SAMPLE, "--shape", "2x1x8x8"], "--shape does not apply"),
        (["opt", DIGITS], "name the output once"),
        (["opt", "-o", "x.lite"], "no model is named"),
        (["opt", DIGITS, "-o", "x.lite", "--valid_targets=xpu"], "runs only on CPUs"),
        (["plan", DIGITS, "--target", "gpu"], "unknown target 'gpu'"),
    ],
)
def test_errors_are_one_line(command, arguments, message):
    np.save("pickled.npy", np.array([{}]))
    (line,) = command(*arguments, status=1).splitlines()
    assert line.startswith("lite: error: ")
    assert message in line


def test_the_module_runs_as_a_program(tmp_path):
    command = [sys.executable, "-m", "lite", "run", "nowhere"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr


def test_commands_print_json(command):
    (scores,) = json.loads(command("run", DIGITS, "-i", SAMPLE, "--json"))["outputs"].values()
    assert (scores["max_at"], np.argmax(scores["values"])) == ([0, 6], 6)
    assert json.loads(command("plan", DIGITS, "--json"))["ops"][0]["type"] == "conv2d"
    assert json.loads(command("profile", DIGITS, "--runs", "1", "--json"))["steps"][0]["multiply_adds"] > 0
    (file,) = json.loads(command("opt", DIGITS, "-o", "digits.lite", "--json"))["files"]
    assert file == {"path": "digits.lite", "bytes": Path("digits.lite").stat().st_size}


def test_json_spells_out_what_it_has_no_number_for(command):
    Path("model.json").write_text(json.dumps({"inputs": [{"name": "x"}], "outputs": ["x"], "ops": []}))
    np.save("x.npy", np.float32([np.nan, -np.inf, 1]))
    assert json.loads(command("run", ".", "-i", "x=x.npy", "--json"))["outputs"]["x"]["values"] == ["nan", "-inf", 1]
