"""Simulation designs: real molecules, the true paths with their coefficients, and the noise variances."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.molecule import Molecule
from pathboost.paths.counting import count_paths

MAX_LENGTH = 6  # atoms in a true path
MIN_MOLECULES = 30
DEFAULT_NOISE = (0.2,)  # variances


@dataclass(frozen=True)
class Design:
    """The target is `signal` plus normal noise, whose variance takes each value of `noise` in turn."""

    molecules: list[Molecule]
    truth: pd.DataFrame  # indexed by path: `coefficient`, and how many `molecules` have the path
    signal: np.ndarray  # (molecules,): the sum of coefficient × count over the true paths
    noise: tuple[float, ...] = DEFAULT_NOISE

    def with_noise(self, variances: Sequence[float]) -> Design:
        """Return a copy whose `noise` is the distinct `variances` in ascending order."""
        if not len(variances) or not all(0 <= variance < np.inf for variance in variances):
            raise InputError("Give at least one noise variance, and none that is negative.")
        return replace(self, noise=tuple(sorted(set(variances))))


class Scenario(NamedTuple):
    """The description and the sample size of one of the paper's scenarios."""

    summary: str
    molecule_count: int


SCENARIOS = {
    1: Scenario("Three short nested paths on nickel, each of which leads to the next.", 384),
    2: Scenario("Four longer paths on nickel, the last of them rare, behind two that have no effect.", 311),
    3: Scenario("48 nested paths over many metals, at six levels of noise.", 253),
}


def build_scenario(number: int, molecules: Sequence[Molecule], seed: int = 0) -> Design:
    """Build scenario 1, 2 or 3 of the paper on a sample of `molecules`."""
    if number not in SCENARIOS:
        raise InputError(f"There are scenarios 1, 2 and 3, but no scenario {number}.")
    rng = np.random.default_rng(seed)
    size = SCENARIOS[number].molecule_count
    if number == 3:
        sample = _sample_evenly_by_metal(molecules, size, rng)
        paths = _select_nested_paths(sample, path_count=48)
        return plant(sample, dict.fromkeys(paths), noise=(0.2, 0.5, 0.8, 1.1, 1.4, 1.7), seed=seed)
    nickel = [molecule for molecule in molecules if molecule.metals == ["Ni"]]
    if len(nickel) < MIN_MOLECULES:
        raise InputError(
            f"Scenario {number} needs at least {MIN_MOLECULES} nickel complexes, and there are {len(nickel)}."
        )
    if number == 1:
        return plant(nickel, {"Ni": 2.13, "Ni-N": 1.42, "Ni-N-C": 0.92}, size=size, seed=seed)
    truth = {"Ni-N-C": 0.75, "Ni-N-C-C": 0.53, "Ni-N-C-C-C": 0.55, "Ni-N-C-C-C-Br": 0.47}
    nickel = [nickel[row] for row in rng.permutation(len(nickel))]
    has_root, has_rare = _count_named_paths(nickel, ["Ni-N-C", "Ni-N-C-C-C-Br"]).T > 0
    # As in the paper, 48 complexes have no signal, and at least two have the rare path.
    rows = np.r_[np.flatnonzero(has_rare)[:2], np.flatnonzero(~has_root)[:48], np.flatnonzero(has_root)]
    return plant([nickel[row] for row in pd.unique(rows)[:size]], truth)


def plant(
    molecules: Sequence[Molecule],
    paths: Mapping[str, float | None],
    noise: Sequence[float] = DEFAULT_NOISE,
    size: int | None = None,
    seed: int = 0,
) -> Design:
    """Create a design whose signal is the sum of coefficient × count over `paths`.

    Parameters
    ----------
    molecules : sequence of Molecule
        The molecules to simulate targets for. At least 30 are needed.
    paths : mapping of str to float or None
        The coefficient of each true path. A path starts at a metal and has up to 6 atoms. None draws the
        coefficient by the paper's rule: uniform from 2 to 3, divided by the number of atoms in the path.
    noise : sequence of float, default=(0.2,)
        The variances of the normal noise. Each is simulated in turn.
    size : int, optional
        Sample this many of the molecules that contain the metal of a true path. By default all are used.
    seed : int, default=0
        The seed for the drawn coefficients and the sample.

    Returns
    -------
    Design
        With the sampled `molecules`, the `truth` table, the `signal` and the `noise` variances.

    Examples
    --------
    >>> from pathboost import load_example
    >>> design = plant(load_example().molecules, {"Pt-N-C": 0.8, "Pt-Cl": None}, size=60)
    >>> len(design.molecules), design.truth.index.tolist()
    (60, ['Pt-N-C', 'Pt-Cl'])
    """
    rng = np.random.default_rng(seed)
    names = [_normalize_path_name(path) for path in paths]
    if not names:
        raise InputError("Choose at least one path to plant.")
    if len(set(names)) < len(names):
        raise InputError(f"Each path can be planted only once, but there are {format_list(names)}.")
    drawn = rng.uniform(2, 3, len(names)) / [name.count("-") + 1 for name in names]
    coefficients = np.where(
        [value is None for value in paths.values()], drawn, np.array([*paths.values()], float)
    )
    if not (np.isfinite(coefficients) & (coefficients != 0)).all():
        raise InputError("Each coefficient must be a finite number other than 0.")
    if size is not None:
        metals = {name.split("-")[0] for name in names}
        pool = [molecule for molecule in molecules if metals.intersection(molecule.metals)] or molecules
        molecules = [pool[row] for row in rng.permutation(len(pool))[: max(size, 0)]]
    if len(molecules) < MIN_MOLECULES:
        raise InputError(
            f"A simulation needs at least {MIN_MOLECULES} molecules, and this one has {len(molecules)}."
        )
    counts = _count_named_paths(molecules, names)
    support = np.count_nonzero(counts, axis=0)
    if not support.all():
        absent = format_list(
            [quote_value(name) for name, count in zip(names, support, strict=True) if not count]
        )
        raise InputError(
            f"None of the {len(molecules):,} molecules in the simulation has {absent}. "
            f"A path starts at a metal and has up to {MAX_LENGTH} atoms, such as Ni-N-C."
        )
    truth = pd.DataFrame({"coefficient": coefficients, "molecules": support}, pd.Index(names, name="path"))
    return Design(list(molecules), truth, counts @ coefficients).with_noise(noise)


def count_path_support(molecules: Sequence[Molecule]) -> pd.Series:
    """Return the number of molecules that contain each path that `plant` accepts, in descending order."""
    counts, names = count_paths(molecules, MAX_LENGTH)
    return pd.Series((counts > 0).sum(axis=0), names, dtype=int).sort_values(ascending=False, kind="stable")


def _normalize_path_name(path: str) -> str:
    """Return the standard spelling of `path`: "ni–n–c", "Ni N C" and "(Ni, N, C)" all give "Ni-N-C"."""
    return "-".join(symbol.capitalize() for symbol in re.findall(r"\w+", path))


def _count_named_paths(molecules: Sequence[Molecule], paths: list[str]) -> np.ndarray:
    """Return the counts of `paths`, of shape (molecules, paths), with 0 for a path that never occurs."""
    counts, names = count_paths(molecules, MAX_LENGTH)
    columns = pd.Index(names).get_indexer(paths)
    selected = np.zeros((len(molecules), len(paths)))
    selected[:, columns >= 0] = counts[:, columns[columns >= 0]].toarray()
    return selected


def _sample_evenly_by_metal(
    molecules: Sequence[Molecule], size: int, rng: np.random.Generator
) -> list[Molecule]:
    """Sample `size` complexes of a single metal element, round-robin over the twelve most frequent metals."""
    metals = pd.Series(["+".join(molecule.metals) for molecule in molecules])
    metals = metals.iloc[rng.permutation(len(molecules))]
    metals = metals[metals.str.isalpha()]
    if len(metals) < MIN_MOLECULES:
        raise InputError(
            f"Scenario 3 needs at least {MIN_MOLECULES} one-metal complexes, and there are {len(metals)}."
        )
    metals = metals[metals.isin(metals.value_counts().index[:12])]
    ranks = metals.groupby(metals).cumcount().sort_values(kind="stable")
    return [molecules[row] for row in ranks.index[:size]]


def _select_nested_paths(molecules: Sequence[Molecule], path_count: int) -> list[str]:
    """Grow a chain of nested paths per metal, round-robin, until there are `path_count` paths in all.

    Each step adds the extension whose support is closest to half that of its prefix.
    """
    paths = count_path_support(molecules).sort_index().to_frame("support")
    paths["prefix"] = paths.index.str.rpartition("-").get_level_values(0)
    paths["deviation"] = (paths["support"] / paths["prefix"].map(paths["support"]) - 0.5).abs()
    chains = [[metal] for metal in paths.index[paths["prefix"] == ""]]
    paths = paths[paths["support"] > 1]
    for chain in chains * path_count:
        if sum(map(len, chains)) >= path_count:
            break
        extensions = paths[paths["prefix"].isin(chain) & ~paths.index.isin(chain)]
        if len(extensions):
            # The penalty of 0.25 favours extending the chain's last path over branching from an earlier one.
            chain.append((extensions["deviation"] + 0.25 * (extensions["prefix"] != chain[-1])).idxmin())
    return [path for chain in chains for path in chain]
