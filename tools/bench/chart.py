"""Draws lite's lead on each model from the files that `scoreboard.py --json` wrote. It needs matplotlib."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scoreboard import lead


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="LABEL=FILE.json")
    parser.add_argument("-o", "--output", required=True, metavar="CHART.svg")
    args = parser.parse_args()

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "lite", "font.size": 10}
    figure, axes = plt.subplots(figsize=(7, 5.5), layout="constrained")
    thickness = 0.8 / len(args.runs)
    for index, (label, path) in enumerate(run.split("=", 1) for run in args.runs):
        leads = {model: lead(row, "ms") for model, row in json.loads(Path(path).read_text()).items()}
        places = np.arange(len(leads)) - 0.4 + (index + 0.5) * thickness
        axes.bar_label(axes.barh(places, list(leads.values()), thickness, label=label), fmt="%.2f", padding=3, size=8)
    axes.set_yticks(range(len(leads)), list(leads))
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("the fastest other engine's time, divided by lite's")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(args.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
