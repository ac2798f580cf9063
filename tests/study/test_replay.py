import numpy as np
import pytest

from pathboost.boosting.recipes import RECIPES
from pathboost.estimators.checkpoints import CheckpointProgress
from pathboost.study.plan import Plan
from pathboost.study.replay import build_replay
from pathboost.study.run import train


@pytest.fixture(scope="module")
def data(example):
    return example.subset(slice(120))


@pytest.mark.parametrize("recipe", RECIPES)
def test_frames_are_the_models_of_the_learning_curve(data, recipe):
    def rank_paths(progress):
        if isinstance(progress, CheckpointProgress):
            progress.checkpoints.build_checkpoint(progress.m_stop).rank_paths()

    parameters = {"patience": 5, "cv": 2, "use_coordinates": False, "target_transform": "none"}
    plan = Plan("gap", parameters=parameters | {"recipe": recipe})
    run = train(data, plan, callback=rank_paths)
    assert run.predictions.equals(train(data, plan).predictions)

    replay = build_replay(run, lambda fraction, message: False)
    assert replay.steps[0] == 0 and replay.steps[-1] == run.model.m_stop_[replay.stage]
    assert replay.rank_paths(0, "absolute").empty
    test_rows = np.flatnonzero(run.is_test)
    checkpoint = replay.checkpoints[-1]
    predictions = [checkpoint.explain_atoms(data.molecules[row])[0] for row in test_rows]
    curve = run.model.history_.set_index(["stage", "rows", "step"])["mae"]
    expected_error = curve[replay.stage, "test", replay.steps[-2]]
    assert abs(predictions - data.table["gap"][test_rows]).mean() == pytest.approx(expected_error, rel=1e-3)


def test_a_stopped_replay_has_no_result(data):
    run = train(data, Plan("gap", parameters={"n_iter": 5}))
    assert build_replay(run, lambda fraction, message: True) is None
