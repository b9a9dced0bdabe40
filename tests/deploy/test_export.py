"""Exported programs and libraries, run on this machine and under qemu."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.cli import main
from lite.core import InputSpec, Program, Tensor
from lite.deploy.export import export
from lite.deploy.plans import input_ports, plan_variants
from lite.deploy.source import Weights
from lite.passes.prepare import prepare
from lite.planner.config import Config
from lite.toolchain.compilers import host_compiler

from support import assert_close, noise, op
from support.emulation import emulator
from support.targets import REAL_TARGETS

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
HOST_CC = " ".join(host_compiler().command)
FLOAT32, INT64 = np.dtype("float32"), np.dtype("int64")
HOSTILE_NAME = 'x"*/\\\n#error ??/ %s \x1b é'


def export_digits(folder, *options, target=REAL_TARGETS[0]):
    return main(["export", str(DIGITS), "--target", target, "-o", str(folder), *options])


def call(*command, status=0):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def program_of(ops, inputs, outputs, **weights):
    tensors = {name: Tensor.weight(name, value) for name, value in weights.items()}
    return prepare(Program(inputs, [(name, name) for name in outputs], ops, tensors), optimize=True)


def scores_of(images):
    model = lite.load(DIGITS, target="reference")
    return model.run({"image": images})[model.output_names[0]]


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """An export for this machine, built with its own compiler."""
    folder = tmp_path_factory.mktemp("digits")
    shapes = ["--shape", "image=1,1,8,8", "--shape", "image=3,1,8,8"]
    assert export_digits(folder, *shapes, "--name", "digits", "--cc", HOST_CC) == 0
    return folder


@pytest.fixture(scope="module")
def lookup(tmp_path_factory):
    """Several inputs, one of them unused, and outputs that are an input, a weight and each other."""
    inputs = [InputSpec("unused", FLOAT32, (2,)), InputSpec(HOSTILE_NAME, INT64, (-1, -1))]
    ops = [op("lookup_table_v2", {"W": "table", "Ids": HOSTILE_NAME}, "rows")]
    program = program_of(ops, inputs, ["rows", HOSTILE_NAME, "table", "rows"], table=noise(5, 3))
    folder = tmp_path_factory.mktemp("lookup") / 'a "strange" folder'
    export(program, Config().target("generic"), {HOSTILE_NAME: [(2, 3), (3, 2)]}, folder, "lookup", cc=HOST_CC)
    return folder


@pytest.mark.parametrize("target", ["arm64_neon", "armv7_neon", "x86_avx2"])
def test_a_program_gives_the_reference_for_each_shape(target, tmp_path, capsys):
    chosen = Config().target(target)
    start = emulator(chosen.instruction_set.machine) if chosen.fault() else []
    shapes = ["--shape", "image=1,1,8,8", "--shape", "image=400,1,8,8"]
    assert export_digits(tmp_path, *shapes, *([] if start else ["--cc", HOST_CC]), target=target) == 0
    for batch, threads in ((1, 1), (400, 3)):
        (images := noise(batch, 1, 8, 8)).tofile(tmp_path / "in.bin")
        call(*start, tmp_path / "run", "--threads", threads, tmp_path / "in.bin", tmp_path / "out.bin")
        assert_close(np.fromfile(tmp_path / "out.bin", np.float32).reshape(batch, 10), scores_of(images))
    weight_bytes = 1e3 * float(re.search(r"weights: (\S+) kB", capsys.readouterr().out)[1])
    assert not start or (tmp_path / "run").stat().st_size - weight_bytes < 300_000
    if target != "arm64_neon":
        old = emulator(chosen.instruction_set.machine, "cortex-a9" if target == "armv7_neon" else "Nehalem")
        assert "needs a CPU with" in call(*old, tmp_path / "run", tmp_path / "in.bin", tmp_path / "out.bin", status=1)


@pytest.mark.parametrize(
    ("target", "cpu", "options"),
    [("arm64_neon", "cortex-a76", ["--feature", "asimddp"]), ("armv7_neon", None, []), ("x86_avx2", None, [])],
)
def test_an_int8_program_gives_the_references_bits(target, cpu, options, tmp_path):
    images = noise(5, 1, 8, 8)
    ops = [
        op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "c"}),
        op("conv2d", {"Input": "c", "Filter": "d"}, {"Output": "y"}, groups=20),
    ]
    program = program_of(
        ops, [InputSpec("x", FLOAT32, images.shape)], ["y"], w=noise(20, 1, 3, 3), d=noise(20, 1, 3, 3)
    )
    lite.quantize(program, tmp_path / "model.lite", [{"x": images}])
    start = emulator(Config().target(target).instruction_set.machine, cpu)
    assert main(["export", str(tmp_path / "model.lite"), "--target", target, "-o", str(tmp_path), *options]) == 0
    images.tofile(tmp_path / "in.bin")
    files = tmp_path / "run", tmp_path / "in.bin", tmp_path / "out.bin"
    call(*start, *files)
    expected = lite.load(tmp_path / "model.lite", target="reference").run({"x": images})["y"]
    assert files[-1].read_bytes() == expected.tobytes()
    if options:
        assert "asimddp" in call(*emulator("aarch64", "cortex-a53"), *files, status=1)


def test_an_fp16_program_is_close_to_the_reference(tmp_path):
    start = emulator("aarch64", "cortex-a76")
    assert export_digits(tmp_path, "--shape", "image=2,1,8,8", "--precision", "fp16", target="arm64_neon") == 0
    (images := noise(2, 1, 8, 8)).tofile(tmp_path / "in.bin")
    files = tmp_path / "run", tmp_path / "in.bin", tmp_path / "out.bin"
    call(*start, *files)
    assert 1e-7 < np.abs(np.fromfile(files[-1], np.float32).reshape(2, 10) - scores_of(images)).max() < 0.01
    assert "asimdhp" in call(*emulator("aarch64", "cortex-a53"), *files, status=1)


def test_the_program_times_itself_and_explains_mistakes(digits, tmp_path):
    run, given, out = digits / "run", tmp_path / "in.bin", tmp_path / "out.bin"
    noise(3, 1, 8, 8).tofile(given)
    printed = call(run, "--repeat", 5, given, out)
    assert "float32 [3,10], 120 bytes" in printed and "of 5 more, median" in printed
    assert "input image: float32 [1,1,8,8], 256 bytes" in call(run, "--help")
    assert "usage:" in call(run, given, status=2)
    assert "--threads needs a whole number" in call(run, given, out, "--threads", status=1)
    assert "--repeat needs a whole number" in call(run, "--repeat", "2x", given, out, status=1)
    assert "unknown option --fast" in call(run, "--fast", given, out, status=1)
    assert "do not fit that variant" in call(run, "--variant", 0, given, out, status=1)
    assert "cannot read" in call(run, tmp_path / "absent", out, status=1)
    assert "cannot write" in call(run, given, tmp_path, status=1)
    for count in (0, 63, 1000):
        noise(count).tofile(given)
        assert "do not fit any variant" in call(run, given, out, status=1)


def test_files_follow_feed_and_fetch_order(lookup, tmp_path):
    files = [tmp_path / f"{index}.bin" for index in range(6)]
    ids = np.array([[4, 0, 1], [1, 2, 3]])
    noise(2).tofile(files[0])
    ids.tofile(files[1])
    assert "choose one with --variant" in call(lookup / "run", *files, status=1)
    printed = call(lookup / "run", "--variant", 1, *files)
    assert "rows: float32 [3,2,3]" in printed and 'x"*/\\?#error ??/ %s ?' in printed
    for file, expected in zip(files[2:], (noise(5, 3)[ids], ids, noise(5, 3), noise(5, 3)[ids])):
        assert file.read_bytes() == expected.tobytes()
    (ids + 1).tofile(files[1])
    assert "lookup_table_v2" in call(lookup / "run", "--variant", 0, *files, status=1)


def test_two_libraries_serve_one_program_and_calls_allocate_nothing(digits, lookup, tmp_path):
    wrapped = "-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=pthread_create"
    libraries = (digits / "libdigits.a", lookup / "liblookup.a", "-pthread", "-lm", wrapped)
    source = Path(__file__).with_name("caller.c")
    host_compiler().run("-Wall", f"-I{digits}", f"-I{lookup}", source, *libraries, "-o", tmp_path / "caller")
    *scores, row = map(float, call(tmp_path / "caller").split())
    assert_close(np.float32(scores), scores_of(np.ones((1, 1, 8, 8), np.float32))[0])
    assert np.float32(row) == noise(5, 3)[4, 0]


def test_a_library_holds_only_the_kernels_that_it_needs(digits, lookup):
    assert b"lite_conv_" in (digits / "libdigits.a").read_bytes()
    assert b"lite_hash_" not in (digits / "libdigits.a").read_bytes()
    assert b"gemm" not in (lookup / "liblookup.a").read_bytes()


def test_shapes_share_their_weights():
    def stored_bytes(*widths):
        ops = [op("conv2d", {"Input": "x", "Filter": "w"}, {"Output": "y"})]
        program = program_of(ops, [InputSpec("x", FLOAT32)], ["y"], w=noise(48, 32, 3, 3))
        ports = input_ports(program.inputs, {"x": [(1, 32, 4, width) for width in widths]})
        weights = Weights()
        for variant in plan_variants(program, Config().target("arm64_neon"), 4, ports):
            for constant in variant.constants().values():
                weights.offset_of(constant)
        return len(weights.block)

    # On its own, the narrow input would take the direct kernel, and the wide one Winograd's with its larger weights.
    assert stored_bytes(4) == 48 * 32 * 9 * 4
    assert stored_bytes(300) == stored_bytes(4, 300, 20) == 48 * 32 * 36 * 4


def test_only_earlier_exports_are_replaced(digits, tmp_path, capsys):
    options = ["--shape", "image=1,1,8,8", "--cc", HOST_CC]
    for name in ("notes.txt", "model.h"):
        (tmp_path / name).write_text("mine")
    assert export_digits(tmp_path, *options) == 1
    assert "model.h exists and is not from an earlier export" in capsys.readouterr().err
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"notes.txt": "mine", "model.h": "mine"}
    for old, new in (("digits.h", "model.h"), ("libdigits.a", "libmodel.a"), ("run", "run")):
        (tmp_path / new).write_bytes((digits / old).read_bytes())
    assert export_digits(tmp_path, *options) == 0
    assert "variant 1" not in call(tmp_path / "run", "--help")
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give its sizes with --shape"),
        ("--shape imag=1,1,8,8", "did you mean 'image'"),
        ("--shape image=8,8", "must have rank 4"),
        ("--shape image=0,1,8,8", "must not be empty"),
        ("--shape image=1,2,8,8", "conv2d"),
        ("--shape image=1,1,8,8 --shape image=1,1,8,8", "given twice"),
        ("--shape image=1,1,8,8 --name ../up", "C identifier"),
        ("--shape image=1,1,8,8 --threads 0", "threads must be"),
        ("--shape image=1,1,8,8 --target reference", "has no C kernels"),
        ("--shape image=1,1,8,8 --cc no-such-compiler", "cannot run 'no-such-compiler'"),
        ("--shape image=300000,1,8,8 --target armv7_neon", "too much for a 32-bit machine"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(options, message, tmp_path, capsys):
    assert export_digits(tmp_path / "out", *options.split()) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_inputs_need_one_shape_or_equally_many():
    specs = [InputSpec(name, FLOAT32) for name in "abc"]
    ports = input_ports(specs, {"a": [(1,), (2,)], "b": [(5,)], "c": [(3,), (4,)]})
    assert [[port.shape for port in row] for row in ports] == [[(1,), (5,), (3,)], [(2,), (5,), (4,)]]
    with pytest.raises(lite.InputError, match="'a' has 2 shapes and another has 3"):
        input_ports(specs, {"a": [(1,), (2,)], "b": [(5,)], "c": [(3,), (4,), (5,)]})


@pytest.mark.parametrize(
    ("ops", "dtype", "message"),
    [
        ([op("where_index", {"Condition": "x"}, "y")], FLOAT32, "where_index.*depends on the data"),
        ([op("tanh", "x", "a"), op("tanh", "a", "y")], np.dtype("float64"), "tanh.* and 1 more"),
        ([op("reshape2", {"X": "w", "Shape": "x"}, "y")], np.dtype("int32"), "reshape2.*'x' decide a shape"),
    ],
)
def test_a_refusal_names_the_ops_that_need_python(ops, dtype, message, tmp_path):
    program = program_of(ops, [InputSpec("x", dtype, (2,))], ["y"], w=noise(6))
    with pytest.raises(lite.UnsupportedOpError, match=message):
        export(program, Config().target("arm64_neon"), {}, tmp_path)
