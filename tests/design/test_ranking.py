"""Goals and ranking."""

import numpy as np
import pandas as pd
import pytest

from pathboost import Goal, InputError, PathBoostClassifier, PathBoostRegressor, rank_candidates
from pathboost.design import ranking
from pathboost.design.known import KnownMolecules
from pathboost.design.parents import to_designable
from pathboost.molecules.io.convert import as_molecules


@pytest.fixture(scope="module")
def candidates(example):
    return [to_designable(molecule) for molecule in example.molecules[:100]]


@pytest.fixture(scope="module")
def goals(gap_model, dipole_model):
    return [Goal(gap_model, 2, 3, name="gap"), Goal(dipole_model, maximum=4, name="dipole")]


def test_the_probability_is_the_product_over_goals(candidates, goals):
    table = rank_candidates(candidates, goals, include_flagged=True)
    probabilities = [goal.model.predict_range_probability(candidates, *goal.limits) for goal in goals]
    np.testing.assert_allclose(table["probability"], np.prod(probabilities, axis=0)[table["candidate"]])
    assert len(table) == len(candidates)
    assert table["probability"].is_monotonic_decreasing


def test_chunks_keep_the_best_rows_and_the_whole_pareto_front(candidates, goals, monkeypatch):
    expected = rank_candidates(candidates, goals, include_flagged=True, limit=None)
    points = expected[["gap probability", "dipole probability"]].to_numpy()
    is_dominated = [((points >= point).all(axis=1) & (points > point).any(axis=1)).any() for point in points]
    monkeypatch.setattr(ranking, "_CHUNK_SIZE", 40)
    table = ranking.search_candidates(iter(candidates), goals, include_flagged=True, limit=2).table
    pd.testing.assert_frame_equal(table[:2], expected[:2])
    assert set(table["candidate"][table["is_pareto_optimal"]]) == set(
        expected["candidate"][np.logical_not(is_dominated)]
    )


def test_known_and_flagged_candidates_are_left_out_and_counted(candidates, gap_model, training_data):
    table = rank_candidates([*candidates, "Cl[U]Cl"], Goal(gap_model, 2, name="gap"), data=training_data)
    assert not set(table["candidate"]) & {*range(0, 100, 10), 100}
    assert (table["gap flags"] == "").all()
    assert table.attrs["known"] >= 10
    assert len(table) + table.attrs["known"] + table.attrs["flagged"] == table.attrs["examined"] == 101


def test_a_ranking_with_no_candidate_left_is_an_empty_table(goals):
    table = rank_candidates(["Cl[U]Cl"], goals)
    assert table.empty
    assert table.attrs["flagged"] == 1


def test_the_callback_stops_the_search(candidates, goals, monkeypatch):
    monkeypatch.setattr(ranking, "_CHUNK_SIZE", 40)
    result = ranking.search_candidates(candidates, goals, callback=lambda _: True)
    assert result.is_stopped
    assert result.counts.examined == 40


def test_an_unknown_isomer_matches_every_isomer():
    isomers = as_molecules([f"Cl[Pt{mark}](Cl)([NH3])[NH3]" for mark in ("@SP1", "@SP2", "")])
    assert KnownMolecules(isomers[:1], []).compute_mask(isomers).tolist() == [True, False, True]
    assert KnownMolecules(isomers[2:], []).compute_mask(isomers).all()


def test_a_class_is_a_goal():
    smiles = ["Cl[Pt]Cl", "Br[Pt]Br"]
    model = PathBoostClassifier("classic", n_iter=5).fit(smiles, ["wide", "narrow"])
    table = rank_candidates(smiles, Goal(model, target_class="narrow"))
    assert table["goal 1 prediction"].tolist() == ["narrow", "wide"]


def test_a_target_value_has_the_models_error_as_its_default_tolerance(gap_model):
    error = gap_model.validation_.error
    assert Goal(gap_model, value=2).limits == (2 - error, 2 + error)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"minimum": 3, "maximum": 2},
        {"minimum": 2, "maximum": 2},
        {"minimum": 1, "value": 2},
        {"value": 2, "tolerance": 0},
        {"minimum": np.nan},
        {"minimum": 1, "target_class": "a"},
    ],
)
def test_invalid_goals_are_refused(gap_model, arguments):
    with pytest.raises(InputError):
        Goal(gap_model, **arguments)


def test_dependent_goals_and_uncalibrated_models_are_refused(gap_model):
    with pytest.raises(InputError, match="same model"):
        rank_candidates(["C"], [Goal(gap_model, minimum=1), Goal(gap_model, maximum=2)])
    with pytest.raises(InputError, match="cross-validation"):
        Goal(PathBoostRegressor("classic", n_iter=2).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1]), minimum=1)
