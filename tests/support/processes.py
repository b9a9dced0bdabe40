"""Runs a test's code in a process of its own, where it may change limits, take signals and measure memory."""

import os
import resource
import subprocess
import sys
import textwrap
from pathlib import Path

_PRELUDE = """
import gc, os, signal, sys, threading, time
from pathlib import Path
import numpy as np, pytest, lite
from support import build, noise, op
from support.lifecycle import EAGER_THREADS
from support.processes import allow_more_bytes, resident_bytes
"""


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def allow_more_bytes(count):
    """From now on, this process runs out of memory when it has grown by that much."""
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_AS, (mapped + count, resource.getrlimit(resource.RLIMIT_AS)[1]))


def run_python(code, **environment):
    """The process must end well. Its code can use the names in _PRELUDE."""
    search_path = os.pathsep.join([str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = {**os.environ, "PYTHONPATH": search_path, "LITE_TEST_REAL_TARGETS_ONLY": "1", **environment}
    command = [sys.executable, "-c", _PRELUDE + textwrap.dedent(code)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
