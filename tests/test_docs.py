"""The examples in the manual run as written."""

import re
import shlex
from pathlib import Path

import pytest

import lite
from lite.cli import main

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/architecture.md", "docs/usage.md"])
def test_python(page):
    for block in blocks(page, "python"):
        exec(block, {})


def test_commands():
    for line in "".join(blocks("docs/usage.md", "sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0


def test_the_target_config():
    Path("mine.toml").write_text(blocks("docs/targets.md", "toml")[0])
    model = lite.load("examples/digits", config="mine.toml")
    assert (model.target, model.profile(runs=0).ops[-1].kernel) == ("mine", "reference")


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
