"""`pathboost report`: one HTML file on a saved model, or on a model that is trained for it."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from pathboost.cli import console, options, training
from pathboost.cli.outputs import check_output, find_unused_path, write_output
from pathboost.exceptions import InputError

if TYPE_CHECKING:
    from pathboost.estimators.base import BasePathBoost
    from pathboost.molecules.dataset import Dataset
    from pathboost.study.run import Run


def report(
    files: Annotated[
        list[Path], Argument(help="A saved model and data to judge it on, or either alone.", exists=True)
    ],
    target: training.Target = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", dir_okay=False, help="By default report.html, or the next free name."),
    ] = None,
    unseen: Annotated[
        bool, Option("--unseen", help="The model, saved from Python, was trained on none of these rows.")
    ] = False,
    unit: training.Unit = "",
    classes: training.Classes = None,
    as_json: options.AsJson = False,
    recipe: training.Recipe = "enriched",
    column: training.InputColumns = None,
    target_transform: training.TargetTransform = None,
    group_by: training.GroupBy = None,
    seed: training.Seed = 0,
    test_share: training.TestShare = None,
    test_column: training.TestColumn = None,
    test_value: training.TestValues = None,
    smiles: options.Smiles = None,
    id: options.Id = None,
    charge: options.Charge = None,
    multiplicity: options.Multiplicity = None,
    metal: options.Metal = None,
    oxidation_state: options.OxidationState = None,
    counterion: options.Counterion = None,
    donors: options.Donors = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    join_by_position: options.JoinByPosition = False,
    strict: options.Strict = False,
    n_jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write an HTML report. Without a saved model, one is trained and scored on held-out rows."""
    path = output or find_unused_path(Path("report.html"))
    check_output(path, files)
    models = [file for file in files if _is_model_file(file)]
    sources = [file for file in files if file not in models]
    if len(models) > 1:
        raise InputError(f"A report is about one model, but there are {len(models)}.")
    input_parameters = training.build_input_parameters(column, target_transform)
    has_training_options = input_parameters or group_by or seed or recipe != "enriched" or classes is not None
    if models and (test_share or test_column or test_value or has_training_options):
        raise InputError(
            f"{models[0].name} is already trained, so the options for training and splitting do not apply."
        )
    read_options = options.build_read_options(
        smiles,
        id,
        charge,
        multiplicity,
        join_by_position,
        metal=metal,
        oxidation_state=oxidation_state,
        counterion=counterion,
        donors=donors,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        header_row=header_row,
    )
    with console.show_progress(scheduler, n_jobs=n_jobs) as report_progress:
        from pathboost import load_model, read_dataset
        from pathboost.plots.report import render_report
        from pathboost.study.metrics import scores
        from pathboost.study.plan import Plan
        from pathboost.study.saved import get_prediction_read_options
        from pathboost.study.verdict import describe_verdict

        report_progress("Reading")
        model = load_model(models[0]).set_params(n_jobs=n_jobs) if models else None
        if model is not None and sources:
            read_options = get_prediction_read_options(model, read_options)
        data = read_dataset(*sources, n_jobs=n_jobs, **read_options) if sources else None
        code = ""
        if model is None:
            assert data is not None
            plan = Plan(
                **training.resolve_target(data, target, classes, unit),
                **training.resolve_split(data, test_share, test_column, test_value, default="auto"),
                **training.resolve_groups(data, group_by),
                seed=seed,
                parameters={"recipe": recipe.lower()}
                | input_parameters
                | ({"n_jobs": n_jobs} if n_jobs else {}),
            )
            run = training.train_with_progress(data, plan, report_progress)
        else:
            report_progress("Predicting")
            run = _evaluate_saved_model(model, models[0], data, target=target, unseen=unseen)
            code = _generate_evaluation_code(models[0], sources, read_options, run.target, unseen)
        run.plan = replace(run.plan, unit=unit or run.unit)
        report_progress("Writing the report")
        write_output(path, render_report(run, sources, read_options, code).encode("utf-8", "replace"))

    problems = run.data.problems if run.data is not None else []
    test_row_count = int(run.is_test.sum())
    test_scores = scores(run) if run.evaluation.is_held_out else {}
    console.print_problems(problems)
    result = {"report": str(path), "target": run.target, "unit": run.unit, "rows": len(run.predictions)}
    verdict = describe_verdict(run)
    result |= {"evaluation": run.evaluation.name.lower(), "verdict": verdict.kind.name.lower()}
    if as_json:
        console.print_json(
            result | {"test_rows": test_row_count, "test": test_scores or None, "problems": problems}
        )
    else:
        scope = f"on {test_row_count:,} test rows" if test_row_count else "by nested cross-validation"
        headline = [f"{name} {scope}: {value:.4g}." for name, value in test_scores.items()]
        console.print_result(" ".join([verdict.headline, *headline[:1], f"Saved {path}."]))
    if run.model.stopped_ and not models:
        raise Exit(console.EXIT_INTERRUPTED)
    if strict:
        console.exit_on_errors(problems)


def _is_model_file(file: Path) -> bool:
    if file.suffix.lower() == ".pathboost":
        return True
    return zipfile.is_zipfile(file) and zipfile.Path(file, "model.json").exists()


def _evaluate_saved_model(
    model: BasePathBoost,
    file: Path,
    data: Dataset | None,
    target: str | None,
    unseen: bool,
) -> Run:
    """Predict `data`, if there is any, with the `model` that was loaded from `file`."""
    from pathboost.study import saved
    from pathboost.study.run import Run

    if data is None:
        return Run.from_model(model, file.stem)
    metadata = saved.read_metadata(model)
    if not target and not metadata.target:
        raise InputError(f"{file.name} does not say what it predicts. Name the column with --target.")
    if not unseen and metadata.training_hashes is None:
        console.print_diagnostic(
            f"Warning: {file.name} does not say which molecules trained it, so all rows count as training rows. "
            "If none of them trained it, add --unseen."
        )
    return saved.judge(model, file.stem, data, target, unseen)


def _generate_evaluation_code(
    model: Path, files: list[Path], read_options: dict[str, Any], target: str, unseen: bool
) -> str:
    """Return the Python code that reproduces the report of a saved model."""
    lines = [
        "import pathboost",
        "",
        f"model = pathboost.load_model({str(model)!r})",
        "print(model.importance())",
    ]
    if files:
        arguments = [repr(str(file)) for file in files]
        arguments += [f"{key}={value!r}" for key, value in read_options.items()]
        lines[1:1] = ["from pathboost.study.metrics import scores", "from pathboost.study.saved import judge"]
        lines.append(f"data = pathboost.read_dataset({', '.join(arguments)})")
        lines.append(f"print(scores(judge(model, {model.stem!r}, data, {target!r}, unseen={unseen})))")
    return "\n".join(lines)
