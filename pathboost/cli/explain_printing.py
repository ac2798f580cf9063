"""The text that `pathboost explain` prints. This module is imported only when the command runs."""

from typing import Any

import pandas as pd

from pathboost.cli import console
from pathboost.molecules.molecule import Molecule
from pathboost.study.explainer import Explainer
from pathboost.study.findings import list_ligand_findings, list_path_findings
from pathboost.study.levels import Level, Scope
from pathboost.study.ligand_ranking import LigandOrder, sort_ligands
from pathboost.study.scale import format_count


def print_ranking(
    explainer: Explainer, ranking: pd.DataFrame, level: Level, metal: str | None, top: int
) -> None:
    """Print the `top` rows of `ranking`. Paths and ligands follow their findings, and have signed effects."""
    if level is Level.TERMS:
        columns = ["path", "importance", "kind", "support"] + ["stability"] * (
            not explainer.verdict.is_failed
        )
        console.print_table(ranking.head(top)[columns].round(2))
        return
    is_path_level = level is Level.PATHS
    for finding in (list_path_findings if is_path_level else list_ligand_findings)(explainer, metal):
        console.print_result(finding)
    shown = (ranking if is_path_level else sort_ligands(ranking, LigandOrder.CLEAREST)).head(top)
    scale = explainer.scale
    table = shown[["path", "importance"]].round(1) if is_path_level else shown[["name"]].copy()
    table[scale.axis_title] = [
        "" if pd.isna(effect) else scale.format_change(effect) for effect in shown["effect"]
    ]
    table["95% interval"] = list(
        map(scale.format_range, shown["effect_low"], shown["effect_high"], strict=True)
    )
    table["support"] = shown["support"]
    table["significant"] = shown["is_significant"].map({True: "yes", False: "no"})
    if not is_path_level:
        table["SMILES"] = shown["ligand"]
    console.print_result("")
    console.print_table(table)


def print_explanation(
    explainer: Explainer, molecule: Molecule, predicted: dict[str, Any], level: Level, top: int
) -> None:
    """Print `predicted`, a row of `predict_table`, and the `top` largest contributions to it at `level`."""
    prediction = predicted["prediction"]
    if "lower" not in predicted:
        summary = f"{prediction} ({predicted[f'p({prediction})']:.0%})"
    else:
        span = "" if pd.isna(predicted["lower"]) else " (90% interval {lower:.4g} to {upper:.4g})"
        summary = ("{prediction:.4g}" + span).format(**predicted)
    explanation = explainer.explain(molecule)
    console.print_result(
        f"{molecule.name}  {molecule.formula}\nPrediction: {summary}, by the {explanation.model} model"
    )
    for flag in explanation.flags:
        console.print_result(f"Treat with care: {flag}")
    contributions = explainer.get_table(molecule, Scope(level))
    rows = [("baseline", None, explanation.baseline)]
    rows += contributions.head(top)[["name", "value", "contribution"]].itertuples(index=False)
    if len(remaining := contributions["contribution"].iloc[top:]):
        rows.append((format_count(len(remaining), f"other {level.noun}"), None, remaining.sum()))
    rows.append(("total", None, explanation.prediction))
    scale = explainer.scale
    value_title = "count" if level is Level.PATHS else "value"
    table = pd.DataFrame(rows, columns=[level.noun, value_title, scale.axis_title]).astype(
        {value_title: float}
    )
    if scale.is_factor:
        baseline, *changes, total = table[scale.axis_title]
        table[scale.axis_title] = [
            scale.format_level(baseline),
            *map(scale.format_change, changes),
            scale.format_level(total),
        ]
    console.print_table(table.drop(columns=value_title) if level is Level.GROUPS else table)
    console.print_result("")
