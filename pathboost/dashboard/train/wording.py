"""The names of the training settings on the pages, and a one-line description of a run's settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pathboost
from pathboost.study.plan import Grouping, Plan, Split
from pathboost.study.run import Run

SPLIT_LABELS: dict[Split, str] = {
    "auto": "Automatic",
    "random": "At random",
    "per-metal": "At random within each metal",
    "metals": "Whole metals",
    "column": "By a column of the table",
    "nested": "Nested cross-validation",
    "none": "No test set",
}
GROUPING_LABELS: dict[Grouping, str] = {
    "auto": "Automatic",
    "column": "By a column of the table",
    "ligand": "By largest ligand",
    "scaffold": "By scaffold",
    "none": "Only identical molecules",
}
TRANSFORM_LABELS = {"auto": "Automatic", "none": "As it is", "log": "Logarithmic", "logit": "Logit"}
# The estimator parameters that the Train page can set, other than the recipe.
PARAMETER_LABELS = {
    "target_transform": "Scale of the target",
    "columns": "Further inputs",
    "use_charge": "Charge",
    "use_multiplicity": "Multiplicity",
    "use_coordinates": "3D geometry",
    "class_weight": "Class weights",
    "label": "Node label",
    "anchors": "Anchors",
    "max_path_length": "Longest path / atoms",
    "learning_rate": "Learning rate",
    "patience": "Patience / steps",
    "cv": "Folds",
    "max_terms": "Most terms",
    "n_iter": "Fixed steps",
    "separate": "A separate model per metal",
}


def describe_plan(plan: Plan) -> str:
    """Return the recipe, the split and the changed settings: "Classic; 20% test; Fixed steps: 50"."""
    split = replace(plan, parameters={}, seed=0, weight_column=None).summary
    parts = [plan.recipe.title, split, *_describe_parameters(plan.parameters)]
    if plan.weight_column:
        parts.append(f"Weights: {plan.weight_column}")
    if plan.seed:
        parts.append(f"Seed: {plan.seed}")
    return "; ".join(parts)


def describe_run_settings(run: Run) -> str:
    """Return `describe_plan`, or for a run from a model file, which holds no split, the estimator's settings."""
    if run.data is not None:
        return describe_plan(run.plan)
    return "; ".join(
        [run.plan.recipe.title, "from a model file", *_describe_parameters(run.model.get_params())]
    )


def _describe_parameters(parameters: Mapping[str, Any]) -> list[str]:
    """Return "label: value" for each of `PARAMETER_LABELS` that `parameters` sets to other than its default."""
    defaults = pathboost.PathBoostRegressor().get_params()
    return [
        f"{label}: {_format_value(name, parameters[name])}"
        for name, label in PARAMETER_LABELS.items()
        if parameters.get(name) is not None and str(parameters[name]) != str(defaults.get(name))
    ]


def _format_value(name: str, value: Any) -> str:
    if name == "target_transform":
        return TRANSFORM_LABELS[value].lower()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return str(value)
