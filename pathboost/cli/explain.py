"""`pathboost explain`: what a model has learned, or why it predicts what it does for some molecules."""

import os
import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pathboost.cli import console, options
from pathboost.cli.outputs import check_csv_output, find_unused_path, write_output
from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import Problem, format_list, quote_value

if TYPE_CHECKING:
    import pandas as pd

    from pathboost.estimators.base import BasePathBoost
    from pathboost.molecules.molecule import Molecule
    from pathboost.study.explainer import Explainer
    from pathboost.study.levels import Level

_MAX_PRINTED_MOLECULES = 20


class LevelOption(StrEnum):
    """The values of --level. "group" is a synonym of "ligand", for molecules with no metal."""

    TERM = "term"
    PATH = "path"
    LIGAND = "ligand"
    GROUP = "group"


def explain(
    model: options.ModelFile,
    molecules: Annotated[
        list[str] | None,
        Argument(help="Files or SMILES. With none, the model's most important terms or paths are listed."),
    ] = None,
    level: Annotated[
        LevelOption, Option(case_sensitive=False, help="Sum the terms by path, or by ligand or other group.")
    ] = LevelOption.TERM,
    rank: Annotated[
        bool, Option("--rank", help="Rank over all the molecules, instead of explaining each one.")
    ] = False,
    name: Annotated[list[str] | None, Option(help="Only the molecule with this id. Repeatable.")] = None,
    top: Annotated[int, Option(min=1, help="The rows to print. CSV and JSON hold them all.")] = 10,
    kind: Annotated[
        str, Option(help="Of importance: absolute, relative, contribution or subtree.")
    ] = "absolute",
    metal: Annotated[str | None, Option(help="Importance for this metal alone.")] = None,
    target_class: Annotated[
        str | None, Option("--class", help="The class whose log-odds are explained; by default the last.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="A CSV file for the full table.")
    ] = None,
    drawings: Annotated[
        Path | None,
        Option(file_okay=False, help="A folder for an SVG of each molecule, coloured at this level."),
    ] = None,
    as_json: options.AsJson = False,
    smiles: options.Smiles = None,
    id: options.Id = None,
    charge: options.Charge = None,
    multiplicity: options.Multiplicity = None,
    ligand_metal: options.LigandMetal = None,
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
    """Decompose predictions by ligand, path or term, or list those that matter most."""
    arguments = molecules or []
    is_ranking = rank or not arguments
    is_group_level = level in (LevelOption.LIGAND, LevelOption.GROUP)
    if not is_ranking and (metal or kind != "absolute"):
        raise InputError(
            "--metal and --kind apply to a ranking, so give them without molecules, or with --rank."
        )
    if not arguments and (name or drawings or smiles or rank or is_group_level):
        raise InputError(
            'Give the molecules after the model: pathboost explain MODEL FILE, or MODEL "SMILES".'
            + " Add --rank to rank their ligands." * is_group_level
        )
    # Unlike Path.exists, this does not fail on a SMILES that is too long for a file name.
    files = [Path(text) for text in arguments if os.path.exists(text)]  # noqa: PTH110
    smiles_arguments = [text for text in arguments if Path(text) not in files]
    csv_path = check_csv_output(output, [model, *files])
    read_options = options.build_read_options(
        smiles,
        id,
        charge,
        multiplicity,
        join_by_position,
        metal=ligand_metal,
        oxidation_state=oxidation_state,
        counterion=counterion,
        donors=donors,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        header_row=header_row,
    )
    with console.show_progress(scheduler, n_jobs=n_jobs) as report_progress:
        import pandas as pd

        from pathboost import Dataset, load_model
        from pathboost.cli.explain_printing import print_explanation, print_ranking
        from pathboost.molecules.io.export import to_csv
        from pathboost.study.explainer import Explainer
        from pathboost.study.levels import Level
        from pathboost.study.run import Run

        run = Run.from_model(load_model(model).set_params(n_jobs=n_jobs), model.stem)
        if target_class is not None and not run.is_classifier:
            raise InputError(f"--class is for a classifier, but {model.name} predicts a number.")
        report_progress("Reading")
        selected, problems = _read_molecules(run.model, files, read_options, name or [])
        selected += [_parse_smiles_argument(text, run.model) for text in smiles_arguments]
        data = Dataset(selected, pd.DataFrame(index=range(len(selected)))) if rank else None
        explainer = Explainer(run, target_class, data=data)
        table_level = (
            Level.GROUPS if is_group_level else Level.PATHS if level is LevelOption.PATH else Level.TERMS
        )
        report_progress("Explaining")
        metal = _resolve_metal(run.model, metal)
        ranking = (
            _build_ranking(explainer, table_level, kind.lower(), metal) if is_ranking else pd.DataFrame()
        )
        if output:
            table = (
                _join_list_columns(ranking)
                if is_ranking
                else explainer.build_contribution_table(selected, level=table_level)
            )
            write_output(csv_path, to_csv(table))
        if drawings:
            _write_drawings(explainer, selected, table_level, drawings, report_progress)
        printed = [] if is_ranking else selected if as_json else selected[:_MAX_PRINTED_MOLECULES]
        explained = _explain_molecules(explainer, printed, table_level, report_progress)

    console.print_problems(problems)
    verdict = explainer.verdict
    if verdict.is_failed:
        console.print_diagnostic(
            f"{verdict.headline} {verdict.detail} These figures are no evidence of any effect."
        )
    if as_json:
        result: dict[str, Any] = {
            "target": run.target,
            "scale": explainer.contribution_label,
            "verdict": verdict.headline,
        }
        result |= (
            {"ligands" if is_group_level else "importance": ranking}
            if is_ranking
            else {"molecules": explained}
        )
        console.print_json(result | ({"problems": problems} if arguments else {}))
    elif csv_path or not output:
        if is_ranking:
            print_ranking(explainer, ranking, table_level, metal, top)
        for molecule, predicted in zip(printed, explained, strict=True):
            print_explanation(explainer, molecule, predicted, table_level, top)
        if not is_ranking and len(selected) > len(printed):
            console.print_result(
                f"These are the first {len(printed)} of {len(selected):,}. Use --name, --output or --json."
            )
    if strict:
        console.exit_on_errors(problems)


def _read_molecules(
    model: BasePathBoost, files: list[Path], read_options: dict[str, Any], names: list[str]
) -> tuple[list[Molecule], list[Problem]]:
    """Read `files` and return the molecules called `names` (all if empty), with their problems."""
    from pathboost import read_dataset
    from pathboost.study.saved import get_prediction_read_options

    if not files:
        return [], []
    data = read_dataset(*files, n_jobs=model.n_jobs, **get_prediction_read_options(model, read_options))
    if not names:
        return data.molecules, data.problems
    selected = []
    for name in names:
        exact = [molecule for molecule in data if molecule.name == name]
        matches = exact or [molecule for molecule in data if molecule.name.casefold() == name.casefold()]
        if not matches:
            known = format_list([quote_value(molecule.name) for molecule in data])
            causes = (str(problem) for problem in data.problems if problem.name == name)
            raise InputError(
                next(causes, f"No molecule is called {quote_value(name)}. The names are {known}.")
            )
        selected += matches
    selected_names = {molecule.name for molecule in selected}
    return selected, [problem for problem in data.problems if problem.name in selected_names]


def _parse_smiles_argument(text: str, model: BasePathBoost) -> Molecule:
    from pathboost.estimators.dataset_context import read_like_training_table
    from pathboost.molecules.io.convert import as_molecule

    try:
        (item,) = read_like_training_table([text], model.reading_)
        return replace(as_molecule(item), name=text)
    except InputError as error:
        raise InputError(
            f"There is no file {quote_value(text)}, and as a SMILES it fails: {error}"
        ) from error


def _resolve_metal(model: BasePathBoost, metal: str | None) -> str | None:
    """Return `metal` as the model spells it. An unknown one is returned unchanged, for the model to reject."""
    return next((name for name in model.metals_ if metal and name.casefold() == metal.casefold()), metal)


def _build_ranking(explainer: Explainer, level: Level, kind: str, metal: str | None) -> pd.DataFrame:
    """Return the whole ranking at `level`, as the CSV and JSON outputs hold it."""
    from pathboost.study.findings import NO_PATH_STATISTICS
    from pathboost.study.levels import Level

    if level is Level.TERMS:
        return explainer.get_importance(kind, metal)
    if level is Level.PATHS:
        if not explainer.has_paths:
            raise InputError(f"{NO_PATH_STATISTICS} Name their files after the model, and add --rank.")
        return explainer.get_path_importance(kind, metal)
    effects = explainer.ligands.get_effects(metal)
    if effects.empty:
        raise InputError(
            f"These molecules have no ligands on {metal or 'a metal'}, so there are none to rank."
        )
    return effects.drop(columns=["pairs", "difference", "difference_low", "difference_high"])


def _explain_molecules(
    explainer: Explainer, molecules: list[Molecule], level: Level, report_progress: console.ProgressReporter
) -> list[dict[str, Any]]:
    """Return a dictionary per molecule, as `--json` prints it: its prediction, terms and atom values.

    At the level of paths or groups, it also has that table.
    """
    from pathboost.study.levels import Level

    rows = explainer.model.predict_table(molecules).to_dict("records") if molecules else []
    for index, (molecule, row) in enumerate(zip(molecules, rows, strict=True)):
        report_progress(f"Explaining {molecule.name}", index / len(molecules))
        explanation = explainer.explain(molecule)
        row |= {"formula": molecule.formula, "flags": explanation.flags}
        row |= {"baseline": explanation.baseline, "total": explanation.prediction, "terms": explanation.terms}
        row |= {"elements": molecule.elements, "atoms": explanation.atoms}
        if level is not Level.TERMS:
            row[level.value.lower()] = explanation.paths if level is Level.PATHS else explanation.groups
    return rows


def _join_list_columns(ranking: pd.DataFrame) -> pd.DataFrame:
    """Convert the list-valued columns of an importance table to text, for CSV."""
    separators = {"elements": " ", "same_as": "; "}
    return ranking.assign(
        **{name: ranking[name].map(text.join) for name, text in separators.items() if name in ranking}
    )


def _write_drawings(
    explainer: Explainer,
    molecules: list[Molecule],
    level: Level,
    directory: Path,
    report_progress: console.ProgressReporter,
) -> None:
    """Write an SVG of each molecule to `directory`, on one colour scale, without replacing any file."""
    from pathboost.plots.colouring import colour_molecule
    from pathboost.plots.drawing import compute_colour_limit, draw_molecule

    coloured = [(each, colour_molecule(explainer, each, level)) for each in molecules]
    limit = compute_colour_limit(coloured)
    scale = explainer.scale
    directory.mkdir(parents=True, exist_ok=True)
    for number, (molecule, colouring) in enumerate(coloured, start=1):
        report_progress(f"Drawing {molecule.name}", number / len(coloured))
        stem = re.sub(r"[^\w-]+", "_", molecule.name).strip("_")[:50]
        drawing = draw_molecule(
            molecule,
            limit=limit,
            legend=scale.axis_title,
            format_value=scale.format_change,
            label_paths=True,
            **colouring,
        )
        write_output(find_unused_path(directory / f"{number}_{stem}.svg"), drawing.encode())
