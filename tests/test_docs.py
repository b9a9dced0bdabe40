"""The examples in the manual run as written."""

import inspect
import re
import shlex
from pathlib import Path
from types import FunctionType

import numpy as np
import pytest

import lite
import lite.paddlelite
from lite.cli import COMMANDS, main

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/architecture.md", "docs/usage.md", "docs/paddle-lite.md"])
def test_python(page):
    for block in blocks(page, "python"):
        exec(block, {})


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/paddle-lite.md"])
def test_commands(page):
    lines = [line for line in "".join(blocks(page, "sh")).splitlines() if line.startswith("lite ")]
    assert lines
    for line in lines:
        assert main(shlex.split(line, comments=True)[1:]) == 0, line


def test_quantising():
    test_python("docs/quantization.md")
    test_commands("docs/quantization.md")


def test_every_command_is_described():
    assert [name for name in COMMANDS if f"`{name}`" not in (ROOT / "docs/commands.md").read_text()] == []


def test_the_op_list():
    Path("model.toml").write_text(blocks("docs/formats.md", "toml")[0])
    np.savez("weights.npz", w=np.ones((4, 8), np.float32), b=np.arange(4, dtype=np.float32))
    result = lite.load("model.toml").run({"x": lite.LoDTensor(np.ones((1, 8)), [[0, 1]])})["y"]
    assert np.asarray(result).tolist() == [[8, 9, 10, 11]]


@pytest.mark.parametrize("module", [lite, lite.core, lite.paddlelite])
def test_public_names_have_docstrings(module):
    public = {name: getattr(module, name) for name in module.__all__}
    for name, owner in list(public.items()):
        if inspect.isclass(owner):
            public |= {f"{name}.{key}": member for key, member in vars(owner).items() if not key.startswith("_")}
    defined = {name: each for name, each in public.items() if isinstance(each, type | FunctionType | property)}
    assert [name for name, each in defined.items() if not each.__doc__] == []


def test_the_target_config():
    Path("mine.toml").write_text(blocks("docs/targets.md", "toml")[0])
    model = lite.load("examples/digits", config="mine.toml")
    assert (model.target, model.profile(runs=0).ops[-1].kernel) == ("mine", "reference")


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
