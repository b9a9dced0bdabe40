"""The feed and fetch ops of Paddle's classic programs."""

from ..core import ModelError, OpDesc


def columns(ops: list[OpDesc], op_type: str, where: object) -> list[str]:
    """The variables that are fed or fetched, in column order."""
    found = []
    for desc in ops:
        if desc.type == op_type:
            names, column = desc.output_names() if op_type == "feed" else desc.input_names(), desc.attrs.get("col", 0)
            if len(names) != 1 or not isinstance(column, int):
                raise ModelError(f"{where}: a {op_type} op must have one variable and a column, but is {desc}")
            found.append((column, names[0]))
    return [name for _, name in sorted(found, key=lambda entry: entry[0])]
