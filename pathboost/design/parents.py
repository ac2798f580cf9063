"""The molecule that a design starts from, and its sets of equivalent ligands."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pathboost.estimators.base import BasePathBoost
from pathboost.estimators.dataset_context import read_like_training_table
from pathboost.estimators.inputs import MoleculeInput, MoleculeInputs
from pathboost.exceptions import InputError
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.chemistry.charges import assume_charge
from pathboost.molecules.chemistry.editing import LigandSite, find_ligand_sites, strip_to_connectivity
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.io.convert import as_molecule, as_molecules
from pathboost.molecules.ligands import name_isomer, name_ligand
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.column_detection import require_column
from pathboost.molecules.tables.number_parsing import parse_number

_MAX_CHARGE = 50  # in magnitude; also bounds the multiplicity


class LigandSet(NamedTuple):
    """All copies of one ligand in a complex."""

    ligand: Molecule  # with a name that is unique in the complex
    graph_hash: int
    sites: list[LigandSite]


def to_designable(item: MoleculeInput) -> Molecule:
    """Return the molecule as its SMILES states it: with a charge and any isomer, and with no coordinates."""
    molecule = as_molecule(item)
    if not molecule.is_chemical:
        raise InputError(f"{molecule.name or 'This graph'} is not a molecule: its nodes have no elements.")
    if molecule.coordinates is not None or molecule.node_attributes or molecule.edge_attributes:
        molecule = strip_to_connectivity(molecule)
    return assume_charge(molecule)


def read_designables(items: MoleculeInputs, model: BasePathBoost) -> list[Molecule]:
    """Read `items` as `model` does, table rows and loose ligands included, and apply `to_designable`."""
    return list(map(to_designable, as_molecules(read_like_training_table(items, model.reading_))))


def set_inputs(molecule: Molecule, cells: Mapping[str, str], columns: Sequence[str]) -> Molecule:
    """Return `molecule` with the texts `cells` as its "charge", its "multiplicity" and its values of `columns`."""
    for name, text in cells.items():
        title = require_column(name, [*columns, "charge", "multiplicity"])
        number = parse_number(text)
        if title in columns:
            cell = (text.strip() or None) if number is None else number
            molecule = replace(molecule, values={**molecule.values, title: cell})
        elif not text.strip():
            continue
        elif number is None or number % 1 or abs(number) > _MAX_CHARGE or (title != "charge" and number < 1):
            raise InputError(f"{quote_value(text)} is not a valid {title}.")
        elif title == "charge":
            molecule = replace(molecule, charge=int(number))
        else:
            molecule = replace(molecule, multiplicity=int(number))
    return molecule


def list_ligand_sets(molecule: Molecule) -> list[LigandSet]:
    """Group the ligands of `molecule` by graph. Ligands that bridge metals are not listed."""
    sites = find_ligand_sites([molecule])
    sites_by_hash: dict[int, list[LigandSite]] = {}
    for site, graph_hash in zip(sites, hash_ligands(site.ligand for site in sites), strict=True):
        sites_by_hash.setdefault(graph_hash, []).append(site)
    ligands = name_ligands(copies[0].ligand for copies in sites_by_hash.values())
    return [LigandSet(ligand, *entry) for ligand, entry in zip(ligands, sites_by_hash.items(), strict=True)]


def hash_ligands(ligands: Iterable[Molecule]) -> list[int]:
    """Return the graph hash of each of `ligands`, which may be empty."""
    ligands = list(ligands)
    return compute_graph_hashes(ligands).tolist() if ligands else []


def name_ligands(ligands: Iterable[Molecule]) -> list[Molecule]:
    """Return copies of the distinct `ligands` with unique names."""
    name_counts: Counter[str] = Counter()
    named = []
    for ligand in ligands:
        name = name_ligand(ligand)
        name_counts[name] += 1
        named.append(replace(ligand, name=name_isomer(name, name_counts[name])))
    return named
