#!/bin/sh
# Converts the models that make_models.py saved in the folder $1. See README.md.
set -e
models=$1
convert() {
    model=$1 name=$2 targets=$3
    shift 3
    paddle_lite_opt --model_file="$models/$model/model.pdmodel" --param_file="$models/$model/model.pdiparams" \
        --optimize_out="$(dirname "$0")/$model.$name" --valid_targets="$targets" "$@"
}
touch "$models/loop/model.pdiparams"
convert convnet arm arm
convert convnet opencl opencl,arm
convert convnet fp16 arm --enable_fp16=true
convert convnet weights8 arm --quant_model=true --quant_type=QUANT_INT8
convert int8 arm arm
convert int8 x86 x86
convert attention arm arm
convert sparse arm arm --sparse_model=true --sparse_threshold=0.5
convert loop arm arm
export PADDLE_LITE_MODEL_VERSION1=1
convert convnet version1 x86 --quant_model=true --quant_type=QUANT_INT16
