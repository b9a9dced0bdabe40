"""Attributes that real files carry on any op, and that no op of lite's reads."""

import re
from typing import Any

# Bookkeeping, training, and hints for other backends. None changes an inference result.
MEANINGLESS = frozenset(
    {
        "@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@",
        "@ENABLE_CACHE_RUNTIME_CONTEXT@",
        "Scale_in",
        "Scale_in_eltwise",
        "Scale_out",
        "Scale_weights",
        "Scale_x",
        "Scale_y",
        "all_kernels_must_compute_runtime_shape",
        "exhaustive_search",
        "force_cpu",
        "force_fp32_output",
        "fuse_alpha",
        "fuse_beta",
        "fuse_brelu_threshold",
        "inplace",
        "is_test",
        "mkldnn_data_type",
        "op_callstack",
        "op_device",
        "op_namescope",
        "op_role",
        "op_role_var",
        "out_threshold",
        "place_type",
        "use_addto",
        "use_cudnn",
        "use_mkldnn",
        "use_quantizer",
        "with_quant_attr",
        "workspace_size_MB",
        "x_data_format",
        "y_data_format",
    }
)

# Fusions of other backends, which would change the result if they were switched on.
ONLY_AT_DEFAULT: dict[str, Any] = {
    "fuse_activation": "",
    "fuse_brelu": False,
    "fuse_relu": False,
    "fuse_relu_before_depthwise_conv": False,
    "fuse_residual_connection": False,
    "fuse_with_relu": False,
    "fused_reshape_Out": [],
    "fused_reshape_X": [],
    "fused_reshape_Y": [],
    "fused_transpose_Out": [],
    "fused_transpose_X": [],
    "fused_transpose_Y": [],
    "head_number": 1,
}

# What PaddleSlim measured or decided about an op. The quantising itself is done by ops of its own.
_CALIBRATION_RECORD = re.compile(
    r"\w+\d_threshold|.+\.(min|max)|out_(min|max)|skip_quant|quantization_type|(activation|weight)_bits|bit_length"
)


def is_calibration_record(name: str) -> bool:
    """For attributes that an op does not declare, such as Input0_threshold."""
    return _CALIBRATION_RECORD.fullmatch(name) is not None
