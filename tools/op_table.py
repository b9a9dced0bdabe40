"""Write docs/ops.md from the op registry. Run it after adding an op or a kernel."""

import argparse
import importlib
from collections import Counter, defaultdict
from pathlib import Path

from lite.core import Kind, Op
from lite.core.block import BlockOp
from lite.core.registry import OP_LIBRARY, all_op_classes, kernels_of

PAGE = Path(__file__).resolve().parent.parent / "docs" / "ops.md"
IN_C, IN_NUMPY, WHILE_PLANNING, CONTROL = "C", "NumPy", "planning", "control"
MEANINGS = {
    IN_C: "On the tape. For dtypes or attributes that its kernels refuse, it runs in NumPy.",
    IN_NUMPY: "On its reference kernel, between two tapes.",
    WHILE_PLANNING: "Once for each set of input shapes, unless an optional input brings it data.",
    CONTROL: "Python decides when its body runs, and the body's ops run as this page says.",
}
INTRODUCTION = """\
# Ops

lite has {count} op types, under Paddle's classic names. `python tools/op_table.py` writes this page from the registry.

{legend}

Any deterministic op whose inputs are all known while planning is computed then. `lite plan MODEL` shows what runs each
op of a model, and why. A [target](targets.md) chooses among kernels by the names below; a `view` only describes its
input anew. Where an output's shape depends on the data, the tape ends at that op, and Python trims its outputs.
"""


def place(op_class: type[Op]) -> str:
    """Where an op runs when its inputs come from the model's."""
    if issubclass(op_class, BlockOp):
        return CONTROL
    slots = op_class.slots.values()
    reads_data = any(slot.required and not (slot.is_output or slot.shape_only) for slot in slots)
    if op_class.is_deterministic and not reads_data and all(slot.kind is not Kind.ARRAY for slot in slots):
        return WHILE_PLANNING
    return IN_C if kernels_of(op_class) else IN_NUMPY


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def render() -> str:
    families: dict[str, list[list[str]]] = defaultdict(list)
    for op_type, op_class in all_op_classes().items():
        if op_class.__module__.startswith(f"{OP_LIBRARY}."):
            family = op_class.__module__.removeprefix(f"{OP_LIBRARY}.").partition(".")[0]
            kernels = ", ".join(f"`{name}`" for name in kernels_of(op_class))
            families[family].append([f"`{op_type}`", place(op_class), kernels])
    counts = Counter(where for rows in families.values() for _, where, _ in rows)
    legend = table(
        ["Runs in", "Op types", "Meaning"], [[key, str(counts[key]), text] for key, text in MEANINGS.items()]
    )
    sections = [INTRODUCTION.format(count=counts.total(), legend=legend)]
    for family, rows in sorted(families.items()):
        summary = (importlib.import_module(f"{OP_LIBRARY}.{family}").__doc__ or "").partition("\n")[0]
        sections.append(f"## {family}\n\n{summary}\n\n{table(['Op', 'Runs in', 'Kernels'], rows)}\n")
    return "\n".join(sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, nargs="?", default=PAGE, help="where to write, if not docs/ops.md")
    parser.parse_args().page.write_text(render(), encoding="utf-8")


if __name__ == "__main__":
    main()
