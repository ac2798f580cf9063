"""The one-sided loss of censored targets, in every recipe."""

import numpy as np
import pytest

from pathboost.boosting.base import CONNECTIVITY, CV, TRAIN, EvalSet, Options, Task
from pathboost.boosting.folds import Folds
from pathboost.boosting.losses import SquaredError, compute_errors, compute_gradient, compute_residuals
from pathboost.boosting.recipes import RECIPES
from pathboost.molecules.io.convert import as_molecules
from pathboost.paths.graphs import Graphs, Inputs


@pytest.mark.parametrize(
    ("censoring", "score", "expected"), [(0, 3, -2), (1, 3, 0), (1, -1, 2), (-1, 3, -2), (-1, -1, 0)]
)
def test_a_satisfied_bound_has_no_residual(censoring, score, expected):
    loss = SquaredError()
    targets, scores, bounds = np.ones(1), np.array([score], float), np.array([censoring])
    (code,) = loss.compute_row_codes(bounds)
    assert compute_residuals(targets, scores, bounds) == expected
    assert compute_gradient(code, 1.0, float(score))[0] == expected
    assert compute_errors(code, 1.0, float(score)) == (expected**2, abs(expected))
    assert loss.sum_errors(targets, scores, np.ones(1), bounds).tolist() == [expected**2, abs(expected)]


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("name", RECIPES)
def test_loose_bounds_are_ignored_and_tight_bounds_are_learned(name, side):
    molecules = as_molecules(["Cl[Pt]Cl"] * 10 + ["Br[Pt]Br"] * 30 + ["I[Pt]I"] * 10)
    graphs = Graphs(molecules, Inputs(6))
    targets = side * np.repeat([-1.0, 0.5, -2.0, 1.0], [10, 10, 20, 10])[None]
    censoring = np.repeat([0, side], [20, 30]).astype(np.int8)
    eval_sets = (EvalSet(graphs, targets, censoring),)
    folds = Folds.from_labels(np.arange(50) % 2)
    task = Task(graphs, targets, np.ones(50), folds, SquaredError(), eval_sets, censoring)
    (learner,) = RECIPES[name].create_learners(task, Options(0.5, n_iter=100))
    (stage,) = learner.stages
    *_, curve = iter(lambda: learner.advance(stage), None)
    scores = learner.build_results({stage: curve.steps[-1]})[CONNECTIVITY].model.predict(graphs)
    assert side * scores[10] > 0.25  # exact targets of -2 would give -1.17
    assert side * scores[-1] > 0.6
    error = np.abs(compute_residuals(targets[0], scores, censoring)).mean()
    assert curve.errors[-1, [TRAIN, CV + 1], 1] == pytest.approx([error, error], abs=1e-4)
    assert curve.errors[-1, CV, 1] < 0.3
