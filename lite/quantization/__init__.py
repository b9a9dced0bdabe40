"""Post-training quantisation. ops/integer/placement.py holds the part that knows particular ops."""

from .quantizer import LayerReport, QuantizationReport, quantize

__all__ = ["LayerReport", "QuantizationReport", "quantize"]
