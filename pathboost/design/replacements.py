"""Replacement ligands: from SMILES or names, from a data set, and from the built-in library."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from pathboost.design.parents import LigandSet, hash_ligands, name_ligands
from pathboost.exceptions import InputError
from pathboost.molecules.bonds.fragments import select_atoms
from pathboost.molecules.chemistry.assembly import attach_ligands
from pathboost.molecules.chemistry.donor_model import rank_modes
from pathboost.molecules.chemistry.editing import PLACEHOLDER_METAL, find_ligand_sites
from pathboost.molecules.chemistry.ligand_parsing import canonicalize_donors, parse_ligand
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.ligands import build_common_ligands, compute_denticity, name_ligand
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.inchi import parse_line_notation

# A Molecule has a placeholder for the metal as atom 0. A str is a SMILES, or the name of a built-in ligand.
type LigandInput = Molecule | str

DEFAULT_LIST_LENGTH = 100
_PLAUSIBLE_SCORE_RANGE = 3.5  # a binding mode within this log-probability of the best one is plausible
_CHUNK_SIZE = 5000  # complexes that are split into ligands at a time
_PLACEHOLDER = Molecule(np.array([PLACEHOLDER_METAL], np.uint8), np.empty((0, 2), np.int32), charge=0)


class LigandPool:
    """The distinct ligands of the complexes `molecules`, most frequent first."""

    def __init__(self, molecules: Sequence[Molecule]) -> None:
        counts: Counter[int] = Counter()
        first_occurrences: dict[int, Molecule] = {}
        complexes = [molecule for molecule in molecules if len(molecule.metal_atoms)]
        for start in range(0, len(complexes), _CHUNK_SIZE):
            # Each site has the name of its complex, which here is the row index.
            chunk = enumerate(complexes[start : start + _CHUNK_SIZE])
            ligands = [site.ligand for site in find_ligand_sites([replace(m, name=str(i)) for i, m in chunk])]
            hashes = hash_ligands(ligands)
            occurrences = dict.fromkeys(zip((ligand.name for ligand in ligands), hashes, strict=True))
            counts.update(graph_hash for _, graph_hash in occurrences)
            for ligand, graph_hash in zip(ligands, hashes, strict=True):
                first_occurrences.setdefault(graph_hash, ligand)
        self.ligands = [first_occurrences[graph_hash] for graph_hash, _ in counts.most_common()]
        # The graph hashes of the ligands that every complex has.
        self.shared_hashes = {graph_hash for graph_hash, count in counts.items() if count == len(complexes)}


def select_replacements(
    original: Molecule,
    ligands: Iterable[Molecule],
    *,
    same_charge: bool = True,
    same_donors: bool = False,
    limit: int = DEFAULT_LIST_LENGTH,
) -> list[Molecule]:
    """Return `original` and the first `ligands` with its denticity, named, up to `limit` in all.

    `same_charge` and `same_donors` also require its charge, and the elements of its donor atoms.
    """
    denticity = compute_denticity(original)
    selected = dict(zip(hash_ligands([original]), [original], strict=True))
    for ligand in ligands:
        if len(selected) >= limit:
            break
        if same_charge and ligand.charge != original.charge:
            continue
        if (not same_donors or ligand.donors == original.donors) and compute_denticity(ligand) == denticity:
            selected.setdefault(hash_ligands([ligand])[0], ligand)
    return name_ligands(selected.values())


def parse_replacement(item: LigandInput, original: Molecule) -> Molecule:
    """Return the ligand `item`, bound with the denticity of the ligand `original`, or raise InputError.

    In a SMILES, atom map numbers mark the donors. Without them, the likeliest fitting binding mode is used.
    """
    denticity = compute_denticity(original)
    best = None
    for ligand in [item] if isinstance(item, Molecule) else _iter_binding_modes(item.strip()):
        if compute_denticity(ligand) == denticity:
            return ligand
        best = best or ligand
    label = quote_value(item.name if isinstance(item, Molecule) else item)
    if best is None:
        raise InputError(f"{label} cannot replace {original.name}: it has no atom that can bind a metal.")
    raise InputError(
        f"{label} cannot replace {original.name}: it binds through {', '.join(best.donors)}, and the site needs "
        f"the denticity of {', '.join(original.donors)}. To choose its donors, mark them as in C[O-:1]."
    )


def find_ligand_sets(key: LigandInput, ligand_sets: Sequence[LigandSet]) -> list[LigandSet]:
    """Return the items of `ligand_sets` that `key` identifies by name or structure, or raise InputError."""
    if isinstance(key, Molecule):
        matches = [each for each in ligand_sets if each.graph_hash == hash_ligands([key])[0]]
    elif not (matches := [each for each in ligand_sets if each.ligand.name == key]):
        named = _get_ligands_by_name().get(key)
        free_ligand = _remove_placeholder(named) if named else parse_ligand(key).molecule
        matches = _match_free_ligand(free_ligand, ligand_sets)
    if not matches:
        names = ", ".join(each.ligand.name for each in ligand_sets) or "none"
        label = quote_value(key.name if isinstance(key, Molecule) else key)
        raise InputError(f"{label} is not a ligand of the parent. Its replaceable ligands are: {names}.")
    return matches


def _match_free_ligand(free_ligand: Molecule, ligand_sets: Sequence[LigandSet]) -> list[LigandSet]:
    """Return the sets whose ligand is `free_ligand`, or else becomes it when one donor is protonated."""
    expected_hash = hash_ligands([free_ligand])[0]
    for list_forms in (lambda ligand: [_remove_placeholder(ligand)], _list_protonated_forms):
        matches = [each for each in ligand_sets if expected_hash in hash_ligands(list_forms(each.ligand))]
        if matches:
            return matches
    return []


def _list_protonated_forms(ligand: Molecule) -> list[Molecule]:
    """Return the free `ligand` with a proton on each donor in turn. Empty unless it is an anion."""
    free_ligand = _remove_placeholder(ligand)
    numbers = np.append(free_ligand.numbers, np.uint8(1))
    donors = ligand.neighbours(0).tolist() if (ligand.charge or 0) < 0 else []
    return [
        Molecule(numbers, np.vstack([free_ligand.bonds, [donor - 1, free_ligand.n_atoms]]))
        for donor in donors
    ]


def _remove_placeholder(ligand: Molecule) -> Molecule:
    return select_atoms(ligand, np.arange(ligand.n_atoms) > 0)


def _iter_binding_modes(text: str) -> Iterable[Molecule]:
    """Yield the ligand `text` in each plausible binding mode, likeliest first."""
    if named := _get_ligands_by_name().get(text):
        yield named
        return
    ligand = parse_ligand(text)
    if marked := [atom.GetIdx() for atom in parse_line_notation(text).GetAtoms() if atom.GetAtomMapNum()]:
        donor_sets = list(canonicalize_donors({text: marked}).values())
    else:
        modes = rank_modes(ligand)
        donor_sets = [mode.donors for mode in modes if mode.score > modes[0].score - _PLAUSIBLE_SCORE_RANGE]
    for donors in donor_sets:
        bound = attach_ligands(_PLACEHOLDER, 0, [(ligand, donors)], [])
        yield replace(bound, name=name_ligand(bound))


@cache
def _get_ligands_by_name() -> dict[str, Molecule]:
    """Return the built-in ligands by name. As a name, "CO" is carbonyl; methanol is "OC"."""
    return {ligand.name: ligand for ligand in build_common_ligands().values()}
