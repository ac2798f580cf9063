"""The result of fitting: all that predictions and explanations are computed from, and that a model file stores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pathboost.boosting.base import CONNECTIVITY, GEOMETRY
from pathboost.boosting.early_stopping import EarlyStopping
from pathboost.boosting.losses import LogLoss
from pathboost.boosting.recipes import RECIPES
from pathboost.estimators.baseline import MetalBaseline
from pathboost.estimators.target_transform import TargetTransform
from pathboost.estimators.training_region import Assessment, TrainingRegion
from pathboost.estimators.validation import Validation
from pathboost.explain.applicability import ApplicabilityDomain
from pathboost.explain.fitted_model import FittedModel
from pathboost.explain.intervals import LocalErrorModel
from pathboost.explain.metal_intervals import MetalErrorModel
from pathboost.molecules.molecule import Molecule
from pathboost.paths.geometry_domain import GeometryDomain
from pathboost.paths.graphs import Graphs, Inputs

type ErrorModel = LocalErrorModel | MetalErrorModel

_ERROR_MODEL_CLASSES: dict[str, type[ErrorModel]] = {"local": LocalErrorModel, "metal": MetalErrorModel}
BATCH_SIZE = 2500  # molecules scored at a time, which bounds the memory of a large screen


class PredictionBatch(NamedTuple):
    """Molecules that the same model predicts."""

    model_name: str  # CONNECTIVITY or GEOMETRY
    rows: np.ndarray  # their indices in the caller's sequence
    graphs: Graphs


@dataclass(frozen=True)
class FittedState:
    """The fitted models of an estimator, with a record of their training."""

    recipe: str
    label: str | None
    inputs: Inputs
    reading: dict[str, Any]  # `Dataset.reading` of the training data; empty if that was no data set
    transform: TargetTransform
    models: dict[str, list[FittedModel]]  # CONNECTIVITY, and GEOMETRY if that is better; one model per output
    domain: ApplicabilityDomain
    geometry_domain: GeometryDomain
    region: TrainingRegion | None  # None for a model file in format 1
    error_models: dict[str, ErrorModel]  # by model name; empty for a classifier, and without cross-validation
    validation: Validation | None
    metal_baseline: MetalBaseline
    history: pd.DataFrame
    m_stop: dict[str, int]
    monitored_rows: str  # the `rows` value in `history` that early stopping monitored, or ""
    stop_metric: str
    early_stopping: EarlyStopping
    interrupted: bool  # by the callback

    @property
    def primary_model_name(self) -> str:
        """The model that importance and the fitted attributes describe: GEOMETRY if there is one."""
        return GEOMETRY if GEOMETRY in self.models else CONNECTIVITY

    @property
    def primary_models(self) -> list[FittedModel]:
        """The model named `primary_model_name`, for each output."""
        return self.models[self.primary_model_name]

    def iter_batches(self, molecules: Sequence[Molecule]) -> Iterator[PredictionBatch]:
        """Split `molecules` into batches. Those with a geometry like the training ones go to any geometry model."""
        for start in range(0, len(molecules), BATCH_SIZE):
            graphs = Graphs(molecules[start : start + BATCH_SIZE], self.inputs)
            uses_geometry = np.zeros(len(graphs), bool)
            if GEOMETRY in self.models and graphs.has_geometry.any():
                uses_geometry = self.geometry_domain.compute_acceptance_mask(graphs)
            for model_name, mask in ((CONNECTIVITY, ~uses_geometry), (GEOMETRY, uses_geometry)):
                rows = np.flatnonzero(mask)
                if mask.all():
                    yield PredictionBatch(model_name, start + rows, graphs)
                elif mask.any():
                    subset = Graphs([graphs.molecules[row] for row in rows.tolist()], self.inputs)
                    yield PredictionBatch(model_name, start + rows, subset)

    def assess(self, model_name: str, graphs: Graphs) -> Assessment:
        """Score `graphs` with the model `model_name`, and compare them with the training data."""
        outputs = self.models[model_name]
        if self.region is None:
            return Assessment(np.column_stack([fitted.predict(graphs) for fitted in outputs]), [], None)
        return self.region.assess(
            model_name,
            outputs,
            graphs,
            is_additive=RECIPES[self.recipe].additive,
            is_classification=self.stop_metric in LogLoss.metric_names,
        )

    def find_flags(
        self, model_name: str, graphs: Graphs, assessment: Assessment | None = None
    ) -> list[list[str]]:
        """Return the reasons not to trust each prediction of the model `model_name`, given any `assessment`."""
        flags = self.domain.find_flags(graphs)
        for row, flag, _ in (assessment or self.assess(model_name, graphs)).findings:
            if flag:
                flags[row].append(flag)
        if model_name == CONNECTIVITY and GEOMETRY in self.models and graphs.has_geometry.any():
            # A geometry with no C-H bond cannot be verified, which is no evidence of another method.
            is_plausible = replace(self.geometry_domain, requires_ch_bond=False).compute_acceptance_mask(
                graphs
            )
            for row in np.flatnonzero(graphs.has_geometry & ~is_plausible).tolist():
                flags[row].append("geometry may be from another method, so predicted from connectivity")
        return flags

    def to_record(self) -> dict[str, Any]:
        """Convert to JSON values and arrays. The keys here and in each part are the file format: never rename one."""
        return {
            "recipe": self.recipe,
            "label": self.label,
            "inputs": self.inputs.to_record(),
            "reading": self.reading,
            "transform": self.transform.to_record(),
            "models": {
                name: [fitted.to_record() for fitted in outputs] for name, outputs in self.models.items()
            },
            "domain": self.domain.to_record(),
            "geometry_domain": self.geometry_domain.to_record(),
            "region": self.region and self.region.to_record(),
            "error_models": {name: each.to_record() for name, each in self.error_models.items()},
            "validation": self.validation and self.validation.to_record(),
            "metals": self.metal_baseline.metals,
            "metal_means": self.metal_baseline.means,
            "history": {name: np.array(column.tolist()) for name, column in self.history.items()},
            "m_stop": self.m_stop,
            "stop_rows": self.monitored_rows,
            "stop_metric": self.stop_metric,
            "stopping": self.early_stopping.to_record(),
            "stopped": self.interrupted,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        model_class = RECIPES[record["recipe"]].model_class
        models = {
            name: [FittedModel.from_record(output, model_class) for output in outputs]
            for name, outputs in record["models"].items()
        }
        return cls(
            recipe=record["recipe"],
            label=record["label"],
            inputs=Inputs.from_record(record["inputs"]),
            reading=dict(record["reading"]),
            transform=TargetTransform.from_record(record["transform"]),
            models=models,
            domain=ApplicabilityDomain.from_record(record["domain"]),
            geometry_domain=GeometryDomain.from_record(record["geometry_domain"]),
            region=record["region"] and TrainingRegion.from_record(record["region"], models),
            error_models={
                name: _ERROR_MODEL_CLASSES[each["kind"]].from_record(each)
                for name, each in record["error_models"].items()
            },
            validation=record["validation"] and Validation.from_record(record["validation"]),
            metal_baseline=MetalBaseline(metals=record["metals"], means=record["metal_means"]),
            history=pd.DataFrame(record["history"]),
            m_stop=record["m_stop"],
            monitored_rows=record["stop_rows"],
            stop_metric=record["stop_metric"],
            early_stopping=EarlyStopping.from_record(record["stopping"]),
            interrupted=record["stopped"],
        )
