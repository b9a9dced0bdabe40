"""The default number of threads, and where workers run, on made-up machines."""

import subprocess
from pathlib import Path

import pytest

from lite.toolchain.build import FLAGS, SOURCES
from lite.toolchain.compilers import host_compiler

RK3399 = [381] * 4 + [1024] * 2
THREE_TIERS = [325] * 4 + [828] * 3 + [1024]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("cores") / "cores"
    host_compiler().run(*FLAGS, f"-I{SOURCES}", Path(__file__).with_name("cores.c"), "-o", built)
    return built


@pytest.fixture
def ask(program, tmp_path):
    def usable_cores_and_workers_set(files, allowed=0xFF, threads=2):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        printed = subprocess.check_output([program, str(allowed), str(threads)], cwd=tmp_path)
        return tuple(map(int, printed.split()))

    return usable_cores_and_workers_set


@pytest.mark.parametrize(
    ("capacities", "allowed", "threads", "expected"),
    [
        ([], 0b1011, 2, (3, 0b1011)),
        ([1024, 1024, 980, 980], 0b1111, 2, (4, 0b1111)),
        (RK3399, 0b111111, 2, (2, 0b110000)),
        (RK3399, 0b111111, 3, (2, 0b111111)),
        (RK3399, 0b000111, 2, (3, 0b000111)),
        (RK3399, 0b010011, 1, (1, 0b010000)),
        (THREE_TIERS, 0xFF, 4, (4, 0xF0)),
        ([1024] * 10 + [400] * 2, 0xF00, 2, (2, 0x300)),
    ],
)
def test_big_cores_within_the_cpu_set(ask, capacities, allowed, threads, expected):
    files = {f"sys/devices/system/cpu/cpu{core}/cpu_capacity": value for core, value in enumerate(capacities)}
    assert ask(files, allowed, threads) == expected


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "600000 100000", "a/cpu.max": "150000 50000"}, 3),
        ("0::/hidden/by/a/container", {"cpu.max": "400000 100000"}, 4),
        ("5:memory:/m\n4:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 300000, "cpu/a/cpu.cfs_period_us": 100000}, 3),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 8),
        ("nonsense\n0::/" + "long/" * 1000, {"cpu.max": "5 0"}, 8),
    ],
    ids=range(8),
)
def test_the_tightest_quota_bounds_the_threads(ask, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    assert ask(files | {"proc/self/cgroup": groups})[0] == expected
