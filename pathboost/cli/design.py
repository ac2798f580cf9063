"""`pathboost design`: scan substituents on a molecule, or rank new complexes toward goals."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pathboost.cli import console, options
from pathboost.cli.outputs import check_csv_output, check_output, write_output
from pathboost.exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd

    from pathboost.molecules.molecule import Molecule

_GOAL_HELP = (
    "One per model, in order: 440..470, 0.5.. (a minimum), ..3 (a maximum), 2.5, 2.5+-0.1, or a class."
)
_REPLACE_HELP = (
    "A ligand of the parent and its list, separated by spaces: SMILES, names, a file, 'data' or 'library'. "
    "Repeatable. By default, each ligand that is not in every complex of --data gets the ligands of --data."
)
_PRINTED_ROW_COUNT = 10


def design(
    models: Annotated[list[Path], Argument(help="Saved models.", exists=True, dir_okay=False)],
    parent: Annotated[str, Option(help="A SMILES, a file with one structure, or a name in --data.")],
    goal: Annotated[list[str] | None, Option(help=_GOAL_HELP)] = None,
    data: Annotated[
        list[Path] | None, Option(exists=True, help="The files of the measured molecules. Repeatable.")
    ] = None,
    replace: Annotated[list[str] | None, Option(metavar="'LIGAND LIST'", help=_REPLACE_HELP)] = None,
    lock: Annotated[list[str] | None, Option(help="Keep this ligand of the parent. Repeatable.")] = None,
    mix_copies: Annotated[
        bool, Option("--mix-copies", help="Replace each copy of a ligand separately.")
    ] = False,
    scan: Annotated[bool, Option("--scan", help="Scan substituents with one model, without goals.")] = False,
    group: Annotated[list[str] | None, Option(help="For --scan: a name or a SMILES. Repeatable.")] = None,
    all_copies: Annotated[
        bool, Option("--all-copies", help="For --scan: change equal ligands together.")
    ] = False,
    value: Annotated[
        list[str] | None,
        Option("--set", metavar="COLUMN=VALUE", help="An input column, the charge or the multiplicity."),
    ] = None,
    top: Annotated[int, Option(min=1, max=1000, help="The length of the short list.")] = 20,
    diverse: Annotated[
        bool, Option("--diverse", help="Prefer candidates that differ from each other.")
    ] = False,
    include_known: Annotated[bool, Option("--include-known", help="Also rank what is in --data.")] = False,
    include_flagged: Annotated[bool, Option("--include-flagged", help="Also rank what is flagged.")] = False,
    count: Annotated[bool, Option("--count", help="Print the number of candidates, and stop.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="A .csv or .sdf file.")
    ] = None,
    as_json: options.AsJson = False,
    n_jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Rank new complexes by their probability of meeting goals, or scan substituents."""
    if scan and (len(models) > 1 or goal or replace or lock or mix_copies or diverse or count):
        raise InputError("--scan takes one model, and none of the options for goals and ligand lists.")
    if not scan and (group or all_copies):
        raise InputError("--group and --all-copies need --scan.")
    if not (scan or count) and len(goal or ()) != len(models):
        raise InputError("Give one --goal per model, such as --goal 440..470, or else --scan.")
    input_files = [*models, *(data or ())]
    with console.show_progress(scheduler) as report_progress:
        from pathboost import load_model
        from pathboost.cli import design_inputs
        from pathboost.design.enumeration import build_candidate_space
        from pathboost.design.ranking import DEFAULT_LIMIT, search_candidates
        from pathboost.design.shortlist import POOL_FACTOR
        from pathboost.design.substituents import DEFAULT_GROUPS, run_scan
        from pathboost.study.design import INDEPENDENCE_NOTE, DesignStudy
        from pathboost.study.run import Run
        from pathboost.study.verdict import describe_verdict

        input_files += design_inputs.list_files([parent, *" ".join(replace or ()).split()])
        if output and output.suffix.lower() == ".sdf":
            check_output(output, input_files)
        else:
            check_csv_output(output, input_files)
        report_progress("Reading")
        runs = [Run.from_model(load_model(path).set_params(n_jobs=n_jobs), path.stem) for path in models]
        for run in runs:
            if (verdict := describe_verdict(run)).is_failed:
                console.print_diagnostic(f"Warning: {run.name}: {verdict.headline} {verdict.detail}")
        measured = design_inputs.read_files(data, runs[0], n_jobs) if data else None
        molecule = design_inputs.read_parent(parent, measured, runs, value or [])
        if scan:
            result = run_scan(runs[0].model, molecule, group or DEFAULT_GROUPS, all_copies=all_copies)
            summary = {"positions": len(result.positions), "rows": len(result.table)}
            table, molecules = result.table, result.molecules
            notes = [f"Scanned {summary['rows']:,} substitutions at {summary['positions']:,} positions."]
        else:
            goals = [design_inputs.parse_goal(text, run) for text, run in zip(goal or (), runs, strict=False)]
            replacements = design_inputs.read_replacements(molecule, replace or [], lock or [], measured)
            space = build_candidate_space(molecule, replacements, mix_copies=mix_copies)
            if count:
                console.print_result(console.to_json({"candidates": len(space)} if as_json else len(space)))
                return
            console.print_diagnostic(f"Candidates: {len(space):,}")
            ranking = search_candidates(
                space,
                goals,
                data=measured,
                limit=min(top * POOL_FACTOR, DEFAULT_LIMIT) if diverse else top,
                include_known=include_known,
                include_flagged=include_flagged,
                callback=lambda counts: report_progress("Ranking", counts.examined / len(space)),
            )
            study = DesignStudy(ranking, runs, space, [measured] if measured else [])
            rows = study.select_rows(top, diverse)
            table = study.build_short_list(rows)
            molecules = [ranking.molecules[row] for row in rows]
            summary = asdict(ranking.counts)
            notes = [ranking.counts.describe(), *[INDEPENDENCE_NOTE] * (len(goals) > 1)]
            if not rows and ranking.counts.flagged:
                notes.append("To see the flagged candidates and their flags, add --include-flagged.")
    _write_results(table, molecules, summary, output, as_json)
    for note in notes:
        console.print_diagnostic(note)


def _write_results(
    table: pd.DataFrame,
    molecules: list[Molecule],
    summary: dict[str, Any],
    output: Path | None,
    as_json: bool,
) -> None:
    """Write `table` to `output`, or as CSV or JSON to standard output."""
    from pathboost.design.export import to_sdf
    from pathboost.molecules.io.export import to_csv

    path = None if str(output) == "-" else output
    if path:
        write_output(path, to_sdf(molecules, table) if path.suffix.lower() == ".sdf" else to_csv(table))
    if as_json:
        console.print_json(summary | ({"output": str(path)} if path else {"results": table}))
    elif not path:
        write_output(None, to_csv(table))
    elif "rank" in table:
        predictions = table.filter(regex=" prediction$").columns
        console.print_table(table[["rank", "probability", *predictions, "name"]].head(_PRINTED_ROW_COUNT))
