"""`pathboost inspect`: list the molecules, columns and problems that are read from files."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pathboost.cli import options
from pathboost.cli.console import exit_on_errors, print_json, print_result, print_table, show_progress
from pathboost.molecules.diagnostics import format_list

if TYPE_CHECKING:
    from pathboost.molecules.dataset import Dataset

_MAX_PRINTED_ROWS = 20


def inspect(
    files: options.Files,
    as_json: Annotated[bool, Option("--json", help="Print every molecule and problem as JSON.")] = False,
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
    """Show what is read from files: the molecules, the role of each column, and every problem."""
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
    with show_progress(scheduler, n_jobs=n_jobs) as report_progress:
        from pathboost.molecules.reading import read_dataset

        report_progress("Reading")
        data = read_dataset(*files, n_jobs=n_jobs, **read_options)
    if as_json:
        print_json(_build_json_summary(data))
    else:
        _print_summary(data)
    if strict:
        exit_on_errors(data.problems)


def _build_json_summary(data: Dataset) -> dict[str, Any]:
    molecules = [
        {
            "id": molecule.name,
            "formula": molecule.formula,
            "metals": molecule.metals,
            "donors": molecule.donors,
            "charge": molecule.charge,
            "multiplicity": molecule.multiplicity,
            "has_geometry": molecule.coordinates is not None,
            "row": molecule.values,
        }
        for molecule in data
    ]
    return {
        "molecules": molecules,
        "columns": asdict(data.roles),
        "column_descriptions": data.describe_columns(),
        "bounds": {title: censoring.tolist() for title, censoring in data.bounds.items()},
        "needs_metal": data.needs_metal,
        "problems": data.problems,
    }


def _print_summary(data: Dataset) -> None:
    import pandas as pd

    targets = data.rank_target_columns()
    first_targets = data.format_table()[targets[:1]]
    rows = [
        (
            molecule.name,
            molecule.formula or f"{molecule.n_atoms} nodes",
            " ".join(molecule.metals),
            " ".join(symbol + (str(n) if n > 1 else "") for symbol, n in Counter(molecule.donors).items()),
            *map(str, first_targets.iloc[row]),
        )
        for row, molecule in enumerate(data.molecules[:_MAX_PRINTED_ROWS])
    ]
    print_table(pd.DataFrame(rows, columns=["id", "formula", "metals", "donors", *targets[:1]]))

    metals = Counter(metal for molecule in data for metal in set(molecule.metals)).most_common()
    titles_by_role = defaultdict(list)
    for title, description in data.describe_columns().items():
        titles_by_role[description].append(title)
    problems = sorted(data.problems, key=lambda problem: (problem.position is not None, problem.severity))
    error_count = sum(problem.severity == "error" for problem in problems)
    geometry_count = sum(molecule.coordinates is not None for molecule in data)
    lines = [
        f"\nMolecules: {len(data):,} read, {geometry_count:,} with a geometry",
        f"Metals: {format_list([f'{metal} {count:,}' for metal, count in metals], 30) or 'none'}",
        "Columns:" if titles_by_role else "Columns: none",
        *(f"  {role}: {format_list(titles, 60)}" for role, titles in titles_by_role.items()),
        f"Possible targets: {format_list(targets, 10) or 'none'}",
        f"Errors (left out): {error_count:,}. Warnings (kept): {len(problems) - error_count:,}.",
        *(f"{problem.severity}: {problem}" for problem in problems[:_MAX_PRINTED_ROWS]),
    ]
    if max(len(data), len(problems)) > _MAX_PRINTED_ROWS:
        lines.append(
            f"The first {_MAX_PRINTED_ROWS} molecules and problems are shown; --json lists them all."
        )
    if data.needs_metal:
        lines.append(options.MISSING_METAL_HINT)
    print_result("\n".join(lines))
