"""Parsing of the parent, the goals and the ligand lists of `pathboost design`."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pathboost.cli import console
from pathboost.design.enumeration import list_default_replacements
from pathboost.design.goals import Goal
from pathboost.design.ligand_files import fit_ligands, read_ligand_files
from pathboost.design.parents import list_ligand_sets, read_designables, set_inputs
from pathboost.design.replacements import (
    LigandInput,
    LigandPool,
    find_ligand_sets,
    select_replacements,
)
from pathboost.design.tables import list_input_columns
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.ligands import build_common_ligands
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.reading import read_dataset
from pathboost.study.run import Run
from pathboost.study.saved import get_prediction_read_options

_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_GOAL_PATTERNS = (
    rf"(?P<minimum>{_NUMBER})?\.\.(?P<maximum>{_NUMBER})?",
    rf">=?(?P<minimum>{_NUMBER})",
    rf"<=?(?P<maximum>{_NUMBER})",
    rf"(?P<value>{_NUMBER})(?:(?:\+-|±)(?P<tolerance>{_NUMBER}))?",
)
_MAX_PRINTED_MESSAGES = 5


def list_files(words: Iterable[str]) -> list[Path]:
    """Return the `words` that are paths of files. `os.path.isfile` also accepts a SMILES too long for a path."""
    return [Path(word) for word in words if os.path.isfile(word)]  # noqa: PTH113


def read_files(paths: Sequence[Path], run: Run, n_jobs: int | None) -> Dataset:
    """Read `paths` as the training data of `run` was read, and print the rows that cannot be used."""
    data = read_dataset(*paths, n_jobs=n_jobs, **get_prediction_read_options(run.model, {}))
    console.print_problems([problem for problem in data.problems if problem.severity == "error"])
    if not len(data):
        raise InputError(f"No molecule could be read from {', '.join(map(str, paths))}.")
    return data


def read_parent(text: str, data: Dataset | None, runs: Sequence[Run], settings: Sequence[str]) -> Molecule:
    """Return the molecule that `text` gives, with the values of `settings`, each "COLUMN=VALUE"."""
    matches = [molecule for molecule in data or () if molecule.name == text]
    if not matches and (paths := list_files([text])):
        matches = read_files(paths, runs[0], n_jobs=1).molecules
    if len(matches) > 1:
        raise InputError(f"--parent must be one molecule, but {quote_value(text)} gives {len(matches):,}.")
    try:
        molecule = matches[0] if matches else read_designables([text], runs[0].model)[0]
    except InputError as error:
        cause = str(error).partition(": ")[2]
        raise InputError(f"--parent is not a file, a name in --data or a SMILES: {cause}") from error
    for note in molecule.notes:
        console.print_diagnostic(f"Warning: the parent: {note}")
    if invalid_settings := [setting for setting in settings if "=" not in setting]:
        raise InputError(f"--set needs COLUMN=VALUE, not {quote_value(invalid_settings[0])}.")
    cells = dict(setting.split("=", 1) for setting in settings)
    molecule = set_inputs(molecule, cells, list_input_columns([run.model for run in runs]))
    return read_designables([replace(molecule, name=molecule.name or "parent")], runs[0].model)[0]


def parse_goal(text: str, run: Run) -> Goal:
    """Parse a `--goal` for the model of `run`."""
    if run.is_classifier:
        return Goal(run.model, target_class=text)
    for pattern in _GOAL_PATTERNS:
        if match := re.fullmatch(pattern, text.replace(" ", "").replace("−", "-")):
            numbers = {name: float(number) for name, number in match.groupdict().items() if number}
            return Goal(
                run.model,
                numbers.get("minimum"),
                numbers.get("maximum"),
                value=numbers.get("value"),
                tolerance=numbers.get("tolerance"),
            )
    raise InputError(f"The goal {quote_value(text)} is not like 440..470, 0.5.., ..3, 2.5 or 2.5+-0.1.")


def read_replacements(
    parent: Molecule, specifications: Sequence[str], locked: Sequence[str], data: Dataset | None
) -> dict[Molecule, list[LigandInput]]:
    """Return the lists of `--replace`, or else the default ones, without those of the `locked` ligands."""
    ligand_sets = list_ligand_sets(parent)
    lists: dict[str, list[LigandInput]] = {}
    if not specifications:
        defaults = list_default_replacements(parent, (data and data.molecules) or None)
        lists = {ligand.name: [*options] for ligand, options in defaults.items()}
    for specification in specifications:
        key, *words = specification.split() or [""]
        for ligand, _, _ in find_ligand_sets(key, ligand_sets):
            items = lists.setdefault(ligand.name, [])
            items += [item for word in words for item in _expand_word(word, ligand, data)]
    locked_names = {each.ligand.name for key in locked for each in find_ligand_sets(key, ligand_sets)}
    return {
        ligand: lists[ligand.name]
        for ligand, _, _ in ligand_sets
        if ligand.name in lists and ligand.name not in locked_names
    }


def _expand_word(word: str, original: Molecule, data: Dataset | None) -> Sequence[LigandInput]:
    """Return the replacements for `original` that one `word` of a list stands for."""
    if word == "library":
        return select_replacements(original, build_common_ligands().values())
    if word == "data":
        if data is None:
            raise InputError("The list 'data' needs --data.")
        return select_replacements(original, LigandPool(data.molecules).ligands)
    if not (paths := list_files([word])):
        return [word]
    items, read_messages = read_ligand_files(*paths)
    ligands, fit_messages = fit_ligands(items, original)
    if messages := read_messages + fit_messages:
        console.print_diagnostic(
            f"Warning: {word}: left out of the list for {original.name}: {len(messages):,}"
        )
        console.print_diagnostic("\n".join(f"  {message}" for message in messages[:_MAX_PRINTED_MESSAGES]))
    return ligands
