import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import lite
from lite.cli.inputs import read_value

from support import noise
from support.targets import REAL_TARGETS

EXAMPLES = Path(__file__).parents[2] / "examples"
FEEDS = {
    "digits": {"image": np.abs(noise(40, 1, 8, 8))},
    "text_matching": {name: read_value(str(EXAMPLES / "text_matching" / f"{name}.npz")) for name in ("query", "title")},
}


@pytest.fixture
def path(tmp_path):
    lite.optimize(EXAMPLES / "digits", tmp_path / "model.lite")
    return tmp_path / "model.lite"


def assert_same(first, second, feeds):
    assert (first.input_specs, first.output_names) == (second.input_specs, second.output_names)
    for a, b in zip(first.run(feeds).values(), second.run(feeds).values()):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("example", FEEDS)
def test_one_file_serves_every_target(tmp_path, example):
    lite.optimize(EXAMPLES / example, tmp_path / "model.lite")
    for target in [*REAL_TARGETS, "reference"]:
        assert_same(lite.load(tmp_path, target=target), lite.load(EXAMPLES / example, target=target), FEEDS[example])


def test_a_file_of_format_version_1_still_opens():
    """version_1.lite is examples/digits as the first release wrote it. Never write it again."""
    model = lite.load(Path(__file__).with_name("version_1.lite"))
    (got,), (expected,) = (each.run(FEEDS["digits"]).values() for each in (model, lite.load(EXAMPLES / "digits")))
    np.testing.assert_allclose(got, expected, atol=1e-5)


def test_a_lite_file_can_be_written_again_in_place(path):
    before = path.read_bytes()
    lite.optimize(path, path)
    assert path.read_bytes() == before


def test_a_loaded_model_no_longer_depends_on_its_file(path):
    open_files = len(os.listdir("/proc/self/fd"))
    model = lite.load(path)
    assert len(os.listdir("/proc/self/fd")) == open_files
    path.write_bytes(b"")
    # This batch is large enough to want other kernels, and so other packings, than loading prepared.
    assert_same(model, lite.load(EXAMPLES / "digits"), FEEDS["digits"])


def test_every_damaged_or_truncated_file_is_refused(path):
    content = path.read_bytes()
    for position in [*range(40), *range(40, len(content), len(content) // 60), len(content) - 1]:
        flipped = content[:position] + bytes([content[position] ^ 0x10]) + content[position + 1 :]
        for damaged in (flipped, content[:position], content + b"\0"):
            path.write_bytes(damaged)
            with pytest.raises(lite.ModelError, match=r"model\.lite"):
                lite.load(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path):
    before = path.read_bytes()
    with mock.patch("os.fsync", side_effect=OSError(28, "No space left")), pytest.raises(lite.LiteError, match="space"):
        lite.optimize(EXAMPLES / "text_matching", path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_other_files_are_not_overwritten(tmp_path):
    (tmp_path / "model.pdiparams").write_bytes(b"weights")
    with pytest.raises(lite.LiteError, match="left as it is"):
        lite.optimize(EXAMPLES / "digits", tmp_path / "model.pdiparams")
    assert (tmp_path / "model.pdiparams").read_bytes() == b"weights"
