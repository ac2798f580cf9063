"""`pathboost fit`: train a model, report its error, and save it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from pathboost.cli import console, options, training
from pathboost.cli.outputs import check_output, find_unused_path
from pathboost.exceptions import InputError


def fit(
    files: options.Files,
    target: training.Target = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", dir_okay=False, help="By default model.pathboost, or the next free name."),
    ] = None,
    unit: training.Unit = "",
    classes: training.Classes = None,
    as_json: options.AsJson = False,
    recipe: training.Recipe = "enriched",
    column: training.InputColumns = None,
    target_transform: training.TargetTransform = None,
    group_by: training.GroupBy = None,
    shuffle_check: Annotated[
        bool, Option("--shuffle-check", help="Also refit 19 times on shuffled targets.")
    ] = False,
    learning_curve: Annotated[
        bool, Option("--learning-curve", help="Also refit on fewer molecules: would more data help?")
    ] = False,
    compare_groups: Annotated[
        bool, Option("--compare-groups", help="Also cross-validate by source, ligand and scaffold.")
    ] = False,
    weight_column: Annotated[str | None, Option(help="A column of row weights.")] = None,
    n_iter: Annotated[
        int | None, Option(help="Take this many steps, without cross-validation.", min=1)
    ] = None,
    max_terms: Annotated[int | None, Option(help="The most terms, for a compact model.", min=1)] = None,
    max_path_length: Annotated[int | None, Option(help="In atoms; 6 by default.", min=1)] = None,
    learning_rate: Annotated[float | None, Option(help="The shrinkage of each step.")] = None,
    patience: Annotated[int | None, Option(help="Stop after this many steps with no gain.", min=1)] = None,
    cv: Annotated[int | None, Option(help="The number of folds; 5 by default.", min=2)] = None,
    separate: Annotated[
        bool, Option("--separate", help="A stop for each metal (classic, attributes).")
    ] = False,
    label: Annotated[str | None, Option(help="The node attribute to label paths by.")] = None,
    anchor: Annotated[list[str] | None, Option(help="A label that paths start from. Repeatable.")] = None,
    no_charge: Annotated[bool, Option("--no-charge", help="Do not use the charge.")] = False,
    no_multiplicity: Annotated[bool, Option("--no-multiplicity", help="Do not use the spin state.")] = False,
    no_coordinates: Annotated[bool, Option("--no-coordinates", help="Do not use the geometry.")] = False,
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
    """Train a model on all rows, and report its cross-validated error."""
    path = output or find_unused_path(Path("model.pathboost"))
    check_output(path, files)
    if n_iter and (shuffle_check or learning_curve or compare_groups):
        raise InputError("These checks need cross-validation, which --n-iter skips.")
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
    settings = {
        "recipe": recipe.lower(),
        "n_iter": n_iter,
        "max_terms": max_terms,
        "max_path_length": max_path_length,
        "learning_rate": learning_rate,
        "patience": patience,
        "cv": cv,
        "separate": separate,
        "label": label,
        "anchors": anchor or None,
        "use_charge": not no_charge,
        "use_multiplicity": not no_multiplicity,
        "use_coordinates": not no_coordinates,
        "n_jobs": n_jobs,
    }
    with console.show_progress(scheduler, n_jobs=n_jobs) as report_progress:
        from pathboost import read_dataset
        from pathboost.cli import fit_summary
        from pathboost.study.plan import Plan
        from pathboost.study.saved import save_model
        from pathboost.study.splits import needs_nested_validation

        report_progress("Reading")
        data = read_dataset(*files, n_jobs=n_jobs, **read_options)
        plan = Plan(
            **training.resolve_target(data, target, classes, unit),
            **training.resolve_split(data, test_share, test_column, test_value),
            **training.resolve_groups(data, group_by),
            weight_column=weight_column,
            seed=seed,
            parameters={name: value for name, value in settings.items() if value is not None}
            | training.build_input_parameters(column, target_transform),
        )
        if (
            plan.split == "none"
            and test_share is None
            and needs_nested_validation(data.with_target(plan.target, plan.classes), plan)
        ):
            plan = replace(plan, split="nested")
        run = training.train_with_progress(data, plan, report_progress)
        if run.model.stopped_ and path.exists():  # never overwrite a model with an interrupted one
            path = find_unused_path(path.with_stem(f"{path.stem}-stopped"))
        save_model(run, path.resolve(), read_options)
        result = fit_summary.summarize_run(run, path)
        if not run.model.stopped_:
            result |= fit_summary.run_checks(
                run,
                report_progress,
                shuffle_check=shuffle_check,
                learning_curve=learning_curve,
                compare_groups=compare_groups,
            )

    console.print_problems(result["problems"])
    if as_json:
        console.print_json(result)
    else:
        fit_summary.print_summary(result)
    if run.model.stopped_:
        raise Exit(console.EXIT_INTERRUPTED)
    if strict:
        console.exit_on_errors(result["problems"])
