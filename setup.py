"""Builds the C library and its cffi binding into the package. The metadata is in pyproject.toml.

With LITE_MACHINE set to x86_64, aarch64 or armv7l, the result is a manylinux wheel for that machine, from any host.
"""

import os
import sys
from pathlib import Path

from setuptools import Distribution, find_namespace_packages, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
# The toolchain is imported on its own, because the rest of lite needs the library that it builds.
sys.path.insert(0, str(ROOT / "lite"))
from toolchain.build import build_binding, build_library  # noqa: E402
from toolchain.compilers import OLDEST_GLIBC, host_compiler, zig_compiler  # noqa: E402
from toolchain.instruction_sets import MACHINES  # noqa: E402

sys.path.pop(0)

MACHINE = os.environ.get("LITE_MACHINE")
if MACHINE and MACHINE not in MACHINES:
    sys.exit(f"LITE_MACHINE must be one of {', '.join(MACHINES)}, not {MACHINE!r}")

# `ops` is another project's name on PyPI, so the folders beside lite/ are installed inside it.
FOLDERS = {"lite": "lite", "lite.ops": "ops", "lite.configs": "configs", "lite.kernels_c": "kernels_c"}


class BuildWithKernels(build_py):
    def run(self):
        super().run()
        runtime = (ROOT if self.editable_mode else Path(self.build_lib)) / "lite" / "runtime"
        compiler = zig_compiler(MACHINE, static=False) if MACHINE else host_compiler()
        build_library(compiler, runtime)
        build_binding(runtime)


class PlatformDistribution(Distribution):
    def has_ext_modules(self):
        return True


class PlatformWheel(bdist_wheel):
    def get_tag(self):
        """The library does not link to Python, so one wheel serves every version."""
        portable = f"manylinux_{OLDEST_GLIBC.replace('.', '_')}_{MACHINE}"
        return "py3", "none", portable if MACHINE else super().get_tag()[2]


def packages():
    for package, folder in FOLDERS.items():
        yield package
        yield from (f"{package}.{child}" for child in find_namespace_packages(folder, exclude=["*__pycache__"]))


setup(
    packages=list(packages()),
    package_dir=FOLDERS,
    package_data={"": ["*.toml", "*.c", "*.h", "py.typed"]},
    setup_requires=["ziglang>=0.14"] if MACHINE else [],
    distclass=PlatformDistribution,
    cmdclass={"build_py": BuildWithKernels, "bdist_wheel": PlatformWheel},
)
