"""What a model file stores about the run that trained it."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

HASH_DTYPE = "<u4"  # 32 bits are enough to recognise a molecule, and too few to reconstruct one


@dataclass(frozen=True)
class ModelMetadata:
    """The entries of a model's `metadata_` that `save_model` writes. Other model files may lack any of them."""

    name: str  # of the run
    target: str
    unit: str
    scores: dict[str, float]
    is_test_score: bool  # whether `scores` are those of held-out rows, not of training rows
    read_options: dict[str, Any]  # the training data's `Dataset.reading`
    training_hashes: np.ndarray | None  # the graph hashes of the training molecules; None if unknown
    reactant_columns: list[str]  # the columns whose cells are part of those hashes

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Parse a model's `metadata_`."""
        hashes = record.get("training_hashes")
        scores = record.get("run_scores", {})
        return cls(
            name=record.get("run_name", ""),
            target=str(record.get("target") or ""),
            unit=str(record.get("unit") or ""),
            scores={name: math.nan if score is None else score for name, score in scores.items()},
            is_test_score=record.get("run_has_test_rows", False),
            read_options=record.get("reading", {}),
            training_hashes=None if hashes is None else np.frombuffer(base64.b64decode(hashes), HASH_DTYPE),
            reactant_columns=record.get("reactant_columns", []),
        )

    def to_record(self) -> dict[str, Any]:
        """Return the metadata as JSON values, with None for NaN. The keys must not change."""
        record = {
            "run_name": self.name,
            "target": self.target,
            "unit": self.unit,
            "run_scores": {name: None if math.isnan(score) else score for name, score in self.scores.items()},
            "run_has_test_rows": self.is_test_score,
            "reading": self.read_options,
            "reactant_columns": self.reactant_columns,
        }
        if self.training_hashes is not None:
            record["training_hashes"] = base64.b64encode(self.training_hashes.tobytes()).decode()
        return record
