import numpy as np
import pytest

from pathboost.plots.charts.teaching import plot_candidate_tree, plot_count_matrix, plot_gains, plot_stump
from pathboost.simulation.lesson import STEP_COUNT, prepare_lesson


@pytest.fixture(scope="module", params=[0.3, 0.5, 1.0])
def lesson(request):
    return prepare_lesson(request.param)


def test_lesson_matches_the_estimator(lesson):
    assert [step.path for step in lesson.steps] == lesson.model.steps_["path"].tolist()
    np.testing.assert_allclose(lesson.get_predictions(STEP_COUNT), lesson.model.predict(lesson.molecules))
    for kind, importance in lesson.compute_importance(STEP_COUNT).items():
        expected = lesson.model.importance(kind).set_index("path")["importance"]
        np.testing.assert_allclose(importance, expected.reindex(importance.index, fill_value=0), atol=1e-4)


def test_steps_match_the_formulas_on_the_page(lesson):
    for number, step in enumerate(lesson.steps[2:], 3):
        has_metal = step.counts[step.metal] > 0
        above = has_metal & (step.counts[step.path] >= int(step.threshold) + 1)
        sides = [step.residuals[rows] for rows in (has_metal & ~above, above)]
        rate = lesson.model.learning_rate
        assert [step.left, step.right] == pytest.approx([rate * side.mean() for side in sides])
        assert step.gains.max() == pytest.approx(sum(len(side) * side.mean() ** 2 for side in sides))
        assert step.absolute == pytest.approx(
            lesson.compute_squared_error(number - 1) - lesson.compute_squared_error(number)
        )
        assert (step.relative < 1e-9) == (len(lesson.find_best_paths(number)) > 1)


def test_gain_formula_holds_at_every_step(lesson):
    for number, step in enumerate(lesson.steps, 1):
        gain = sum(len(side) * side.mean() ** 2 for side in lesson.split_residuals(number))
        rate = 1 if step.forced else lesson.model.learning_rate
        assert step.gains[step.path] == pytest.approx(gain)
        assert step.absolute == pytest.approx(rate * (2 - rate) * gain)


def test_figures_show_every_candidate_at_every_step(lesson):
    for number, step in enumerate(lesson.steps, 1):
        candidates = step.counts.shape[1]
        assert plot_count_matrix(step, lesson.names, revealed=False).data[0].z.shape == (10, candidates)
        assert len(plot_gains(step).data[0].x) == candidates
        assert len(plot_stump(step, lesson.names).data[1].x) == 5
        nodes = plot_candidate_tree(lesson.steps[:number]).data[1:]
        assert sum(len(kind.x) for kind in nodes) == candidates + len(step.new_paths)
