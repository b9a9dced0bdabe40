"""Where an op's meaning changed between Paddle versions, the file's version becomes an attribute of the one op."""

from ..core import OpDesc

# Versions are written as major * 1,000,000 + minor * 1,000 + patch. Development builds write 0.
_ZERO_RANK_FROM = 2_005_000
_PADDLE_3 = 3_000_000
_INDEXING = ("gather", "gather_nd", "index_select", "scatter", "scatter_nd_add", "take_along_axis", "put_along_axis")
_REDUCTIONS = frozenset({"reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_prod", "arg_max", "arg_min"})


def translate(desc: OpDesc, version: int) -> OpDesc:
    if version < _ZERO_RANK_FROM and (desc.type in _REDUCTIONS or desc.type in ("slice", "squeeze", "squeeze2")):
        desc.attrs["min_rank"] = 1
    if desc.type == "strided_slice":
        desc.attrs |= {"minus_one_is_before_start": True, "min_rank": int(version < _ZERO_RANK_FROM)}
    if desc.type in _INDEXING and version < _PADDLE_3:
        desc.attrs["from_end"] = False
    return desc


def reproduce_faults(desc: OpDesc, version: int) -> OpDesc:
    """Asks for the results that faults in Paddle's own kernels give. Paddle-Lite's kernels do not share them."""
    if _ZERO_RANK_FROM <= version < _PADDLE_3:
        axis = desc.attrs.get("axis")
        if desc.type == "split" and isinstance(axis, int) and axis < 0 and "AxisTensor" not in desc.inputs:
            desc.attrs["cuts_flat"] = True
        elif desc.type == "strided_slice":
            desc.attrs["stops_before_first"] = True
    return desc
