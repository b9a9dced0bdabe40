import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lite
from lite.cli.inputs import read_value

from support.targets import REAL_TARGETS

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_demo_prints_the_answer_the_target_and_the_time(tmp_path):
    command = [sys.executable, EXAMPLES / "digits" / "demo.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "answer: 6 " in printed
    assert f"target: {REAL_TARGETS[0]}" in printed
    assert "microseconds" in printed


@pytest.mark.parametrize("target", [*REAL_TARGETS, "reference"])
def test_the_digit_model_gives_paddles_scores(target):
    model = lite.load(EXAMPLES / "digits", target=target)
    (scores,) = model.run({"image": np.load(EXAMPLES / "digits" / "sample.npy")})[model.output_names[0]]
    from_paddle = [1.213385e-6, 1.569872e-7, 2.430661e-8, 4.188641e-7, 1.477925e-5]
    from_paddle += [5.453094e-6, 0.9999763, 5.438666e-8, 1.680637e-6, 4.478926e-11]
    np.testing.assert_allclose(scores, from_paddle, rtol=1e-4)


@pytest.mark.parametrize("target", [*REAL_TARGETS, "reference"])
def test_the_text_matcher_prefers_the_title_that_shares_words(target):
    folder = EXAMPLES / "text_matching"
    feeds = {name: read_value(str(folder / f"{name}.npz")) for name in ("query", "title")}
    outputs = lite.load(folder, target=target).run(feeds)
    (matching,), (unrelated,) = outputs["score"]
    assert matching > 0.8 > 0.3 > unrelated
    counts = np.asarray(outputs["similarity_counts"])
    assert (counts.sum(), counts[-1]) == (6 * 9, 4)
