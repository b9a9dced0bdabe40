import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Written by another process, since tests register ops and kernels of their own."""
    path = tmp_path_factory.mktemp("docs") / "ops.md"
    subprocess.run([sys.executable, ROOT / "tools" / "op_table.py", path], check=True)
    return path.read_text(encoding="utf-8")


def test_the_page_is_current(page):
    assert (ROOT / "docs" / "ops.md").read_text(encoding="utf-8") == page, "run python tools/op_table.py"


@pytest.mark.parametrize(
    "row", ["`yolo_box` | C | `yolo`", "`prior_box` | planning", "`correlation` | NumPy", "`while` | control"]
)
def test_it_says_where_an_op_runs(page, row):
    assert f"| {row} |" in page
