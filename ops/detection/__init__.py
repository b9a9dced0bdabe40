"""Object detection: priors and anchors, box coding, suppression, proposals and regions of interest."""

from . import (
    coding,
    correlation,
    deformable,
    nms,
    perspective,
    plain_nms,
    priors,
    proposals,
    pyramid,
    retinanet,
    roi_align,
    yolo,
)

__all__ = [
    "coding",
    "correlation",
    "deformable",
    "nms",
    "perspective",
    "plain_nms",
    "priors",
    "proposals",
    "pyramid",
    "retinanet",
    "roi_align",
    "yolo",
]
