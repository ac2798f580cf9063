"""Binding of ligands that a SMILES or an InChI writes as separate fragments, as in `N.N.Cl[Pt]Cl`."""

from dataclasses import replace

from rdkit import Chem

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.fragments import describe_removed_fragments
from pathboost.molecules.chemistry.assembly import assign_fragment_donors, attach_ligands
from pathboost.molecules.chemistry.charges import balance_counter_ions
from pathboost.molecules.chemistry.ligand_parsing import Ligand, load_canonical_ligand, split_fragments
from pathboost.molecules.diagnostics import format_list
from pathboost.molecules.elements import GROUP, IS_METAL
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.normalization import from_rdkit

_LINEAR_METALS = ("Cu", "Ag", "Au", "Hg")  # for which two donors are a complete coordination sphere


def list_metal_centres(mol: Chem.Mol) -> list[Chem.Atom]:
    """Return the metal atoms of `mol` outside groups 1 and 2."""
    atoms = map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
    return [atom for atom in atoms if IS_METAL[atom.GetAtomicNum()] and GROUP[atom.GetAtomicNum()] > 2]


def bind_loose_ligands(mol: Chem.Mol, notes: list[str]) -> Molecule | None:
    """Return the complex of the only metal centre in `mol` with the fragments that fill its vacant sites.

    Return None if no fragment binds. A metal that has bonds only accepts fragments that complete a usual
    coordination number.
    """
    fragments = Chem.GetMolFrags(mol)
    centres = list_metal_centres(mol) if len(fragments) > 1 else []
    if len(centres) != 1 or centres[0].GetDegree() >= 6:
        return None
    if not all(atom.GetAtomicNum() for atom in mol.GetAtoms()):
        return None  # a placeholder of a haptic bond joins fragments
    symbol = centres[0].GetSymbol()
    core_atoms = next(atoms for atoms in fragments if centres[0].GetIdx() in atoms)
    parts = list(Chem.GetMolFrags(mol, asMols=True, sanitizeFrags=False))
    core_notes: list[str] = []
    try:
        core = from_rdkit(parts.pop(fragments.index(core_atoms)), core_notes)
        loose = [load_canonical_ligand(smiles) for part in parts for smiles, _ in split_fragments(part)]
        metal = core_atoms.index(centres[0].GetIdx())
        donors = _select_donors(core, metal, loose)
    except InputError:
        return None  # `from_rdkit` either reads the whole input, or reports the error with its atom index
    bound = [(ligand, indices) for ligand, indices in zip(loose, donors, strict=True) if indices]
    if not bound:
        return None
    notes += core_notes
    formulas = format_list([ligand.molecule.formula for ligand, _ in bound], 10)
    cause = "vacant sites" if centres[0].GetDegree() else "no bonds to any ligand"
    notes.append(
        f"{symbol} has {cause}, so these fragments are bound to it through their likeliest donors: {formulas}"
    )
    molecule = attach_ligands(core, metal, bound, notes)
    removed = [ligand.molecule for ligand, indices in zip(loose, donors, strict=True) if not indices]
    if removed:
        notes.append(describe_removed_fragments(removed))
    # A radical binds as an anion but takes its electron from the metal, so the written charges are summed.
    bound_charge = sum(
        Chem.GetFormalCharge(part) for part, indices in zip(parts, donors, strict=True) if indices
    )
    charge = balance_counter_ions(
        (core.charge or 0) + bound_charge,
        sum(fragment.charge or 0 for fragment in removed),
        has_charged_metal=centres[0].GetFormalCharge() != 0,
        notes=notes,
    )
    return replace(molecule, charge=charge)


def _select_donors(core: Molecule, metal: int, loose: list[Ligand]) -> list[tuple[int, ...]]:
    """Return the donors of each fragment in `loose` to the atom `metal` of `core`; empty if it does not bind."""
    symbol = core.elements[metal]
    site_count = len(core.neighbours(metal))
    is_complete = site_count >= (2 if symbol in _LINEAR_METALS else 4)
    # Beside a complete coordination sphere, only ammonia is more likely a ligand than a solvent or an ion.
    overrides = {ligand.smiles: () for ligand in loose if is_complete and ligand.smiles != "N"}
    assignments = assign_fragment_donors(
        int(core.numbers[metal]),
        loose,
        overrides,
        oxidation_state=2 if site_count == 2 else None if site_count else core.charge,
        occupied_site_count=site_count,
    )
    donors = [assignment.donors for assignment in assignments]
    total = site_count + sum(map(len, donors))
    usual_totals = (2, 4) if symbol in _LINEAR_METALS else (4, 6) if symbol in ("Pd", "Pt") else (4, 5, 6)
    return donors if not site_count or total in usual_totals else [()] * len(loose)
