from unittest import mock

import pytest

import lite
from lite.planner import config as config_module
from lite.runtime import native

from support import build, noise, op
from support.targets import REAL_TARGETS

OPS = [op("conv2d", {"Input": name, "Filter": "w"}, {"Output": out}, paddings=1) for name, out in ("xy", "yz")]
FEEDS = {"x": noise(1, 16, 20, 20)}


@pytest.fixture
def choices(tmp_path):
    def choose(text, target=None):
        (tmp_path / "targets.toml").write_bytes(text.encode())
        model = build(OPS, FEEDS, {"w": noise(16, 16, 3, 3)}, target=target, config=tmp_path / "targets.toml")
        return model.profile(FEEDS, runs=0).ops

    return choose


@pytest.mark.parametrize(
    ("text", "kernels"),
    [
        ("", ["winograd4"] * 2),
        ('kernels.conv2d = ["direct"]', ["direct"] * 2),
        ('\ufeff[kernels]\r\nconv2d = "reference"\r\n', ["reference"] * 2),
        ('kernels.conv2d = [{ kernel = "direct", min_pixels = 401 }, "winograd2"]', ["winograd2"] * 2),
        ('kernels.conv2d = [{ kernel = "direct", min_pixels = 400.0, max_channels = 16 }]', ["direct"] * 2),
        ('kernels.conv2d = [{ kernel = "reference", max_pixels = 400 }, "direct"]', ["reference"] * 2),
        ('nodes = { z = "direct" }', ["winograd4", "direct"]),
        ('targets.reference.kernels.conv2d = ["direct"]', ["winograd4"] * 2),
    ],
)
def test_the_toml_decides_the_kernel(choices, text, kernels):
    assert [each.kernel for each in choices(text)] == kernels


def test_the_reason_names_what_was_passed_over(choices):
    text = 'kernels.conv2d = ["depthwise", { kernel = "winograd4", min_pixels = 999 }, "direct", "sparse"]'
    reason = "listed for conv2d; not depthwise: it is not one filter for each channel; not winograd4: pixels is 400"
    assert choices(text)[0].reason == f"{reason}, under 999"


def test_a_users_target_extends_another(choices):
    text = 'default = "mine"\n[targets.mine]\nextends = "generic"\nkernels.conv2d = ["winograd2"]'
    assert choices(text)[0].kernel == choices(text, "mine")[0].kernel == "winograd2"
    assert choices(text, "generic")[0].kernel == "winograd4"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[kernel]", "unknown key 'kernel'; did you mean 'kernels'"),
        ('kernels.conv2d = ["winograd5"]', "conv2d has no kernel 'winograd5'; did you mean 'winograd"),
        ('kernels.conv2 = ["direct"]', "unknown op 'conv2'; did you mean 'conv2d'"),
        ('kernels.conv2d = [{ kernel = "direct", min_pixel = 1 }]', "no measure 'pixel'; did you mean 'pixels'"),
        ('kernels.conv2d = [{ kernel = "direct", pixels = 1 }]', "unknown key 'pixels'; did you mean 'm.._pixels'"),
        ("tuning.band_pixel = 4", "did you mean 'band_pixels'"),
        ("tuning.band_pixels = 0", "band_pixels must be a whole number from 1"),
        ('nodes.q = "direct"', "pins node 'q', which the model lacks"),
        ('nodes.z = "fast"', "has no kernel 'fast'"),
        ('kernels.conv2d = [{ kernal = "direct" }]', "did you mean 'kernel'"),
        ('nodes.conv_0.tmp_0 = "direct"', r"pins node 'conv_0\.tmp_0'"),
        ("[targets.x86_avx]", "did you mean 'x86_avx2'"),
        ("[targets.mine]", "needs `extends` or `instruction_set`"),
        ('targets.mine.extends = "mine"', "leads back to itself"),
        ('targets.generic.fallback = "nothing"', "unknown target 'nothing'"),
        ('targets.mine.instruction_set = "avx3"', "did you mean 'avx2'"),
        ('default = "mine"\ntargets.mine = { extends = "generic", features = ["magic"] }', "this CPU lacks magic"),
        ("version = 2", "newer"),
        ("tuning = ", "targets.toml"),
    ],
)
def test_mistakes_are_config_errors(choices, text, message):
    with pytest.raises(lite.ConfigError, match=message):
        choices(text)


def test_the_built_in_file_names_only_what_exists():
    built_in = config_module._built_in()
    for settings in (built_in.settings, *built_in.targets.values()):
        config_module.check_names(settings, "configs/targets.toml")
    assert config_module.Config().choose(None).name == REAL_TARGETS[0]


def test_a_target_that_the_cpu_cannot_run_is_refused():
    for name in set(config_module.Config().names) - {*REAL_TARGETS, "reference"}:
        with pytest.raises(lite.ConfigError, match=f"cannot run target '{name}'.*This machine runs: .*generic"):
            lite.load("never opened", target=name)


def test_no_config_can_waive_the_features_of_an_instruction_set(tmp_path):
    (tmp_path / "t.toml").write_text('targets.mine = { instruction_set = "avx2", features = [] }')
    with mock.patch.object(native, "cpu_has", return_value=False):
        assert config_module.Config().choose(None).name == "generic"
        with pytest.raises(lite.ConfigError, match="lacks avx2, fma"):
            lite.load("never opened", target="mine", config=tmp_path / "t.toml")


@pytest.mark.parametrize(
    "options", [{"target": "x86"}, {"threads": 0}, {"threads": 1.5}, {"precision": "fp8"}, {"config": "missing.toml"}]
)
def test_bad_options(options):
    with pytest.raises(lite.ConfigError, match=str(*options.values())):
        lite.load("never opened", **options)
