"""The sections of the report that explain the model: its paths, terms and ligands, and example molecules."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from pathboost.molecules.dataset import Dataset
from pathboost.molecules.molecule import Molecule
from pathboost.plots.charts.importance import plot_importance_by_metal, plot_ranking
from pathboost.plots.charts.ligands import ROW_DRAWING_SIZE, plot_ligand_interactions, plot_ligand_ranking
from pathboost.plots.charts.paths import plot_effect_shares, plot_path_effect, plot_path_ranking
from pathboost.plots.charts.waterfall import plot_explanation_waterfall
from pathboost.plots.colouring import colour_molecule, draw_input_molecules
from pathboost.plots.depiction.ligand_sketch import draw_ligand
from pathboost.plots.depiction.term_sketch import draw_path, draw_term
from pathboost.plots.drawing import compute_colour_limit, draw_molecule
from pathboost.plots.report_html import Section, render_figure
from pathboost.study import descriptions, findings, metrics
from pathboost.study.explainer import Explainer
from pathboost.study.levels import Level, Scope
from pathboost.study.ligand_ranking import LIGANDS_PER_PAGE, LigandOrder, sort_ligands
from pathboost.study.scale import format_path

_MAX_PLOTTED_ROWS = 20
_MAX_DESCRIBED_PATHS = 3
_MAX_DESCRIBED_TERMS = 6
_MAX_WATERFALL_BARS = 10
_PATH_DRAWING_SIZE = (320, 240)


def build_importance_section(explainer: Explainer) -> Section:
    """Return the paths, or a note on why there are none, and the terms."""
    return {
        "label": explainer.contribution_label,
        "paths": _build_path_section(explainer) if explainer.has_paths else None,
        "note": findings.NO_PATH_STATISTICS,
        "terms": _build_term_section(explainer),
    }


def build_ligand_section(explainer: Explainer) -> Section | None:
    """Return the findings and the charts of the ligands, or None if the run has no complexes."""
    if explainer.data is None or (effects := explainer.ligands.get_effects(None)).empty:
        return None
    ligands = explainer.ligands
    shown = sort_ligands(effects, LigandOrder.CLEAREST).head(LIGANDS_PER_PAGE)
    drawings = [
        draw_ligand(ligands.get_ligand(key), name, ROW_DRAWING_SIZE) for key, name in shown["name"].items()
    ]
    ranking = plot_ligand_ranking(shown, drawings, explainer.scale, ligands.has_comparable_measurements)
    interactions = ligands.get_interactions(None)
    return {
        "label": explainer.contribution_label,
        "findings": findings.list_ligand_findings(explainer, None),
        "ranking": render_figure(ranking, "ligand-effects"),
        "interactions": render_figure(
            plot_ligand_interactions(interactions, explainer.scale), "ligand-interactions"
        )
        if len(interactions)
        else None,
    }


def build_examples(explainer: Explainer, data: Dataset) -> Iterator[Section]:
    """Yield the molecules with the highest, lowest and worst prediction, with their groups on one colour scale."""
    run = explainer.run
    rows = metrics.get_evaluation_rows(run)
    column = f"p({explainer.target_class})" if run.is_classifier else "prediction"
    quantity = f"probability of {explainer.outcome_label}" if run.is_classifier else "prediction"
    title_by_row = {
        rows[column].idxmax(): f"The highest {quantity}",
        rows[column].idxmin(): f"The lowest {quantity}",
        metrics.rank_worst_predictions(run).index[0]: "The worst miss",
    }
    molecules = [data.molecules[row] for row in title_by_row]
    limits = {
        level: compute_colour_limit(
            (molecule, colour_molecule(explainer, molecule, level)) for molecule in molecules
        )
        for level in Level
    }
    for (row, title), molecule in zip(title_by_row.items(), molecules, strict=True):
        yield {
            "title": title,
            "molecule": molecule,
            "predicted": descriptions.describe_prediction(explainer, molecule),
            "observed": descriptions.describe_observation(run, row),
            "flags": explainer.explain(molecule).flags,
            "inputs": {
                title: Markup(svg) for title, svg in draw_input_molecules(explainer, molecule).items()
            },
            "panels": {
                level.noun: _render_level(explainer, molecule, level, limits[level]) for level in Level
            },
        }


def _build_path_section(explainer: Explainer) -> Section:
    ranking = explainer.get_path_ranking(None).head(_MAX_PLOTTED_ROWS)
    pathless_terms = findings.list_pathless_terms(explainer, None)
    return {
        "findings": findings.list_path_findings(explainer, None),
        "ranking": render_figure(plot_path_ranking(ranking, "absolute", explainer.scale), "path-importance")
        if len(ranking)
        else None,
        "cards": [_build_path_card(explainer, path) for path in ranking.index[:_MAX_DESCRIBED_PATHS]],
        "shares": render_figure(
            plot_effect_shares(explainer.get_effect_shares(None), findings.name_atomless_part(explainer)),
            "shares",
        ),
        "pathless_terms": {title: list(map(format_path, terms)) for title, terms in pathless_terms.items()},
    }


def _build_path_card(explainer: Explainer, path: str) -> Section:
    """Return the sentence, effect curve and terms of `path`, and a drawing of it on a molecule if there is one."""
    row = explainer.get_path_ranking(None).loc[path]
    drawing = draw_path(path, row["elements"])
    for data_row in explainer.find_molecules_with_term(path, None, 1, Level.PATHS).index:
        assert explainer.data is not None
        molecule = explainer.data.molecules[data_row]
        ribbons = [
            (atoms, row["effect"] if row["is_significant"] else 0.0)
            for atoms in explainer.locate(path, molecule, level="path")
        ]
        drawing = draw_molecule(molecule, paths=ribbons, size=_PATH_DRAWING_SIZE, legend=None)
    effect = explainer.get_path_effect(path, None)
    terms = explainer.get_path_terms(path, None).head(_MAX_DESCRIBED_TERMS)
    return {
        "name": format_path(path),
        "description": findings.describe_path(explainer, path, None),
        "drawing": Markup(drawing),
        "figure": render_figure(
            plot_path_effect(effect, explainer.scale, row["is_significant"]), "path-effect"
        )
        if len(effect) > 1
        else "",
        "terms": [
            f"{format_path(term)} ({share:.0%})" for term, share in terms[["path", "share"]].to_numpy()
        ],
    }


def _build_term_section(explainer: Explainer) -> Section:
    ranking = explainer.get_ranking(None, True).head(_MAX_PLOTTED_ROWS)
    rows = [
        {
            "name": format_path(path),
            "drawing": Markup(draw_term(explainer.model.term(path)) or ""),
            "description": descriptions.describe_term(explainer, path),
            "support": row["support"],
            "stability": None
            if pd.isna(row["stability"]) or explainer.verdict.is_failed
            else row["stability"],
        }
        for path, row in ranking.head(_MAX_DESCRIBED_TERMS).iterrows()
    ]
    figures = [plot_ranking(ranking[explainer.importance_kinds[:2]])] if len(ranking) else []
    if figures and len(explainer.metal_counts) > 1:
        by_metal = explainer.get_importance_by_metal("absolute", True)
        figures.append(plot_importance_by_metal(by_metal.reindex(ranking.index, fill_value=0)))
    return {"figures": [render_figure(figure, "term-importance") for figure in figures], "rows": rows}


def _render_level(explainer: Explainer, molecule: Molecule, level: Level, limit: float) -> list[Markup]:
    """Return the drawing and the waterfall of `molecule` at `level`."""
    scale = explainer.scale
    colouring = colour_molecule(explainer, molecule, level)
    drawing = draw_molecule(
        molecule,
        limit=limit,
        legend=scale.axis_title,
        format_value=scale.format_change,
        label_paths=True,
        **colouring,
    )
    table = explainer.get_table(molecule, Scope(level))
    figure = plot_explanation_waterfall(
        table, Scope(level), explainer.explain(molecule).baseline, scale, _MAX_WATERFALL_BARS
    )
    return [Markup(drawing), render_figure(figure, f"waterfall-{level.noun}s")]
