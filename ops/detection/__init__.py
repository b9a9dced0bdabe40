"""Object detection: priors and anchors, box coding, suppression, proposals and regions of interest."""

from . import coding, nms, priors

__all__ = ["coding", "nms", "priors"]
