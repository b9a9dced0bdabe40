"""Convolution and pooling in three dimensions, whose definitions are those in two."""

from lite.core import register

from ..conv.conv2d import Conv2d
from ..conv.transposed import Conv2dTranspose
from ..pool import Pool2d


@register("conv3d")
class Conv3d(Conv2d):
    spatial_rank = 3


@register("conv3d_transpose")
class Conv3dTranspose(Conv2dTranspose):
    spatial_rank = 3


@register("pool3d")
class Pool3d(Pool2d):
    spatial_rank = 3
