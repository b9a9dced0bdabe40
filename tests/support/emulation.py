"""Runs other machines' code under qemu-user: the ARM kernels on an x86 host, and the other way round."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from array import array
from pathlib import Path

import numpy as np
import pytest

from lite import InputError
from lite.toolchain.build import (
    compile_jobs,
    kernel_jobs,
    kernel_names,
    kernel_table,
    plain_jobs,
    runtime_sources,
)
from lite.toolchain.compilers import has_zig, zig_compiler
from lite.toolchain.instruction_sets import INSTRUCTION_SETS

# For each machine, its emulator and the least CPU that runs its vector kernels.
_EMULATORS = {
    "aarch64": ("qemu-aarch64", "cortex-a53"),
    "armv7l": ("qemu-arm", "cortex-a7"),
    "x86_64": ("qemu-x86_64", "Haswell"),
}
_INPUT, _OUTPUT, _WORKSPACE = range(3)
_DAMAGED = -1


def obstacle(machine):
    """Why code for a machine cannot be built and emulated here, if it cannot."""
    if not shutil.which(_EMULATORS[machine][0]):
        return f"{_EMULATORS[machine][0]} is not installed; it comes with the package qemu-user"
    return None if has_zig() else "ziglang is not installed; it comes with the extra [cross]"


def emulator(machine, cpu=None):
    """The command that runs a program. Without one the test is skipped, or fails if LITE_TEST_REQUIRE_QEMU is set."""
    if reason := obstacle(machine):
        (pytest.fail if "LITE_TEST_REQUIRE_QEMU" in os.environ else pytest.skip)(reason)
    program, least_cpu = _EMULATORS[machine]
    return [program, "-cpu", cpu or least_cpu]


@functools.cache
def _player_program(set_name):
    """Its kernels are compiled as for the library and for exports, so that Zig's cache serves all three."""
    entry, folder = INSTRUCTION_SETS[set_name], Path(tempfile.mkdtemp(prefix="lite-player-"))
    atexit.register(shutil.rmtree, folder)
    hosted, static = (zig_compiler(entry.machine, static) for static in (False, True))
    (folder / "table.c").write_text(kernel_table([entry], kernel_names()))
    rest = {"main": (Path(__file__).with_name("player.c"), ()), **plain_jobs(folder / "table.c", *runtime_sources())}
    kernels = compile_jobs(hosted, kernel_jobs(entry), folder)
    static.link_program(folder / "player", [*kernels, *compile_jobs(static, rest, folder)])
    return folder / "player"


class Player:
    """player.c under an emulator. It is started when first needed, and again after it has died."""

    def __init__(self, set_name, cpu=None):
        self._set_name, self._cpu = set_name, cpu
        self._process = None

    def _exchange(self, request, reply_size):
        if self._process is None:
            command = [*emulator(INSTRUCTION_SETS[self._set_name].machine, self._cpu), _player_program(self._set_name)]
            self._process = subprocess.Popen([*command, self._set_name], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            atexit.register(self._process.communicate)
        self._process.stdin.write(request)
        self._process.stdin.flush()
        reply = self._process.stdout.read(reply_size)
        if len(reply) < reply_size:
            status, self._process = self._process.wait(), None
            raise AssertionError(f"the {self._set_name} kernels died with status {status}")
        return reply

    def play(self, tape, inputs, threads, words=None, buffer_sizes=()):
        """Like Tape.play. `words` replaces the tape's, and may refer to further externals of `buffer_sizes`."""
        results = [np.empty(shape, dtype) for _, shape, dtype, _ in tape.outputs]

        def given(data):
            return array("q", [_INPUT, len(content := data.tobytes())]).tobytes() + content

        externals = len(inputs) + len(results) + len(buffer_sizes)
        request = [
            array("q", [threads, tape.scratch_size, len(tape.constants), externals]),
            given(words or tape.words),
            array("q", [_WORKSPACE, tape.scratch_size * threads, _WORKSPACE, 0 if words else tape.arena_size]),
            *map(given, (*tape.constants, *inputs)),
            *(array("q", [_OUTPUT, result.nbytes]) for result in results),
            *(array("q", [_WORKSPACE, size]) for size in buffer_sizes),
        ]
        reply = self._exchange(b"".join(request), 8 + sum(result.nbytes for result in results))
        status, position = int.from_bytes(reply[:8], "little", signed=True), 8
        assert status != _DAMAGED, "a kernel wrote before the start of a buffer"
        if status:
            op, failure = tape._failures[status - 1]
            raise InputError(f"{op}: {failure}")
        for result in results:
            result.reshape(-1).view(np.uint8)[:] = np.frombuffer(reply, np.uint8, result.nbytes, position)
            position += result.nbytes
        return results
