"""The small, medium and large inputs that the timings share, as the files that a user would have."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.datasets import DATA_DIRECTORY, read_benchmark_dataset
from pathboost.locations import ASSETS
from pathboost.paths.counting import count_paths

WORKLOAD_NAMES = ("example", "tmphoto", "geometries")
_PLANTED_PATH_COUNT = 2000
_MIN_SUPPORT = 30
_NOISE = 0.25  # of the signal's spread; at this level, `classic` stops about where the paper's study did


class Workload(NamedTuple):
    files: list[Path]
    target: str


def build_workload(name: str, directory: Path) -> Workload:
    """The geometries have no labels, so a simulated target is written to `directory`."""
    if name == "example":
        return Workload([ASSETS / "example/structures.xyz.gz", ASSETS / "example/properties.csv"], "gap")
    if name == "tmphoto":
        return Workload(
            [DATA_DIRECTORY / "tmphoto/structures.zip", DATA_DIRECTORY / "tmphoto/properties.csv"], "gap"
        )
    table = directory / "simulated.csv"
    if not table.exists():
        _simulate_target().to_csv(table, index=False)
    return Workload([DATA_DIRECTORY / "tmqm_geometries", table], "simulated")


def _simulate_target() -> pd.DataFrame:
    """Many common paths, each with an effect that levels off with its count and falls with its length."""
    molecules = read_benchmark_dataset("tmqm_geometries").molecules
    generator = np.random.default_rng(0)
    read_benchmark_dataset.cache_clear()
    counts, names = count_paths(molecules)
    planted = generator.choice(
        np.flatnonzero((counts > 0).sum(axis=0) >= _MIN_SUPPORT), _PLANTED_PATH_COUNT, replace=False
    )
    lengths = np.array([names[path].count("-") + 1 for path in planted])
    signal = counts[:, planted].astype(float).sqrt() @ (
        generator.standard_normal(_PLANTED_PATH_COUNT) / lengths
    )
    target = signal + _NOISE * signal.std() * generator.standard_normal(len(signal))
    return pd.DataFrame({"id": [molecule.name for molecule in molecules], "simulated": target})
