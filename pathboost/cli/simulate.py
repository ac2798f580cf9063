"""`pathboost simulate`: plant paths in real molecules, and see how many are found."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from pathboost.cli import options
from pathboost.cli.console import print_json, print_problems, show_progress
from pathboost.cli.outputs import check_output, write_output
from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value

_TABLE_NAMES = ("overview", "paths", "replications", "curves")


def simulate(
    files: Annotated[
        list[Path] | None, Argument(help="The molecules. By default, the example.", exists=True)
    ] = None,
    scenario: Annotated[int | None, Option(help="The paper's scenario 1 (the default), 2 or 3.")] = None,
    path: Annotated[
        list[str] | None, Option(help="Plant this instead: Pt-N-C, or Pt-N-C=0.8. Repeatable.")
    ] = None,
    noise: Annotated[list[float] | None, Option(help="A noise variance. Repeatable.")] = None,
    molecules: Annotated[int, Option(help="With --path, the most molecules to draw.")] = 300,
    recipe: Annotated[list[str] | None, Option(help="classic (the default) or enriched. Repeatable.")] = None,
    replications: Annotated[int, Option(help="The paper used 200.")] = 20,
    patience: Annotated[int, Option(min=1, help="The patience of classic's stopping.")] = 3,
    output: Annotated[
        Path | None, Option("--output", "-o", file_okay=False, help="A directory for the full tables.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: options.AsJson = False,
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
    n_jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Simulate a target from known paths, and score how well they are recovered."""
    if path and scenario is not None:
        raise InputError("Give either --scenario or --path, not both.")
    output_paths = {name: output / f"simulation_{name}.csv" for name in _TABLE_NAMES if output}
    for file in output_paths.values():
        file.parent.mkdir(parents=True, exist_ok=True)
        check_output(file, files or [])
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
    with show_progress(scheduler) as report_progress:
        from pathboost import load_example, read_dataset
        from pathboost.molecules.io.export import to_csv
        from pathboost.simulation import designs
        from pathboost.simulation.replications import replicate
        from pathboost.simulation.summary import Results
        from pathboost.study.scale import format_count

        report_progress("Reading")
        data = read_dataset(*files, n_jobs=n_jobs, **read_options) if files else load_example()
        print_problems([problem for problem in data.problems if problem.severity == "error"])
        if path:
            design = designs.plant(
                data.molecules, dict(map(_parse_planted_path, path)), size=molecules, seed=seed
            )
        else:
            design = designs.build_scenario(1 if scenario is None else scenario, data.molecules, seed)
        design = design.with_noise(noise) if noise else design

        recipes = list(dict.fromkeys(name.lower() for name in recipe or ["classic"]))
        fits = []
        fit_count = replications * len(recipes) * len(design.noise)
        report_progress("Simulating", 0)
        for fit in replicate(design, recipes, replications, seed=seed, n_jobs=n_jobs, patience=patience):
            fits.append(fit)
            report_progress(f"Simulating. {len(fits):,} of {fit_count:,} fits.", len(fits) / fit_count)
    results = Results(design, fits)
    overview = results.overview()
    paths = results.paths()
    if as_json:
        summary = {"molecules": len(design.molecules), "overview": overview, "paths": paths}
        print_json(summary | {"problems": data.problems})
    else:
        echo(f"{len(design.molecules):,} molecules, {format_count(len(design.truth), 'planted path')}")
        for table in (overview, paths.groupby("recipe").head(len(design.truth) + 6)):
            means = table.loc[:, ~table.columns.str.endswith("_sd")]
            echo("\n" + means.to_string(index=False, float_format="{:.2f}".format, na_rep=""))
    if output:
        tables = (overview, paths, results.fits, results.curves())
        for file, table in zip(output_paths.values(), tables, strict=True):
            write_output(file, to_csv(table))


def _parse_planted_path(text: str) -> tuple[str, float | None]:
    """Parse a `--path` value, "Pt-N-C" or "Pt-N-C=0.8", into the path and its coefficient."""
    name, _, coefficient = text.partition("=")
    try:
        return name, float(coefficient) if coefficient else None
    except ValueError:
        raise InputError(f"The coefficient in {quote_value(text)} is not a number such as 0.8.") from None
