"""Fit a recipe repeatedly, each time with new noise and a new split, and record the paths that it selects."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupShuffleSplit

from pathboost.estimators import PathBoostRegressor
from pathboost.exceptions import InputError
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.molecule import Molecule
from pathboost.parallel import map_in_processes, map_until_startup_cost
from pathboost.simulation.designs import Design
from pathboost.simulation.selection import list_step_paths

SIMULATED_RECIPES = ("classic", "enriched")
DEFAULT_PATIENCE = 3  # the paper's early-stopping patience, for the classic recipe


@dataclass(frozen=True)
class Replication:
    """The result of one fit. Paths are named by their elements alone, so that all recipes are scored alike."""

    recipe: str
    noise: float  # the variance
    number: int  # the index of the replication, from 0
    m_stop: int
    test_mse: float
    # Indexed by each path of the model: `updates` (the steps that selected it), `importance` (the top is 100)
    # and `is_significant`.
    paths: pd.DataFrame
    order: list[tuple[str, ...]]  # the paths of each step without early stopping; only at the lowest noise


def replicate(
    design: Design,
    recipes: Sequence[str] = ("classic",),
    replications: int = 200,
    seed: int = 0,
    n_jobs: int | None = None,
    patience: int = DEFAULT_PATIENCE,
) -> Iterator[Replication]:
    """Fit each recipe to `replications` simulated data sets at each noise level.

    Within one replication, all recipes and noise levels share the 80/20 split and the standard normal draws.

    Parameters
    ----------
    design : Design
        The molecules, true paths and noise variances, from `plant`.
    recipes : sequence of {"classic", "enriched"}, default=("classic",)
        The recipes to compare.
    replications : int, default=200
        The number of fits per recipe and noise level.
    seed : int, default=0
        The seed for the noise and the splits.
    n_jobs : int, optional
        The number of processes; by default one per core. An active joblib backend is respected. The results do
        not depend on either.
    patience : int, default=3
        The early-stopping patience of the classic recipe. The enriched recipe uses its own default.

    Returns
    -------
    iterator of Replication
        One item per fit, yielded as the fits finish. Pass them to `Results`.

    Examples
    --------
    >>> from pathboost import load_example
    >>> from pathboost.simulation.designs import plant
    >>> design = plant(load_example().molecules, {"Pt-Cl": 2.0}, size=60)
    >>> [(fit.recipe, fit.number) for fit in replicate(design, replications=2, n_jobs=1)]
    [('classic', 0), ('classic', 1)]
    """
    if not recipes:
        raise InputError("Choose at least one recipe.")
    if not set(recipes) <= set(SIMULATED_RECIPES):
        requested = format_list([quote_value(recipe) for recipe in recipes])
        raise InputError(f"Choose recipes among {' and '.join(SIMULATED_RECIPES)}, not {requested}.")
    if replications < 1:
        raise InputError(f"A simulation needs at least 1 replication, not {replications}.")
    keys = compute_graph_hashes(design.molecules)
    if len(set(keys)) < 10:
        raise InputError(f"A simulation needs at least 10 different molecules, not {len(set(keys))}.")
    tasks = product(range(replications), design.noise, dict.fromkeys(recipes))
    run_task = partial(_run_replication, design, keys, seed, {"classic": patience})
    # Both consume `tasks`: the first runs them in this process until starting workers is worthwhile.
    return chain(map_until_startup_cost(run_task, tasks, n_jobs), map_in_processes(run_task, tasks, n_jobs))


def get_curve_length(design: Design) -> int:
    """Return the number of boosting steps in the precision and recall curves."""
    return 100 + 5 * len(design.truth)


def _run_replication(
    design: Design, keys: np.ndarray, seed: int, patiences: Mapping[str, int], task: tuple[int, float, str]
) -> Replication:
    """Simulate targets and fit one model. `task` is (replication index, noise variance, recipe).

    Molecules with equal `keys` stay on one side of the split. `patiences` overrides a recipe's default patience.
    """
    number, noise, recipe = task
    rng = np.random.default_rng([seed, number])
    y = design.signal + np.sqrt(noise) * rng.standard_normal(len(keys))
    random_state = int(rng.integers(2**31))
    train, test = next(GroupShuffleSplit(1, test_size=0.2, random_state=random_state).split(y, groups=keys))
    train_molecules = [design.molecules[row] for row in train]
    test_molecules = [design.molecules[row] for row in test]
    # The signal is a sum on the target's own scale, and never depends on coordinates.
    model = PathBoostRegressor(
        recipe,
        patience=patiences.get(recipe),
        use_coordinates=False,
        target_transform="none",
        n_jobs=1,
        random_state=random_state,
    ).fit(train_molecules, y[train])
    test_mse = float(np.mean((model.predict(test_molecules) - y[test]) ** 2))

    order = []
    if noise == design.noise[0]:
        unstopped = clone(model).set_params(n_iter=get_curve_length(design)).fit(train_molecules, y[train])
        order = list_step_paths(unstopped, train_molecules)
    paths = _tabulate_paths(model, train_molecules)
    return Replication(recipe, noise, number, model.n_iter_, test_mse, paths, order)


def _tabulate_paths(model: PathBoostRegressor, molecules: Sequence[Molecule]) -> pd.DataFrame:
    """Return the `paths` of a `Replication` for `model`, which was fitted to `molecules`."""
    credited = model.importance(level="path").set_index("path")
    updates = pd.Series(Counter(chain.from_iterable(list_step_paths(model, molecules))), dtype=int)
    names = credited.index.union(updates.index)
    return pd.DataFrame(
        {
            "updates": updates.reindex(names, fill_value=0),
            "importance": credited["importance"].reindex(names, fill_value=0),
            "is_significant": credited["is_significant"].reindex(names, fill_value=False),
        }
    )
