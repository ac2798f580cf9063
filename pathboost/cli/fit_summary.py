"""The result of `pathboost fit`, as JSON values and as text."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from pathboost.cli.console import ProgressReporter, print_result, print_table
from pathboost.cli.training import describe_column_roles
from pathboost.study import diagnostics
from pathboost.study.metrics import get_validation_errors, scores
from pathboost.study.run import Evaluation, Run
from pathboost.study.verdict import compare_familiar_and_new, compute_score_intervals, describe_verdict

_METRIC_TITLES = {"mae": "MAE", "rmse": "RMSE", "log_loss": "Log loss", "error_rate": "Error rate"}


def summarize_run(run: Run, path: Path) -> dict[str, Any]:
    """Return the result of `fit`, as `--json` prints it."""
    assert run.data is not None
    model = run.model
    verdict = describe_verdict(run)
    path_columns = ["path", "importance", "effect", "effect_low", "effect_high", "support", "is_significant"]
    return {
        "model": str(path),
        "target": run.target,
        "unit": run.unit,
        "classes": model.class_labels_ or None,
        "recipe": model.recipe,
        "columns": describe_column_roles(run.data, run.plan),
        "group_by": run.plan.group_noun or None,
        "target_transform": model.target_transform_,
        "target_transform_summary": model.target_transform_summary_,
        "training_rows": (~run.is_test).sum(),
        "test_rows": run.is_test.sum(),
        "rows_left_out": sum(problem.severity == "error" for problem in run.data.problems),
        "steps": model.n_iter_,
        "terms": model.n_terms_,
        "stopped": model.stopped_,
        "verdict": {
            "kind": verdict.kind.name.lower(),
            "headline": verdict.headline,
            "detail": verdict.detail,
        },
        "validation": model.validation_ and asdict(model.validation_),
        "cross_validation": get_validation_errors(model),
        "baseline": run.baseline_label,
        "test": scores(run) if run.evaluation is Evaluation.TEST else None,
        "nested_cross_validation": scores(run) if run.evaluation is Evaluation.NESTED else None,
        "score_intervals": compute_score_intervals(run),
        "familiar_and_new": compare_familiar_and_new(run),
        "paths": model.importance(level="path").head(10)[path_columns],
        "importance": model.importance().head(10)[["path", "importance", "support"]],
        "problems": run.data.problems,
    }


def run_checks(
    run: Run,
    report_progress: ProgressReporter,
    *,
    shuffle_check: bool,
    learning_curve: bool,
    compare_groups: bool,
) -> dict[str, Any]:
    """Run the requested checks, and return their entries of the result."""

    def on_progress(fraction: float, message: str) -> None:
        report_progress(message, fraction)

    result: dict[str, Any] = {}
    if shuffle_check:
        check = diagnostics.run_shuffled_target_check(run, callback=on_progress)
        result["shuffle_check"] = check._asdict() | {"p_value": check.p_value, "summary": check.summary}
    if learning_curve:
        result["learning_curve"] = diagnostics.compute_learning_curve(run, on_progress)
    if compare_groups:
        result["groupings"] = diagnostics.compare_groupings(run, on_progress)
    return result


def print_summary(result: dict[str, Any]) -> None:
    """Print the result of `summarize_run` and `run_checks` as text."""
    unit_note = f" (errors in {result['unit']})" if result["unit"] and result["classes"] is None else ""
    kind = "numbers" if result["classes"] is None else f"{len(result['classes'])} classes"
    print_result(
        "Learned {target} ({kind}) from {training_rows:,} molecules; {test_rows:,} held out, "
        "{rows_left_out:,} left out.\nRecipe {recipe}. Steps: {steps:,}. Terms: {terms:,}.".format(
            kind=kind, **result
        )
    )
    if result["target_transform"] != "none":
        print_result(result["target_transform_summary"])
    print_result("\n{headline}\n{detail}".format(**result["verdict"]))
    _print_section(f"Cross-validated{unit_note}", result["cross_validation"].rename(columns=_METRIC_TITLES))
    if held_out_scores := result["test"] or result["nested_cross_validation"]:
        rows = [
            (name.replace("Metal-only", result["baseline"]), score, *result["score_intervals"].get(name, ()))
            for name, score in held_out_scores.items()
        ]
        table = pd.DataFrame(rows).rename(columns=dict(enumerate(["score", "value", "95% from", "to"])))
        title = "On the test rows" if result["test"] else "By repeated nested cross-validation"
        _print_section(title + unit_note, table.dropna(subset="value"))
        _print_section("Familiar and new chemistry", result["familiar_and_new"])
    elif result["cross_validation"].empty:
        print_result("\nThe error is unknown: --n-iter skips cross-validation, and there are no test rows.")
    if "groupings" in result:
        _print_section(f"Cross-validated by what is held out{unit_note}", result["groupings"])
    if "learning_curve" in result:
        _print_section(f"Error against the number of molecules{unit_note}", result["learning_curve"])
        print_result(diagnostics.describe_learning_curve(result["learning_curve"]))
    if "shuffle_check" in result:
        print_result("\n" + result["shuffle_check"]["summary"])
    if result["verdict"]["kind"] != "not_better":
        scale_note = (
            ""
            if result["target_transform"] == "none"
            else f" (effects on the {result['target_transform']} scale)"
        )
        _print_section(f"The most important paths{scale_note}", result["paths"].round({"importance": 1}))
        _print_section("The most important terms", result["importance"].round(1))
    stopped_note = ", as it was when training was stopped" if result["stopped"] else ""
    print_result(f"\nSaved {result['model']}{stopped_note}.")


def _print_section(title: str, table: pd.DataFrame) -> None:
    if len(table):
        print_result(f"\n{title}")
        print_table(table)
