"""The names of ligands, and a library of replacements: common ligands, and frequent ligands of a data set."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import networkx as nx
import numpy as np
from rdkit import Chem, rdBase

from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.chemistry.editing import PLACEHOLDER_METAL, find_ligand_sites
from pathboost.molecules.chemistry.rdkit_conversion import to_rdkit
from pathboost.molecules.ligand_names import COMMON_LIGAND_SMILES, OTHER_LIGAND_SMILES
from pathboost.molecules.molecule import Molecule

_MAX_SAMPLED_MOLECULES = 3000  # an evenly spaced sample of this size contains every frequent ligand
_MAX_DATASET_LIGANDS_PER_DENTICITY = 40
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Library:
    """Candidate ligands for substitution, indexed by denticity.

    A ligand is a `Molecule` whose atom 0 is a placeholder for the metal, bonded to the donor atoms.

    Parameters
    ----------
    molecules : sequence of Molecule, default=()
        Complexes whose most frequent ligands, up to 40 per denticity, are added to the built-in ones.

    Examples
    --------
    >>> from pathboost import load_example
    >>> from pathboost.molecules.ligands import Library, build_common_ligands
    >>> library = Library(load_example().molecules[:50])
    >>> hydride = next(iter(build_common_ligands().values()))
    >>> [ligand.name for ligand in library.list_alternatives(hydride)[:3]]
    ['F⁻', 'Cl⁻', 'Br⁻']
    """

    def __init__(self, molecules: Sequence[Molecule] = ()) -> None:
        self._by_hash = dict(build_common_ligands())
        self._by_denticity: dict[tuple[int, int], list[Molecule]] = {}
        for ligand in self._by_hash.values():
            self._by_denticity.setdefault(compute_denticity(ligand), []).append(ligand)
        sample = molecules[:: len(molecules) // _MAX_SAMPLED_MOLECULES + 1]
        if sample and (sites := find_ligand_sites(sample)):
            self._add_frequent_ligands([site.ligand for site in sites])

    def _add_frequent_ligands(self, ligands: list[Molecule]) -> None:
        """Add the distinct new `ligands` by descending frequency, up to the limit per denticity."""
        hashes = compute_graph_hashes(ligands).tolist()
        first_occurrences = dict(zip(hashes[::-1], ligands[::-1], strict=True))
        added_counts: Counter[tuple[int, int]] = Counter()
        name_counts: Counter[str] = Counter()
        for graph_hash, _ in Counter(hashes).most_common():
            ligand = first_occurrences[graph_hash]
            key = compute_denticity(ligand)
            if graph_hash not in self._by_hash and added_counts[key] < _MAX_DATASET_LIGANDS_PER_DENTICITY:
                added_counts[key] += 1
                name = name_ligand(ligand)
                name_counts[name] += 1
                self._by_hash[graph_hash] = replace(ligand, name=name_isomer(name, name_counts[name]))
                self._by_denticity.setdefault(key, []).append(self._by_hash[graph_hash])

    def identify_ligand(self, ligand: Molecule) -> Molecule:
        """Look up a ligand by its graph.

        Parameters
        ----------
        ligand : Molecule
            A ligand with the metal placeholder as atom 0.

        Returns
        -------
        Molecule
            The library's entry, or else a copy of `ligand` named by `name_ligand`.

        Examples
        --------
        >>> from pathboost.molecules.chemistry.editing import find_ligand_sites
        >>> from pathboost.molecules.io.convert import as_molecule
        >>> from pathboost.molecules.ligands import Library
        >>> site = find_ligand_sites([as_molecule("Cl[Ti](Cl)(Cl)Cl")])[0]
        >>> Library().identify_ligand(site.ligand).name
        'Cl⁻'
        """
        return self._by_hash.get(compute_graph_hashes([ligand]).item()) or replace(
            ligand, name=name_ligand(ligand)
        )

    def list_alternatives(self, ligand: Molecule) -> list[Molecule]:
        """List the ligands that can replace a ligand.

        Parameters
        ----------
        ligand : Molecule
            A ligand with the metal placeholder as atom 0.

        Returns
        -------
        list of Molecule
            The other entries with the same denticity, those with the same charge first.

        Examples
        --------
        >>> from pathboost.molecules.ligands import Library, build_common_ligands
        >>> by_name = {ligand.name: ligand for ligand in build_common_ligands().values()}
        >>> [ligand.name for ligand in Library().list_alternatives(by_name["Cp"])]
        ['Cp*', 'benzene', 'p-cymene']
        """
        entry = self.identify_ligand(ligand)
        others = [
            other for other in self._by_denticity.get(compute_denticity(ligand), []) if other is not entry
        ]
        return sorted(others, key=lambda other: other.charge != entry.charge)


def compute_denticity(ligand: Molecule) -> tuple[int, int]:
    """Return the number of donor pairs, and the number of face-bound rings such as Cp.

    A haptic group of n mutually bonded donors counts as ceil(n / 2) pairs if n < 5, and otherwise as a ring.
    """
    donors = set(ligand.neighbours(0).tolist())
    donor_bonds = [bond for bond in ligand.bonds.tolist() if bond[0] in donors and bond[1] in donors]
    hapticities = list(map(len, nx.connected_components(nx.Graph(donor_bonds)))) if donor_bonds else []
    pair_count = len(donors) - sum(hapticities) + sum((size + 1) // 2 for size in hapticities if size < 5)
    return pair_count, sum(size >= 5 for size in hapticities)


def name_ligand(ligand: Molecule) -> str:
    """Return the common name of `ligand`, or else its formula and donor atoms, as in "C₉H₇N (κN)".

    A named ligand that binds in another way also gets its donor atoms, as in "acetate (κO,O)".
    """
    bound_hash, free_hash = compute_graph_hashes([ligand, _remove_placeholder_bonds(ligand)]).tolist()
    if entry := _build_named_ligands().get(bound_hash):
        return entry.name
    name = _build_free_ligand_names().get(free_hash) or format_formula(ligand.numbers[1:])
    donors = ligand.neighbours(0)
    is_donor = np.bincount(donors, minlength=ligand.n_atoms) > 0
    is_haptic = len(donors) > 1 and is_donor[ligand.bonds].all(axis=1).sum() >= len(donors) - 1
    mode = f"η{str(len(donors)).translate(_SUPERSCRIPTS)}" if is_haptic else f"κ{','.join(ligand.donors)}"
    return f"{name} ({mode})"


def name_isomer(name: str, number: int) -> str:
    """Return the name of the `number`-th distinct ligand, counted from 1, that `name_ligand` calls `name`."""
    return name if number == 1 else f"{name}, isomer {number}"


def format_formula(numbers: np.ndarray) -> str:
    """Format atomic `numbers` as a formula with subscripts, in Hill order except that "OH" is not "HO"."""
    formula = Molecule(numbers, np.zeros((0, 2), np.int32)).formula
    if (numbers != 1).sum() == 1:
        formula = re.sub(r"^(H\d*)([A-Z][a-z]?)$", r"\2\1", formula)
    return formula.translate(_SUBSCRIPTS)


def write_ligand_smiles(ligand: Molecule) -> str:
    """Return the canonical SMILES of the free `ligand`, with its ionic charge."""
    with rdBase.BlockLogs():  # RDKit warns of the lone hydride, and of valences in cages
        if entry := _build_named_ligands().get(compute_graph_hashes([ligand]).item()):
            mol = Chem.MolFromSmiles((COMMON_LIGAND_SMILES | OTHER_LIGAND_SMILES)[entry.name])
            for atom in mol.GetAtoms():
                atom.SetAtomMapNum(0)
        else:
            mol = Chem.RWMol(to_rdkit(replace(ligand, charge=None)))
            mol.RemoveAtom(0)
        smiles = Chem.MolToSmiles(Chem.RemoveHs(mol, sanitize=False))
        parsed = Chem.MolFromSmiles(smiles)
    return smiles if parsed is None else Chem.MolToSmiles(parsed)


@cache
def build_common_ligands() -> dict[int, Molecule]:
    """Return the built-in replacement ligands by graph hash."""
    return _parse_ligands(COMMON_LIGAND_SMILES)


@cache
def _build_named_ligands() -> dict[int, Molecule]:
    """Return every ligand that has a common name, by graph hash."""
    return _parse_ligands(OTHER_LIGAND_SMILES) | build_common_ligands()


@cache
def _build_free_ligand_names() -> dict[int, str]:
    """Return the common names, without a binding mode, by the hash of the graph with no bond to the metal."""
    # Of two linkage isomers, the common one comes last and gives the name.
    ligands = [*_build_named_ligands().values(), *build_common_ligands().values()]
    hashes = compute_graph_hashes(list(map(_remove_placeholder_bonds, ligands))).tolist()
    return {key: re.sub(r" \([κη].*", "", ligand.name) for key, ligand in zip(hashes, ligands, strict=True)}


def _remove_placeholder_bonds(ligand: Molecule) -> Molecule:
    return Molecule(ligand.numbers, ligand.bonds[ligand.bonds.all(axis=1)])


def _parse_ligands(smiles_by_name: Mapping[str, str]) -> dict[int, Molecule]:
    """Return named ligands by graph hash. Each SMILES has a map number on each donor atom."""
    parameters = Chem.SmilesParserParams()
    parameters.removeHs = False  # a hydrogen may be a donor
    ligands = []
    for name, smiles in smiles_by_name.items():
        with rdBase.BlockLogs():  # RDKit warns of the lone hydride
            mol = Chem.AddHs(Chem.MolFromSmiles(smiles, parameters))
        bonds = [(bond.GetBeginAtomIdx() + 1, bond.GetEndAtomIdx() + 1) for bond in mol.GetBonds()]
        bonds += [(0, atom.GetIdx() + 1) for atom in mol.GetAtoms() if atom.GetAtomMapNum()]
        numbers = np.array([PLACEHOLDER_METAL, *(atom.GetAtomicNum() for atom in mol.GetAtoms())], np.uint8)
        ligands.append(
            Molecule(numbers, np.array(bonds, np.int32), charge=Chem.GetFormalCharge(mol), name=name)
        )
    return dict(zip(compute_graph_hashes(ligands).tolist(), ligands, strict=True))
