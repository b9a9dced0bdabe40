#!/usr/bin/env python3
"""Installs an ARM wheel for Debian's Python of that machine, and runs a script with it under qemu.

    tools/arm/wheels.py WHEEL --cpu cortex-a53 --cpu cortex-a76 -- examples/digits/demo.py

It also holds the wheel and its library to their size limits. It needs qemu-user and a Debian host, but not root: the
packages are unpacked into ~/.cache/lite-arm, and the host's own package state is left alone.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lite-arm"
MAX_WHEEL_BYTES, MAX_LIBRARY_BYTES = 1_500_000, 700_000
# The emulator, Debian's name for the machine, its default CPU, and the requirements that PyPI has no wheels of.
MACHINES = {
    "aarch64": ("qemu-aarch64", "arm64", "cortex-a53", {}),
    "armv7l": (
        "qemu-arm",
        "armhf",
        "cortex-a7",
        {"numpy": "python3-numpy", "pillow": "python3-pil", "cffi": "python3-cffi-backend"},
    ),
}


def system_root(architecture, packages):
    """A folder with some of Debian's packages, and all that they depend on."""
    root = CACHE / architecture
    if root.exists():
        return root
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        for folder in ("lists/partial", "archives/partial", "root"):
            Path(scratch, folder).mkdir(parents=True)
        Path(scratch, "status").touch()
        settings = {
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "Dir::State::Lists": f"{scratch}/lists",
            "Dir::State::Status": f"{scratch}/status",
            "Dir::Cache": scratch,
            "Debug::NoLocking": "true",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *packages], check=True)
        unpacked = Path(scratch, "root")
        for package in Path(scratch, "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, unpacked], check=True)
        if not (unpacked / "lib").exists():  # from Debian 13 on, the installer makes this link
            (unpacked / "lib").symlink_to("usr/lib")
        return unpacked.rename(root)


def install(wheel, machine, version, provided, folder):
    """pip refuses the wheel here if its tags do not suit the machine."""
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read(next(name for name in archive.namelist() if name.endswith("/METADATA"))).decode()
    requirements = re.findall(r"^Requires-Dist: (([\w-]+)[^;\n]*)$", metadata, re.MULTILINE)
    platforms = [f"--platform=manylinux_2_{minor}_{machine}" for minor in range(17, 32)]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore", "--no-deps"]
    pip += ["--only-binary=:all:", f"--python-version={version}", *platforms, f"--platform=manylinux2014_{machine}"]
    wanted = [requirement for requirement, name in requirements if name not in provided]
    subprocess.run([*pip, "--target", folder, wheel, *wanted], check=True)


def check_size(path, limit):
    print(f"{path.name}: {path.stat().st_size / 1e3:.0f} kB, of at most {limit / 1e3:.0f}", flush=True)
    return [f"{path.name} is too large"] if path.stat().st_size >= limit else []


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheel", type=Path, help="from tools/build_wheels.py")
    parser.add_argument("--cpu", action="append", help="a CPU for qemu to be; repeat it for several")
    parser.add_argument("script", nargs="+", help="Python's arguments")
    args = parser.parse_args()
    machine = next((name for name in MACHINES if args.wheel.stem.endswith(name)), None)
    if machine is None:
        return f"{args.wheel} is not a wheel for {' or '.join(MACHINES)}"
    qemu, architecture, default_cpu, provided = MACHINES[machine]
    root = system_root(architecture, ["python3", "libstdc++6", *provided.values()])
    python = (root / "usr/bin/python3").resolve()
    # BLAS and LAPACK are found through links that only a real installation makes.
    libraries = [folder for name in ("blas", "lapack") for folder in root.glob(f"usr/lib/*/{name}")]
    with tempfile.TemporaryDirectory() as site:
        install(args.wheel, machine, python.name.removeprefix("python"), provided, site)
        faults = check_size(args.wheel, MAX_WHEEL_BYTES)
        if machine == "aarch64":  # ARMv7's is larger, since its generic kernels may use no vectors
            faults += check_size(Path(site, "lite/runtime/liblite.so"), MAX_LIBRARY_BYTES)
        variables = {
            "PYTHONHOME": root / "usr",
            "PYTHONPATH": site,
            "PYTHONSAFEPATH": 1,  # or a checkout in the current folder would hide the wheel
            "LD_LIBRARY_PATH": ":".join(map(str, libraries)) or root / "usr/lib",
        }
        settings = [word for name, value in variables.items() for word in ("-E", f"{name}={value}")]
        for cpu in args.cpu or [default_cpu]:
            print(f"as {cpu}: python {' '.join(args.script)}", flush=True)
            if subprocess.run([qemu, "-cpu", cpu, "-L", root, *settings, python, *args.script]).returncode:
                faults.append(f"failed as {cpu}")
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main())
