"""Where an op's meaning changed between Paddle versions, the file's version becomes an attribute of the one op."""

from ..core import OpDesc

# Versions are written as major * 1,000,000 + minor * 1,000 + patch. Development builds write 0.
_ZERO_RANK_FROM = 2_005_000
_PADDLE_2 = 2_000_000
_FLOORING_FROM = {"elementwise_mod": _PADDLE_2, "elementwise_floordiv": 2_006_000}
_PADDLE_3 = 3_000_000
# The flag that gives an op the behaviour that it has had since a version.
_SWITCHED_ON = {
    "round": ("halves_to_even", 3_001_000),
    "grid_sampler": ("halves_to_even", 3_002_000),
    **dict.fromkeys(("equal", "not_equal"), ("narrow", 3_001_000)),
}
_INDEXING = ("gather", "gather_nd", "index_select", "scatter", "scatter_nd_add", "take_along_axis", "put_along_axis")
_MAY_GIVE_A_SCALAR = frozenset(
    {
        *(f"reduce_{name}" for name in ("sum", "mean", "max", "min", "amax", "amin", "prod", "all", "any")),
        *("arg_max", "arg_min", "mean", "logsumexp", "p_norm", "frobenius_norm", "matmul", "matmul_v2"),
        *("size", "is_empty", "slice", "squeeze", "squeeze2"),
    }
)
# Attributes that files still carry, but that Paddle's kernels no longer read.
_UNREAD_FROM = 2_005_000
_UNREAD = {"hard_swish": ("threshold", "scale", "offset"), "relu6": ("threshold",), "swish": ("beta",)}


def translate(desc: OpDesc, version: int) -> OpDesc:
    if version < _ZERO_RANK_FROM:
        if desc.type in _MAY_GIVE_A_SCALAR:
            desc.attrs["min_rank"] = 1
        elif desc.type == "dot":
            desc.attrs["keep_dim"] = True
        elif desc.type == "layer_norm":
            desc.attrs["flat_statistics"] = True
    if 0 < version < _FLOORING_FROM.get(desc.type, 0):
        desc.attrs["truncates"] = True
    if desc.type == "relu" and 0 < version < _PADDLE_2:
        desc.attrs["relu_keeps_nan"] = True
    if desc.type in _SWITCHED_ON:
        flag, since = _SWITCHED_ON[desc.type]
        if version >= since:
            desc.attrs[flag] = True
    if desc.type == "strided_slice":
        desc.attrs |= {"minus_one_is_before_start": True, "min_rank": int(version < _ZERO_RANK_FROM)}
    if desc.type in _INDEXING and version < _PADDLE_3:
        desc.attrs["from_end"] = False
    return desc


def reproduce_faults(desc: OpDesc, version: int) -> OpDesc:
    """Asks for the results that faults in Paddle's own kernels give. Paddle-Lite's kernels do not share them."""
    if desc.type in ("pool2d", "pool3d"):
        desc.attrs |= {"adaptive_max_slides": True, "counts_overhang": 0 < version < _PADDLE_2}
    for name in _UNREAD.get(desc.type, ()) if version >= _UNREAD_FROM else ():
        desc.attrs.pop(name, None)
    if _ZERO_RANK_FROM <= version < _PADDLE_3:
        axis = desc.attrs.get("axis")
        if desc.type == "split" and isinstance(axis, int) and axis < 0 and "AxisTensor" not in desc.inputs:
            desc.attrs["cuts_flat"] = True
        elif desc.type == "strided_slice":
            desc.attrs["stops_before_first"] = True
    return desc
