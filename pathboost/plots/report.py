"""A self-contained HTML report of a run, which needs no network access."""

from collections.abc import Mapping, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from pathboost.molecules.dataset import Dataset
from pathboost.plots.charts import classification
from pathboost.plots.charts.distribution import plot_target_distribution
from pathboost.plots.charts.learning import plot_learning_curves
from pathboost.plots.charts.regression import plot_parity, plot_residuals
from pathboost.plots.report_explanations import build_examples, build_importance_section, build_ligand_section
from pathboost.plots.report_html import Section, render_figure, render_table
from pathboost.plots.templating import TEMPLATES
from pathboost.study import descriptions, metrics, verdict
from pathboost.study.explainer import Explainer
from pathboost.study.grouping import describe_grouping
from pathboost.study.plan import Plan
from pathboost.study.run import Run
from pathboost.study.scale import format_count

_MAX_PANELS = 6  # training stages, or classes
_IMPORTANCE_CALL = '.importance()[["path", "importance"]]'


def render_report(
    run: Run,
    files: Sequence[str | Path] = (),
    read_options: Mapping[str, object] | None = None,
    code: str = "",
) -> str:
    """Return an HTML page with the data, method, scores, paths, ligands and example molecules of `run`.

    The page ends with Python code that reproduces the run. That code passes `files` and `read_options` to
    `read_dataset`, or loads the saved data set if `files` is empty. A non-empty `code` is shown instead.
    """
    model = run.model
    target_classes = model.class_labels_[:_MAX_PANELS] if len(model.class_labels_) > 2 else [None]
    explainers = [Explainer(run, target_class) for target_class in target_classes]
    return TEMPLATES.get_template("report.html").render(
        run=run,
        settings={name: value for name, value in model.get_params(deep=False).items() if value is not None},
        is_test_held_out=model.stop_on == "cv" and not code,
        learning=_build_learning_section(run),
        data=_build_data_section(run, run.data) if run.data is not None else None,
        performance=_build_performance_section(run) if run.data is not None else None,
        importance=[build_importance_section(explainer) for explainer in explainers],
        ligands=list(filter(None, map(build_ligand_section, explainers))),
        verdict=explainers[0].verdict,
        scale=explainers[0].scale,
        format_count=format_count,
        examples=list(build_examples(explainers[0], run.data)) if run.data is not None else [],
        code=code or _generate_reproduction_code(run, files, read_options or {}),
        date=f"{date.today():%d %B %Y}",
        version=version("pathboost"),
        plotly_script=get_plotlyjs(),
    )


def _generate_reproduction_code(
    run: Run, files: Sequence[str | Path], read_options: Mapping[str, object]
) -> str:
    """Return Python code that retrains the model on the same rows, or loads it if `run` has no data."""
    if run.data is None:
        return f'from pathboost import load_model\n\nprint(load_model("model.pathboost"){_IMPORTANCE_CALL})'
    if files:
        arguments = [repr(str(file)) for file in files]
        arguments += [f"{name}={value!r}" for name, value in read_options.items()]
        read_import = "from pathboost import read_dataset"
        read_call = f"read_dataset({', '.join(arguments)})"
    else:
        read_import = "from pathboost.molecules.archive import load_dataset"
        read_call = 'load_dataset("data.npz")  # in the dashboard: Train, Runs, Download, Data'
    defaults = Plan("").to_record()
    plan_arguments = "".join(
        f"    {name}={value!r},\n"
        for name, value in run.plan.to_record().items()
        if value != defaults[name] or name == "seed"
    )
    return (
        f"{read_import}\n"
        "from pathboost.study.metrics import scores\n"
        "from pathboost.study.plan import Plan\n"
        "from pathboost.study.run import train\n\n"
        f"data = {read_call}\n"
        f"plan = Plan(\n{plan_arguments})\n"
        "run = train(data, plan)\n"
        "print(scores(run))\n"
        f"print(run.model{_IMPORTANCE_CALL})"
    )


def _build_data_section(run: Run, data: Dataset) -> Section:
    metals = run.predictions["metal"]
    observed = run.predictions["observed"].to_numpy(str if run.is_classifier else float)
    problems = data.tabulate_problems()
    return {
        "row_count": len(observed),
        "test_count": int(run.is_test.sum()),
        "metal_counts": metals[metals != ""].value_counts().to_dict(),
        "error_count": int((problems["severity"] == "error").sum()),
        "grouping": describe_grouping(data, run.plan),
        "problem_count": len(problems),
        "problem_table": render_table(problems.head(30)),
        "figure": render_figure(
            plot_target_distribution(observed, metals.to_numpy(str), run.axis_title, has_legend=True)
        ),
    }


def _build_learning_section(run: Run) -> Section:
    """Return the learning curves of each training stage, by stage name."""
    model = run.model
    stages = list(model.history_.groupby("stage", sort=False))[:_MAX_PANELS]
    return {
        stage: render_figure(
            plot_learning_curves(history, model.stop_metric_, run.unit, model.m_stop_.get(stage))
        )
        for stage, history in stages
    }


def _build_performance_section(run: Run) -> Section:
    rows = metrics.get_evaluation_rows(run)
    familiar_and_new = verdict.compare_familiar_and_new(run)
    scores_by_metal = metrics.compute_scores_by_metal(run)
    if run.is_classifier:
        figures = [
            classification.plot_roc_curves(rows),
            classification.plot_precision_recall_curves(rows),
            classification.plot_confusion_matrix(rows),
            classification.plot_calibration(rows),
        ]
    else:
        figures = [plot_parity(rows, run.axis_title), plot_residuals(rows, run.axis_title, run.unit)]
    return {
        "scores": render_table(_tabulate_scores(run)),
        "evaluation": run.evaluation.name,
        "bound_count": int((rows["censoring"] != 0).sum()) if "censoring" in rows else 0,
        "familiar_and_new": render_table(familiar_and_new) if len(familiar_and_new) else None,
        "connectivity_note": descriptions.describe_connectivity_error(run),
        "figures": list(map(render_figure, figures)),
        "scores_by_metal": render_table(scores_by_metal.rename(columns=lambda name: _label_score(run, name)))
        if len(scores_by_metal) > 1
        else None,
        "worst_predictions": render_table(metrics.rank_worst_predictions(run).head(8)),
    }


def _tabulate_scores(run: Run) -> pd.DataFrame:
    """Return a column per score, with a row for its value and one for its 95% interval."""
    intervals = verdict.compute_score_intervals(run)
    columns = {"": ["Score", "95% interval"]}
    for name, value in metrics.scores(run).items():
        format_score = "{:.1%}".format if name == "Coverage" else "{:#.4g}".format
        bounds = intervals.get(name, (np.nan, np.nan))
        columns[_label_score(run, name)] = [
            format_score(value) if np.isfinite(value) else "–",
            " to ".join(map(format_score, bounds)) if np.isfinite(bounds).all() else "–",
        ]
    return pd.DataFrame(columns)


def _label_score(run: Run, name: str) -> str:
    return name.replace("Metal-only", run.baseline_label)
