"""Paddle-Lite's names for devices, precisions and layouts, with its numbers for them."""

import enum
from typing import NamedTuple


class _Numbered(enum.Enum):
    def __int__(self) -> int:
        return int(self.value)


class TargetType(_Numbered):
    """A kind of device. lite runs on the CPU, which Host, X86, ARM and Any all stand for."""

    Unk = 0
    Host = 1
    X86 = 2
    ARM = 4
    OpenCL = 5
    Any = 6
    FPGA = 7
    XPU = 9
    BM = 10
    MLU = 11
    RKNPU = 12
    APU = 13
    HUAWEI_ASCEND_NPU = 14
    IMAGINATION_NNA = 15
    INTEL_FPGA = 16
    Metal = 17
    NNAdapter = 18


CPU_TARGETS = (TargetType.Host, TargetType.X86, TargetType.ARM, TargetType.Any)


class PrecisionType(_Numbered):
    """An element type."""

    Unk = 0
    FP32 = 1
    INT8 = 2
    INT32 = 3
    Any = 4
    FP16 = 5
    BOOL = 6
    INT64 = 7
    INT16 = 8
    UINT8 = 9
    FP64 = 10


class DataLayoutType(_Numbered):
    """A layout that Paddle-Lite's kernels work in. lite chooses its own."""

    Unk = 0
    NCHW = 1
    Any = 2
    NHWC = 3
    ImageDefault = 4
    ImageFolder = 5
    ImageNW = 6
    MetalTexture2DArray = 7
    MetalTexture2D = 8


class PowerMode(_Numbered):
    """Which cores Paddle-Lite binds to. lite keeps the setting, and chooses its cores itself."""

    LITE_POWER_HIGH = 0
    LITE_POWER_LOW = 1
    LITE_POWER_FULL = 2
    LITE_POWER_NO_BIND = 3
    LITE_POWER_RAND_HIGH = 4
    LITE_POWER_RAND_LOW = 5


class Place(NamedTuple):
    """Where a script allows kernels to run."""

    target: TargetType
    precision: PrecisionType = PrecisionType.FP32
    layout: DataLayoutType = DataLayoutType.NCHW
    device: int = 0

    def is_valid(self) -> bool:
        """Whether no part of it is unknown."""
        return all(part.name != "Unk" for part in (self.target, self.precision, self.layout))
