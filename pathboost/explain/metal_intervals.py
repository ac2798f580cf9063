"""The intervals of model files in format 1, which have one width per metal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pathboost.explain.error_distribution import ErrorDistribution, compute_conformal_quantile
from pathboost.explain.intervals import Queries, compute_metal_errors

_MIN_RESIDUALS_PER_METAL = 50  # a metal with this many residuals is calibrated on them alone


@dataclass(frozen=True)
class MetalErrorModel:
    """Absolute out-of-fold residuals in ascending order, and the metal of each."""

    residuals: np.ndarray
    metals: np.ndarray

    def estimate_errors(self, queries: Queries) -> ErrorDistribution:
        """Return the error distribution of each molecule's metal. An unseen metal gets the widest."""
        names, codes = np.unique(self.metals, return_inverse=True)
        scales = np.maximum(compute_metal_errors(codes, self.residuals), np.finfo(float).tiny)
        code_by_metal = {metal: code for code, metal in enumerate(names.tolist())}
        query_codes = np.array([code_by_metal.get(metal, -1) for metal in queries.graphs.metals])
        return _MetalErrorDistribution(
            scales=np.append(scales, scales.max())[query_codes],
            scaled_residuals=np.sort(self.residuals / scales[codes]),
            metal_scales=scales,
            metal_residuals=[self.residuals[codes == code] for code in range(len(names))],
            metal_codes=query_codes,
        )

    def to_record(self) -> dict[str, Any]:
        return {"kind": "metal", "residuals": self.residuals, "metals": self.metals}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(residuals=record["residuals"], metals=record["metals"])


@dataclass(frozen=True)
class _MetalErrorDistribution(ErrorDistribution):
    """Takes the interval of a common metal from that metal's own residuals."""

    metal_scales: np.ndarray
    metal_residuals: list[np.ndarray]
    metal_codes: np.ndarray  # of each molecule; -1 for an unseen metal

    def compute_half_widths(self, coverage: float) -> np.ndarray:
        widths = self.metal_scales * compute_conformal_quantile(self.scaled_residuals, coverage)
        for code, residuals in enumerate(self.metal_residuals):
            if len(residuals) >= max(_MIN_RESIDUALS_PER_METAL, 1 / (1 - coverage)):
                widths[code] = compute_conformal_quantile(residuals, coverage)
        return np.append(widths, widths.max())[self.metal_codes]
