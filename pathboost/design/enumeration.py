"""Enumeration of the complexes that lists of replacement ligands give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from pathboost.design.candidate_space import Axis, CandidateSpace
from pathboost.design.parents import hash_ligands, list_ligand_sets, to_designable
from pathboost.design.replacements import (
    LigandInput,
    LigandPool,
    find_ligand_sets,
    parse_replacement,
    select_replacements,
)
from pathboost.estimators.inputs import MoleculeInput, MoleculeInputs
from pathboost.exceptions import InputError
from pathboost.molecules.io.convert import as_molecules
from pathboost.molecules.ligands import build_common_ligands
from pathboost.molecules.molecule import Molecule

type Replacements = Mapping[str, Iterable[LigandInput]] | Mapping[Molecule, Iterable[LigandInput]]


def enumerate_complexes(
    parent: MoleculeInput,
    replacements: Replacements | None = None,
    *,
    data: MoleculeInputs | None = None,
    mix_copies: bool = False,
) -> Iterator[Molecule]:
    """Generate the complexes in which ligands of a parent are replaced by ligands from lists.

    Each candidate keeps the parent's metal, oxidation state, multiplicity, isomer and table row. Symmetric
    duplicates are generated once. Lists whose product exceeds 2,000,000 are refused.

    Parameters
    ----------
    parent : Molecule, SMILES or RDKit molecule
        The complex to start from. An unknown charge counts as 0.
    replacements : dict from str to list of str, optional
        For the SMILES or name of a ligand of `parent`, the SMILES or names of ligands of the same denticity.
        Other ligands are locked. By default each ligand gets up to 100 of its own denticity and charge.
    data : Dataset, optional
        Without `replacements`: the lists come from these complexes and not from the built-in library, and a
        ligand that all of them have is locked.
    mix_copies : bool, default=False
        Replace each copy of a ligand independently. By default, all copies change together.

    Returns
    -------
    iterator of Molecule
        The product of the lists, each named by its changes. The parent is among them only if each list has
        the parent's own ligand.

    Examples
    --------
    >>> from pathboost import enumerate_complexes
    >>> parent = "Cl[Pt](Cl)(<-n1ccccc1)<-n1ccccc1"
    >>> candidates = enumerate_complexes(parent, {"c1ccncc1": ["N", "CP(C)C"], "[Cl-]": ["[Br-]"]})
    >>> [candidate.name for candidate in candidates]
    ['pyridine → NH₃; Cl⁻ → Br⁻', 'pyridine → PMe₃; Cl⁻ → Br⁻']
    """
    return iter(build_candidate_space(parent, replacements, data=data, mix_copies=mix_copies))


def build_candidate_space(
    parent: MoleculeInput,
    replacements: Replacements | None = None,
    *,
    data: MoleculeInputs | None = None,
    mix_copies: bool = False,
) -> CandidateSpace:
    """Return the candidates of `enumerate_complexes` as an iterable whose length is known before they are built."""
    molecule = replace(to_designable(parent), notes=())
    ligand_sets = list_ligand_sets(molecule)
    if not ligand_sets:
        raise InputError(
            f"{molecule.name or 'The parent'} has no ligand that is bound to one metal, so none can be replaced."
        )
    if replacements is None:
        replacements = list_default_replacements(molecule, None if data is None else as_molecules(data))
    axes: dict[int, Axis] = {}
    for key, items in replacements.items():
        items = [items] if isinstance(items, str) else list(items)
        for ligand_set in find_ligand_sets(key, ligand_sets):
            name = ligand_set.ligand.name
            if ligand_set.graph_hash in axes:
                raise InputError(f"The ligand {name} has two lists of replacements. Join them into one.")
            if not items:
                raise InputError(
                    f"The list of replacements for {name} is empty. To lock it, give it no list."
                )
            ligands = [parse_replacement(item, ligand_set.ligand) for item in items]
            distinct = dict(zip(hash_ligands(ligands), ligands, strict=True))
            axes[ligand_set.graph_hash] = Axis(name, ligand_set.sites, list(distinct.values()))
    if not axes:
        raise InputError("Every ligand is locked. Give at least one ligand a list of replacements.")
    if mix_copies:
        return CandidateSpace(
            molecule, [axis._replace(sites=[site]) for axis in axes.values() for site in axis.sites]
        )
    return CandidateSpace(molecule, list(axes.values()))


def list_default_replacements(
    parent: Molecule, molecules: Sequence[Molecule] | None
) -> dict[Molecule, list[Molecule]]:
    """Return a list for each ligand of `parent` that not all `molecules` have: of theirs, or else built-in."""
    pool = LigandPool(molecules or ())
    ligands = build_common_ligands().values() if molecules is None else pool.ligands
    return {
        ligand_set.ligand: select_replacements(ligand_set.ligand, ligands)
        for ligand_set in list_ligand_sets(parent)
        if ligand_set.graph_hash not in pool.shared_hashes
    }
