"""Building the library for other machines, and its choice of target on other CPUs."""

import re
import subprocess
import sys

import pytest

from lite.cli import main
from lite.toolchain import compilers
from lite.toolchain.build import kernel_names, kernel_sources, sources_for
from lite.toolchain.instruction_sets import MACHINES

from support.emulation import emulator

ON_X86 = compilers.host_machine() == "x86_64"
OTHER_TARGET, OTHER_MACHINE, ITS_ELF_NUMBER = ("arm64_neon", "aarch64", 183) if ON_X86 else ("x86_avx2", "x86_64", 62)


@pytest.mark.parametrize("machine", [machine for machine in MACHINES if machine != compilers.host_machine()])
def test_the_other_machines_kernels_are_among_those_tested(machine):
    """Kernel tests quietly leave out a machine that cannot be emulated. This one skips or fails with the reason."""
    assert subprocess.run([*emulator(machine)[:1], "--version"], capture_output=True).returncode == 0


def test_build_kernels_compiles_for_another_machine(tmp_path):
    emulator(OTHER_MACHINE)
    assert main(["build-kernels", "--target", OTHER_TARGET, "-o", str(tmp_path / "new")]) == 0
    (library,) = (tmp_path / "new").iterdir()
    content = library.read_bytes()
    assert (library.name, content[:4], content[18]) == ("liblite.so", b"\x7fELF", ITS_ELF_NUMBER)
    assert not ON_X86 or len(content) < 700_000


def test_a_missing_or_wrong_compiler_is_explained(tmp_path, capsys, monkeypatch):
    command = ["build-kernels", "--target", OTHER_TARGET, "-o", str(tmp_path)]
    assert main([*command, "--cc", "cc"]) == 1
    assert f"but the target needs {OTHER_MACHINE}" in capsys.readouterr().err
    monkeypatch.setattr(compilers, "has_zig", lambda: False)
    assert main(command) == 1
    assert "[cross]" in capsys.readouterr().err


@pytest.mark.parametrize("kernel", kernel_names())
def test_a_kernels_sources_define_every_shared_function_that_they_call(kernel):
    headers = "".join(header.read_text() for header in kernel_sources()[0].parent.glob("*.h"))
    chosen = sources_for([kernel])
    used = "".join(source.read_text() for source in chosen)
    for name in re.findall(r"#define (\w+) PER_(?:SET|BUILD)", headers):
        definers = [s for s in kernel_sources() if re.search(rf"^\w[^;(]*\b{name}\([^;]*?{{", s.read_text(), re.M)]
        assert not re.search(rf"\b{name}\(", used) or set(definers) <= set(chosen), name


@pytest.mark.skipif(not ON_X86, reason="this Python is not an x86 program")
@pytest.mark.parametrize(("cpu", "target"), [("Nehalem", "generic"), ("Haswell", "x86_avx2")])
def test_an_older_x86_cpu_gets_a_target_that_works(cpu, target, request, monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # it would name this CPU's kernels for the emulated one
    digits = request.config.rootpath / "examples" / "digits"
    script = """if True:
        import sys, numpy, lite
        model = lite.load(sys.argv[1])
        (scores,) = model.run({"image": numpy.load(sys.argv[1] + "/sample.npy")}).values()
        print(model.target, scores.argmax(), round(float(scores.max()), 4))
    """
    command = [*emulator("x86_64", cpu), sys.executable, "-c", script, digits]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == [target, "6", "1.0"]
