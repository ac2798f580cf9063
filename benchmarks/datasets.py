"""The public data sets and their fixed test rows, from a `shared/data` directory beside the checkout."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold

from pathboost import read_dataset
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.molecule import Molecule

DATA_DIRECTORY = Path(
    os.environ.get("PATHBOOST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
)
TU_SETS = ("MUTAG", "AIDS", "PROTEINS_full", "BZR", "PTC_FM")


class BenchmarkSet(NamedTuple):
    files: tuple[str, ...]
    target: str
    factor: float | None  # to the reported unit; None for classes
    unit: str
    metal: str | None = None  # for a table of ligands


_SETS = {
    "tmphoto": BenchmarkSet(("tmphoto/structures.zip", "tmphoto/properties.csv"), "gap", 1000, "mHa"),
    "tm_gsspin": BenchmarkSet(
        ("tm_gsspin/structures.zip", "tm_gsspin/properties.csv"), "splitting", 1, "kcal/mol"
    ),
    "tmqm": BenchmarkSet(("tmqm/tmQM_X.xyz.gz", "tmqm/tmQM_y.csv"), "HL_Gap", 1000, "mHa"),
    "tmqmg": BenchmarkSet(("tmqmg/structures.xyz.gz", "tmqmg/properties.csv"), "gap", 1000, "mHa"),
    "vaska": BenchmarkSet(("vaska/graphs.zip",), "target_barrier", 1, "kcal/mol"),
    "ESOL": BenchmarkSet(
        ("moleculenet/ESOL_delaney-processed.csv",),
        "measured log solubility in mols per litre",
        1,
        "log units",
    ),
    "irlum": BenchmarkSet(("irlum/IrLumDB.csv",), "Max_wavelength(nm)", 1, "nm", metal="Ir"),
    "arylation": BenchmarkSet(("arylation/aryl-scope-ligand.csv",), "yield", 1, "% yield"),
    "pt_nmr": BenchmarkSet(("pt_nmr/cm_122_dataset.csv",), "Shift", 1, "ppm"),
    "BBBP": BenchmarkSet(("moleculenet/BBBP.csv",), "p_np", None, ""),
}
# The protocols that test every row in turn: the set, its splitter and the column of groups.
_CROSS_VALIDATED = {
    "irlum": ("irlum", KFold(5, shuffle=True, random_state=0), None),
    "irlum_papers": ("irlum", GroupKFold(5), "DOI"),
    "pt_nmr": ("pt_nmr", RepeatedKFold(n_splits=5, n_repeats=3, random_state=0), None),
}


class Split(NamedTuple):
    train: list[Molecule]
    y_train: np.ndarray
    test: list[Molecule]
    y_test: np.ndarray
    unit: str
    columns: tuple[str, ...] = ()  # the SMILES columns that are inputs beside the molecule
    groups: np.ndarray | None = None  # of the training rows


@cache
def read_benchmark_dataset(name: str) -> Dataset:
    """One of the labelled sets, a TU set, or "tmqm_geometries"."""
    if name in _SETS:
        return read_dataset(*(DATA_DIRECTORY / file for file in _SETS[name].files), metal=_SETS[name].metal)
    return read_dataset(DATA_DIRECTORY / "tu" / f"{name}.zip" if name in TU_SETS else DATA_DIRECTORY / name)


def load_split(name: str, target: str | None = None) -> Split:
    """The test rows are the authors' folds 0 and 1 where there are folds, and else every fifth row of the file.

    `target` replaces the benchmark's own, and keeps the unit of the file.
    """
    specification = _SETS[name] if target is None else _SETS[name]._replace(target=target, factor=1, unit="")
    data = _read_labelled_rows(name, specification)
    positions = np.array([origin.position for origin in data.origins])
    is_test = (data.table["fold"] < 2).to_numpy() if "fold" in data.table else positions % 5 == 0
    return _build_split(data, specification, np.flatnonzero(~is_test), np.flatnonzero(is_test))


def load_splits(protocol: str) -> list[Split]:
    """The folds of "irlum", "irlum_papers" or "pt_nmr", or the one split of any other set."""
    if protocol not in _CROSS_VALIDATED:
        return [load_split(protocol)]
    name, splitter, group_column = _CROSS_VALIDATED[protocol]
    data = _read_labelled_rows(name, _SETS[name])
    groups = data.table[group_column].to_numpy(str) if group_column else None
    return [
        _build_split(data, _SETS[name], train, test)._replace(
            groups=None if groups is None else groups[train]
        )
        for train, test in splitter.split(data.molecules, groups=groups)
    ]


def _read_labelled_rows(name: str, specification: BenchmarkSet) -> Dataset:
    return read_benchmark_dataset(name).with_target(
        specification.target, classes=specification.factor is None
    )


def _build_split(data: Dataset, specification: BenchmarkSet, train: np.ndarray, test: np.ndarray) -> Split:
    column = data.table[specification.target]
    y = column.to_numpy() if specification.factor is None else column.to_numpy(float) * specification.factor
    return Split(
        train=[data.molecules[row] for row in train],
        y_train=y[train],
        test=[data.molecules[row] for row in test],
        y_test=y[test],
        unit=specification.unit,
        columns=tuple(data.suggest_input_columns()),
    )
