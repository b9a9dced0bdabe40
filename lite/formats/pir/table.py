"""The PIR ops that are one classic op under another name. Operands and results are listed in PIR's order."""

from .rules import UNUSED, Rule, number, numbers

_UNARY = """abs acos acosh asin asinh assign atan atanh bitwise_not ceil celu channel_shuffle cos cosh elu erf exp expm1
    flip floor gelu is_empty log log10 log1p log2 log_softmax logical_not logit logcumsumexp logsigmoid logsumexp maxout
    meshgrid pixel_shuffle pixel_unshuffle reciprocal relu relu6 round rsqrt selu shuffle_channel sigmoid sign silu sin
    sinh soft_relu softmax softplus softsign sqrt square stanh swish tan tanh tanh_shrink temporal_shift
    thresholded_relu trunc p_norm"""
_BINARY = """bitwise_and bitwise_or bitwise_xor bmm dot elementwise_pow equal greater_equal greater_than less_equal
    less_than logical_and logical_or logical_xor not_equal"""
_RENAMED_UNARY = {
    "hardswish": "hard_swish",
    "hardsigmoid": "hard_sigmoid",
    "hardshrink": "hard_shrink",
    "hardtanh": "brelu",
    "isnan": "isnan_v2",
    "isinf": "isinf_v2",
    "isfinite": "isfinite_v2",
    "add_n": "sum",
    "mean_all": "mean",
    "flatten": "flatten_contiguous_range",
    "share_data": "assign",
    "rint": "round",
}
_ARITHMETIC = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "floor_divide": "floordiv",
    "remainder": "mod",
    "maximum": "max",
    "minimum": "min",
    "heaviside": "heaviside",
    "fmax": "fmax",
    "fmin": "fmin",
}
_REDUCTIONS = {name: name for name in ("sum", "mean", "max", "min", "prod", "all", "any")} | {
    "amax": "max",
    "amin": "min",
}

_LAYOUT = {"data_format": "data_layout"}
_SHAPE = numbers("shape", "ShapeTensor", "ShapeTensorList")
_BOUNDS = ("starts", "ends", "strides")
_SLICE = [numbers(name, f"{name.title()}Tensor", f"{name.title()}TensorList") for name in _BOUNDS]
_REGION = [numbers(name, parts_slot=f"{name.title()}TensorList") for name in ("starts", "ends", "steps")]
_POOLED = {"kernel_size": "ksize"}

_ELEMENTWISE = {
    **{name: Rule(name, "X") for name in _UNARY.split()},
    **{name: Rule(name, "X", "Y") for name in _BINARY.split()},
    **{name: Rule(classic, "X") for name, classic in _RENAMED_UNARY.items()},
    **{name: Rule(f"elementwise_{classic}", "X", "Y") for name, classic in _ARITHMETIC.items()},
    **{name: Rule("assign", "X", drop="dst_place_type") for name in ("memcpy", "memcpy_d2h", "memcpy_h2d")},
    "assign_out": Rule("assign", "X", UNUSED),
    "atan2": Rule("atan2", "X1", "X2"),
    "cast": Rule("cast", "X", rename={"dtype": "out_dtype"}),
    "clip": Rule("clip", "X", number("min", "Min"), number("max", "Max")),
    "increment": Rule("increment", "X", rename={"value": "step"}),
    "leaky_relu": Rule("leaky_relu", "X", rename={"negative_slope": "alpha"}),
    "mish": Rule("mish", "X", rename={"lambda": "threshold"}),
    "pow": Rule("pow", "X", rename={"y": "factor"}),
    "print": Rule("print", "In"),
    "prelu": Rule("prelu", "X", "Alpha"),
    "scale": Rule("scale", "X", number("scale", "ScaleTensor")),
    "softshrink": Rule("softshrink", "X", rename={"threshold": "lambda"}),
    "where": Rule("where", "Condition", "X", "Y"),
}

_NETWORK = {
    **{name: Rule(name, "Input", "Filter", results="Output") for name in ("conv2d", "depthwise_conv2d", "conv3d")},
    **{
        name: Rule(name, "Input", "Filter", numbers("output_size"), results="Output")
        for name in ("conv2d_transpose", "depthwise_conv2d_transpose", "conv3d_transpose")
    },
    **{name: Rule(name, "X", numbers("ksize"), rename=_POOLED) for name in ("pool2d", "pool3d")},
    **{
        name: Rule(name, "X", results="Out Mask", rename=_POOLED, neutral={"ceil_mode": False})
        for name in ("max_pool2d_with_index", "max_pool3d_with_index")
    },
    "addmm": Rule("addmm", "Input", "X", "Y", rename={"alpha": "Alpha", "beta": "Beta"}),
    "affine_channel": Rule("affine_channel", "X", "Scale", "Bias"),
    "affine_grid": Rule("affine_grid", "Theta", numbers("output_shape", "OutputShape"), results="Output"),
    "crf_decoding": Rule("crf_decoding", "Emission", "Transition", "Label", "Length", results="ViterbiPath"),
    "ctc_align": Rule("ctc_align", "Input", "InputLength", results="Output OutputLength"),
    "einsum": Rule("einsum", "Operands"),
    "embedding": Rule("lookup_table_v2", "Ids", "W", drop="sparse"),
    "fc": Rule("fc", "Input", "W", "Bias"),
    "grid_sample": Rule("grid_sampler", "X", "Grid", results="Output"),
    "group_norm": Rule("group_norm", "X", "Scale", "Bias", results="Y", rename=_LAYOUT),
    "instance_norm": Rule("instance_norm", "X", "Scale", "Bias", results="Y"),
    "inverse": Rule("inverse", "Input", results="Output"),
    "layer_norm": Rule("layer_norm", "X", "Scale", "Bias", results="Y Mean Variance"),
    "legacy_matmul": Rule("matmul", "X", "Y", rename={"transpose_x": "transpose_X", "transpose_y": "transpose_Y"}),
    "lrn": Rule("lrn", "X"),
    "matmul": Rule("matmul_v2", "X", "Y", rename={"transpose_x": "trans_x", "transpose_y": "trans_y"}),
    "matmul_with_flatten": Rule("mul", "X", "Y"),
    "mv": Rule("matmul_v2", "X", "Y"),
    "norm": Rule("norm", "X"),
    "rnn": Rule("rnn", "Input", "PreState", "WeightList", "SequenceLength", UNUSED, results="Out - State"),
    "unfold": Rule("unfold", "X", results="Y"),
    "viterbi_decode": Rule("viterbi_decode", "Input", "Transition", "Length", results="Scores Path"),
    **{
        name: Rule(name, "X", "Scale", "ZeroPoint", UNUSED, UNUSED, results="Y")
        for name in ("quantize_linear", "dequantize_linear")
    },
}

_ORDERING = {
    **{
        name: Rule(
            f"reduce_{classic}",
            "X",
            numbers("dim"),
            rename={"axis": "dim", "keepdim": "keep_dim", "dtype": "out_dtype"},
        )
        for name, classic in _REDUCTIONS.items()
    },
    "argmax": Rule("arg_max", "X", number("axis")),
    "argmin": Rule("arg_min", "X", number("axis")),
    "argsort": Rule("argsort", "X", results="Out Indices", drop="stable"),  # lite's sort is always stable
    "cumprod": Rule("cumprod", "X", neutral={"exclusive": False, "reverse": False}),
    "cumsum": Rule("cumsum", "X", number("axis")),
    "frobenius_norm": Rule("frobenius_norm", "X", numbers("dim")),
    "searchsorted": Rule("searchsorted", "SortedSequence", "Values"),
    "topk": Rule("top_k_v2", "X", number("k", "K"), results="Out Indices"),
    "unique": Rule("unique", "X", results="Out Indices Index Counts"),
}

_MOVEMENT = {
    "concat": Rule("concat", "X", number("axis", "AxisTensor")),
    "crop": Rule(
        "crop_tensor", "X", numbers("shape", "Shape", "ShapeTensor"), numbers("offsets", "Offsets", "OffsetsTensor")
    ),
    "expand": Rule("expand_v2", "X", numbers("shape", "Shape", "expand_shapes_tensor")),
    "expand_as": Rule("expand_as_v2", "X", "Y"),
    "pad": Rule("pad", "X", number("pad_value")),
    "pad3d": Rule("pad3d", "X", numbers("paddings", "Paddings"), rename={"pad_value": "value"}),
    **dict.fromkeys(("reshape", "legacy_reshape"), Rule("reshape2", "X", numbers("shape", "Shape", "ShapeTensor"))),
    "reverse": Rule("flip", "X", numbers("axis")),
    "roll": Rule("roll", "X", numbers("shifts", "ShiftsTensor")),
    "set_value": Rule("set_value", "Input", *_REGION),
    "set_value_with_tensor": Rule("set_value", "Input", "ValueTensor", *_REGION),
    "slice": Rule("slice", "Input", *_SLICE[:2]),
    "split": Rule("split", "X", numbers("sections", parts_slot="SectionsTensorList"), number("axis", "AxisTensor")),
    "split_with_num": Rule("split", "X", number("axis", "AxisTensor")),
    "squeeze": Rule("squeeze2", "X", numbers("axes")),
    "strided_slice": Rule("strided_slice", "Input", *_SLICE),
    "tile": Rule("tile", "X", numbers("repeat_times", "RepeatTimes", "repeat_times_tensor")),
    "transpose": Rule("transpose2", "X", rename={"perm": "axis"}),
    "tril": Rule("tril_triu", "X", add={"lower": True}),
    "triu": Rule("tril_triu", "X", add={"lower": False}),
    "unbind": Rule("unbind", "X"),
    "unsqueeze": Rule("unsqueeze2", "X", numbers("axes", "AxesTensor", "AxesTensorList")),
    "unstack": Rule("unstack", "X", results="Y"),
}

_INDEXING = {
    "diag": Rule("diag_v2", "X"),
    "diag_embed": Rule("diag_embed", "Input"),
    "diagonal": Rule("diagonal", "Input"),
    "gather": Rule("gather", "X", "Index", number("axis", "Axis")),
    "gather_nd": Rule("gather_nd", "X", "Index"),
    "gather_tree": Rule("gather_tree", "Ids", "Parents"),
    "index_add": Rule("index_add", "X", "Index", "AddValue"),
    "index_put": Rule("index_put", "x", "indices", "value", results="out"),
    "index_sample": Rule("index_sample", "X", "Index"),
    "index_select": Rule("index_select", "X", "Index", rename={"axis": "dim"}),
    "masked_select": Rule("masked_select", "X", "Mask", results="Y"),
    "nonzero": Rule("where_index", "Condition"),
    "one_hot": Rule("one_hot_v2", "X", number("depth", "depth_tensor")),
    "put_along_axis": Rule(
        "put_along_axis",
        "Input",
        "Index",
        "Value",
        results="Result",
        rename={"axis": "Axis", "reduce": "Reduce", "include_self": "Include_self"},
    ),
    # output_size only tells Paddle what it would otherwise compute.
    "repeat_interleave": Rule(
        "repeat_interleave", "X", rename={"repeats": "Repeats", "axis": "dim"}, drop="output_size"
    ),
    "repeat_interleave_with_tensor_index": Rule(
        "repeat_interleave", "X", "RepeatsTensor", rename={"axis": "dim"}, drop="output_size"
    ),
    "scatter": Rule("scatter", "X", "Ids", "Updates"),
    "scatter_nd_add": Rule("scatter_nd_add", "X", "Index", "Updates"),
    "sequence_mask": Rule("sequence_mask", "X", number("maxlen", "MaxLenTensor"), results="Y"),
    "take_along_axis": Rule("take_along_axis", "Input", "Index", results="Result", rename={"axis": "Axis"}),
}

_CREATION = {
    "empty": Rule("fill_constant", _SHAPE),
    "empty_like": Rule("fill_any_like", "X"),
    "fill": Rule("fill_any_like", "X", number("value", "ValueTensor")),
    "full_batch_size_like": Rule("fill_constant_batch_size_like", "Input"),
    "full_like": Rule("fill_any_like", "X", number("value", "ValueTensor")),
    "full_with_tensor": Rule("fill_constant", number("value", "ValueTensor"), _SHAPE),
    "gaussian": Rule("gaussian_random", _SHAPE),
    "linspace": Rule("linspace", "Start", "Stop", "Num"),
    "numel": Rule("size", "Input"),
    "randint": Rule("randint", _SHAPE),
    "shape": Rule("shape", "Input"),
    "shape64": Rule("shape", "Input", add={"dtype": "int64"}),
    "uniform": Rule("uniform_random", _SHAPE, number("min"), number("max")),
}

_DETECTION = {
    "anchor_generator": Rule("anchor_generator", "Input", results="Anchors Variances"),
    "box_clip": Rule("box_clip", "Input", "ImInfo", results="Output"),
    "box_coder": Rule("box_coder", "PriorBox", "PriorBoxVar", "TargetBox", results="OutputBox"),
    "collect_fpn_proposals": Rule(
        "collect_fpn_proposals",
        "MultiLevelRois",
        "MultiLevelScores",
        "MultiLevelRoIsNum",
        results="FpnRois RoisNum",
        rename={"post_nms_topn": "post_nms_topN"},
    ),
    "distribute_fpn_proposals": Rule(
        "distribute_fpn_proposals", "FpnRois", "RoisNum", results="MultiFpnRois MultiLevelRoIsNum RestoreIndex"
    ),
    "generate_proposals": Rule(
        "generate_proposals_v2",
        "Scores",
        "BboxDeltas",
        "ImShape",
        "Anchors",
        "Variances",
        results="RpnRois RpnRoiProbs RpnRoisNum",
        rename={"pre_nms_top_n": "pre_nms_topN", "post_nms_top_n": "post_nms_topN"},
    ),
    "matrix_nms": Rule("matrix_nms", "BBoxes", "Scores", results="Out Index RoisNum"),
    "multiclass_nms3": Rule("multiclass_nms3", "BBoxes", "Scores", "RoisNum", results="Out Index NmsRoisNum"),
    "nms": Rule("nms", "Boxes", results="KeepBoxesIdxs", rename={"threshold": "iou_threshold"}),
    "prior_box": Rule("prior_box", "Input", "Image", results="Boxes Variances"),
    "roi_align": Rule("roi_align", "X", "ROIs", "RoisNum"),
    "yolo_box": Rule("yolo_box", "X", "ImgSize", results="Boxes Scores"),
}

RULES = _ELEMENTWISE | _NETWORK | _ORDERING | _MOVEMENT | _INDEXING | _CREATION | _DETECTION
