"""Reads a handwritten digit with a small Paddle model, which train.py made."""

import statistics
import timeit
from pathlib import Path

import numpy as np

import lite

HERE = Path(__file__).parent
SHADES = np.array(["  ", "..", "++", "##"])

model = lite.load(HERE)
image = np.load(HERE / "sample.npy")
(scores,) = model.run({"image": image})[model.output_names[0]]
seconds = statistics.median(timeit.repeat(lambda: model.run({"image": image}), number=1, repeat=200))

for row in SHADES[np.rint(image[0, 0] * 3).astype(int)]:
    print("".join(row))
print(f"answer: {scores.argmax()} (probability {scores.max():.4f})")
print(f"target: {model.target}")
print(f"time:   {seconds * 1e6:.0f} microseconds a run")
