"""Upgrading the record of an older model file to the current format."""

from typing import Any

from pathboost.estimators.target_transform import NONE, TargetTransform
from pathboost.paths.geometry_domain import GeometryDomain


def migrate_record(record: dict[str, Any], version: int) -> None:
    """Upgrade `record`, which was stored in format `version`, in place."""
    if version < 2:
        _migrate_from_version_1(record)


def _migrate_from_version_1(record: dict[str, Any]) -> None:
    """Version 1 has no transform, verdict or training region, and keeps residuals by metal in each model."""
    if record["classes"] is None:
        record["parameters"]["target_transform"] = NONE
    state = record["state"]
    state["transform"] = TargetTransform().to_record()
    state["validation"] = None
    state["reading"] = {}
    state["geometry_domain"] = GeometryDomain.from_record(None).to_record()
    state["region"] = None
    state["error_models"] = {}
    for name, outputs in state["models"].items():
        for output in outputs:
            calibration = output.pop("calibration")
            if len(calibration["residuals"]):
                state["error_models"][name] = {"kind": "metal", **calibration}
