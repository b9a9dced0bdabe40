"""Where an op's meaning changed between Paddle versions, the file's version becomes an attribute of the one op."""

from ..core import OpDesc

# Versions are written as major * 1,000,000 + minor * 1,000 + patch. Development builds write 0.
_ZERO_RANK_FROM = 2_005_000
_REDUCTIONS = frozenset({"reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_prod", "arg_max", "arg_min"})


def translate(desc: OpDesc, version: int) -> OpDesc:
    if version < _ZERO_RANK_FROM and (desc.type in _REDUCTIONS or desc.type in ("slice", "squeeze", "squeeze2")):
        desc.attrs["min_rank"] = 1
    return desc
