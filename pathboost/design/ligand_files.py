"""Lists of replacement ligands from files."""

from collections.abc import Iterable
from pathlib import Path

from pathboost.design.replacements import LigandInput, LigandPool, parse_replacement
from pathboost.exceptions import InputError
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.reading import read_dataset


def read_ligand_files(*paths: Path | str) -> tuple[list[LigandInput], list[str]]:
    """Return the ligands in the files, and a message for each row that gives none.

    A row is the SMILES of a free ligand, the structure of a neutral one, or a complex, which gives all of its own.
    """
    data = read_dataset(*paths, metal="", n_jobs=1)
    messages = [str(problem) for problem in data.problems if problem.severity == "error"]
    ligands: list[LigandInput] = []
    for molecule in data:
        cells = [molecule.values.get(title) for title in data.roles.smiles or ["smiles"]]
        if len(molecule.metal_atoms):
            continue
        if texts := [cell for cell in cells if isinstance(cell, str) and cell.strip()]:
            ligands += texts
        elif molecule.charge:
            messages.append(f"{molecule.name}: give a charged ligand as a SMILES, which locates its charge.")
        else:
            ligands.append(to_smiles(molecule))
    return list(dict.fromkeys([*ligands, *LigandPool(data.molecules).ligands])), messages


def fit_ligands(items: Iterable[LigandInput], original: Molecule) -> tuple[list[Molecule], list[str]]:
    """Return the `items` that can replace the ligand `original`, and a message for each of the others."""
    ligands = []
    messages = []
    for item in items:
        try:
            ligands.append(parse_replacement(item, original))
        except InputError as error:
            messages.append(str(error))
    return ligands, messages
