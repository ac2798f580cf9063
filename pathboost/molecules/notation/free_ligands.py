"""Conversion of the usual spellings of a free ligand to one closed-shell Lewis structure."""

from rdkit import Chem, rdBase

from pathboost.molecules.elements import IS_METAL

_SANITIZATION_STEPS = Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES ^ Chem.SANITIZE_CLEANUP_ORGANOMETALLICS
_AROMATIC_CARBENE = Chem.MolFromSmarts("[c;+0;D2;H0](:[n;+0;D3]):[n,o,s]")
_DIKETONE_CARBANION = Chem.MolFromSmarts("[C;-1;X3](-C=O)-C=[O;+0]")


def normalize_ligand(mol: Chem.Mol) -> None:
    """Sanitize `mol` in place, with radicals as anions, `[c]` carbenes as ylides and diketonates as enolates."""
    if not sanitize_ligand(mol):
        for carbon, nitrogen, _ in {
            match[0]: match for match in mol.GetSubstructMatches(_AROMATIC_CARBENE)
        }.values():
            mol.GetAtomWithIdx(carbon).SetFormalCharge(-1)
            mol.GetAtomWithIdx(nitrogen).SetFormalCharge(1)
        sanitize_ligand(mol)
    is_changed = _convert_radicals_to_anions(mol)
    while match := mol.GetSubstructMatch(_DIKETONE_CARBANION):
        carbanion, _, _, carbonyl_carbon, oxygen = match
        mol.GetAtomWithIdx(carbanion).SetFormalCharge(0)
        mol.GetAtomWithIdx(oxygen).SetFormalCharge(-1)
        mol.GetBondBetweenAtoms(carbanion, carbonyl_carbon).SetBondType(Chem.BondType.DOUBLE)
        mol.GetBondBetweenAtoms(carbonyl_carbon, oxygen).SetBondType(Chem.BondType.SINGLE)
        is_changed = True
    if is_changed:
        sanitize_ligand(mol)


def sanitize_ligand(mol: Chem.Mol) -> bool:
    """Perceive rings and aromaticity in place, without the valence check that boranes fail.

    Return False, with only the rings perceived, if `mol` cannot be kekulized.
    """
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(Chem.Mol(mol), _SANITIZATION_STEPS, catchErrors=True) == Chem.SANITIZE_NONE:
            Chem.SanitizeMol(mol, _SANITIZATION_STEPS)
            return True
    mol.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(mol)
    return False


def _convert_radicals_to_anions(mol: Chem.Mol) -> bool:
    """Charge each monoradical atom of `mol`, other than in NO, O2 or a nitroxide. Return whether there was one.

    The neutral counting convention writes phenyl as [c]1ccccc1, and InChI disconnects metals in the same way.
    """
    radicals = [
        atom
        for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
        if atom.GetNumRadicalElectrons() == 1 and atom.GetFormalCharge() == 0
        if not IS_METAL[atom.GetAtomicNum()] and atom.GetAtomicNum() != 5
        if atom.GetAtomicNum() not in (7, 8)
        or not any(
            {atom.GetSymbol(), other.GetSymbol()} in ({"O"}, {"N", "O"}) for other in atom.GetNeighbors()
        )
    ]
    for atom in radicals:
        atom.SetFormalCharge(-1)
        atom.SetNumRadicalElectrons(0)
    return bool(radicals)
