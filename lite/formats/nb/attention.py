"""fused_attention, which opt makes of a quantised transformer's projections, scores, softmax and weighted sum."""

import numpy as np

from ...core import Array, ModelError, OpDesc
from ..stored_scales import scales_of
from .fused import follow
from .int8 import Codes

_ONE = np.ones(1, np.float32)


def spell_out_attention(desc: OpDesc, codes: Codes) -> list[OpDesc]:
    """Its scales and bias are stored so that the one projection gives the codes of Q, K and V."""
    slots = {**desc.inputs, **desc.outputs}
    heads = desc.attrs.get("reshape_shape")
    if not {"Input", "W", "Bias", "Residual", "Out"} <= slots.keys() or not isinstance(heads, list) or len(heads) != 4:
        raise ModelError(f"fused_attention: it needs Input, W, Bias, Residual, Out and a reshape_shape of 4: {slots}")
    out = slots["Out"][0]
    step, projection_steps, score_step, weight_step, sum_step = (
        scales_of(desc, f"{name}_scale") for name in ("Input0", "fc0", "fc1", "calib1", "fc2")
    )
    x, w, projected, scores, q, k, v = (f"{out}/{part}" for part in ("x", "w", "qkv", "scores", "q", "k", "v"))

    def round_off(name: str, step: Array) -> list[OpDesc]:
        return [codes.quantize(name, f"{name}/codes", step), codes.dequantize(f"{name}/codes", name, step)]

    with np.errstate(all="ignore"):
        projection_steps, sum_step = projection_steps / step[0], sum_step / weight_step[0]
    ops = [
        codes.dequantize(slots["Input"][0], x, step),
        codes.dequantize(slots["W"][0], w, projection_steps, axis=1),
        OpDesc("matmul_v2", {"X": x, "Y": w, "Bias": slots["Bias"]}, {"Out": projected}),
        *round_off(projected, _ONE),
        OpDesc("split", {"X": projected}, {"Out": [q, k, v]}, {"num": 3, "axis": 2}),
    ]
    for part in (q, k, v):
        ops.append(OpDesc("reshape2", {"X": part}, {"Out": part}, {"shape": [0, 0, *heads[2:]]}))
        follow(ops, "transpose2", {"axis": [0, 2, 1, 3]})
    ops.append(OpDesc("matmul_v2", {"X": q, "Y": k}, {"Out": scores}, {"trans_y": True, "alpha": float(score_step[0])}))
    follow(ops, "elementwise_add", Y=slots["Residual"])
    follow(ops, "softmax", {"axis": desc.attrs.get("softmax_axis", -1)})
    ops += round_off(scores, weight_step)
    ops.append(OpDesc("matmul_v2", {"X": scores, "Y": v}, {"Out": out}, {"alpha": float(sum_step[0])}))
    codes.forget([out])
    return ops
