"""Findings, ligand rankings and scales, on platinum complexes with planted ligand effects."""

import re
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest

from pathboost import Dataset
from pathboost.molecules.io.convert import as_molecule
from pathboost.plots.charts.effect_axis import build_effect_axis
from pathboost.plots.report import render_report
from pathboost.study.descriptions import describe_term
from pathboost.study.explainer import Explainer
from pathboost.study.findings import list_ligand_findings, list_path_findings
from pathboost.study.ligand_ranking import search_ligands
from pathboost.study.plan import Plan
from pathboost.study.run import train
from pathboost.study.scale import EffectScale, ScaleKind, format_count

ANIONS = {"F": 0, "Cl": 0, "Br": 0, "I": -1, "C": 0}
NEUTRAL_LIGANDS = {"N": 0, "O": 0, "P(C)(C)C": 0.5, "n1ccccc1": 0, "S(C)C": 0}


def train_explainer(transform_target, **parameters):
    rows = list(
        product(combinations_with_replacement(ANIONS, 2), combinations_with_replacement(NEUTRAL_LIGANDS, 2))
    )
    molecules = [
        as_molecule("[Pt]({})({})(<-{})<-{}".format(*anions, *neutrals)) for anions, neutrals in rows
    ]
    values = [
        sum(map(ANIONS.get, anions)) + sum(map(NEUTRAL_LIGANDS.get, neutrals)) for anions, neutrals in rows
    ]
    y = transform_target(values + np.random.default_rng(0).normal(0, 0.05, len(rows)))
    return Explainer(
        train(Dataset(molecules, pd.DataFrame({"y": y})), Plan("y", "nM", parameters=parameters))
    )


@pytest.fixture(scope="module")
def logarithmic():
    return train_explainer(lambda values: 100 * np.exp(values), target_transform="log")


def test_findings_state_a_planted_path_as_a_factor(logarithmic):
    findings = list_path_findings(logarithmic, None)
    factor = re.match(
        r"Each Pt–I path lowers the predicted y, multiplying it by (\S+) \(95% interval ×", findings[0]
    )[1]
    assert float(factor) == pytest.approx(np.exp(-1), rel=0.3)
    assert 3 <= len(findings) <= 5 and "nM" not in " ".join(findings)


def test_matched_pairs_are_measured_in_the_scale_of_the_model(logarithmic):
    ligands = logarithmic.ligands
    (key,) = search_ligands(ligands.get_effects(None), " pme3").index
    pairs = ligands.get_pairs(key, None)
    assert len(pairs) == len(NEUTRAL_LIGANDS) - 1
    assert pairs[["measured", "predicted"]].to_numpy() == pytest.approx(0.5, abs=0.08)
    lowering, raising, _ = list_ligand_findings(logarithmic, None)
    assert " I⁻ at ×0." in lowering and " PMe₃ at ×1." in raising


def test_a_failed_model_claims_no_effect():
    explainer = train_explainer(np.random.default_rng(1).permutation)
    assert explainer.verdict.is_failed
    sentences = [*list_path_findings(explainer, None), *list_ligand_findings(explainer, None)]
    sentences += [describe_term(explainer, path) for path in explainer.get_ranking(None, True).index[:3]]
    assert not re.search("raise|lower", " ".join(sentences))
    assert not explainer.ligands.get_effects(None)["is_significant"].any()
    assert render_report(explainer.run).count(explainer.verdict.headline) == 4


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(ScaleKind.AMOUNT, "−0.693 eV"), (ScaleKind.FACTOR, "×0.5"), (ScaleKind.LOG_ODDS, "−0.693 in log-odds")],
)
def test_only_an_amount_has_the_unit_of_the_target(kind, expected):
    assert EffectScale("gap", "eV", kind).format_amount(-np.log(2)) == expected


@pytest.mark.parametrize("limit", [0.001, 0.3, 2, 20])
def test_a_factor_axis_labels_each_tick_with_its_exponential(limit):
    axis = build_effect_axis(EffectScale(kind=ScaleKind.FACTOR), np.array([-limit, limit]), padding=0)
    assert 3 <= len(axis["tickvals"]) <= 9
    assert [float(text[1:]) for text in axis["ticktext"]] == pytest.approx(np.exp(axis["tickvals"]), rel=1e-3)


@pytest.mark.parametrize(
    ("target", "unit", "expected"),
    [("gap", "", "gap"), ("gap", "eV", "gap / eV"), ("gap (eV)", "eV", "gap (eV)")],
)
def test_a_title_states_the_unit_once(target, unit, expected):
    assert EffectScale(target, unit).raw_title == expected


def test_counts_agree_with_their_nouns():
    assert [format_count(1, "term"), format_count(1200, "complex", "complexes")] == [
        "1 term",
        "1,200 complexes",
    ]
