"""Every notation of a complex gives the same graph, with the expected hydrogens."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem
from scipy.spatial.transform import Rotation

from pathboost import InputError, PathBoostRegressor
from pathboost.molecules.bonds.perception import from_geometry
from pathboost.molecules.io.convert import as_molecule, as_molecules, from_molblock
from tests.molecules.samples import have_same_graph, read_sample

# Each ligand on Cl-Au: first with explicit hydrogen counts, then in common alternative notations.
LIGANDS = {
    "phosphine": ["[P]([CH3])([CH3])[CH3]", "P(C)(C)C", "<-P(C)(C)C", "[P+](C)(C)C"],
    "phosphite": ["[P](OC)(OC)OC", "P(OC)(OC)OC", "<-P(OC)(OC)OC"],
    "secondary phosphine": ["[PH](C)C", "<-P(C)C", "[PH+](C)C"],
    "arsine": ["[As](C)(C)C", "<-[As](C)(C)C"],
    "ammine": ["[NH3]", "<-N", "[NH3+]", "N([H])([H])[H]", "[N+]([2H])([2H])[3H]"],
    "amine": ["[N](C)(C)C", "N(C)(C)C", "<-N(C)(C)C", "[N+](C)(C)C"],
    "amide": ["[N]([SiH3])C", "N([SiH3])C", "<-[N-]([SiH3])C"],
    "pyridine": ["[n]1ccccc1", "n1ccccc1", "N1=CC=CC=C1", "<-n1ccccc1", "[N+]1=CC=CC=C1"],
    "pyrrolide": ["[n]1cccc1", "n1cccc1", "N1C=CC=C1", "<-[n-]1cccc1"],
    "imidazole": ["[n]1c[nH]cc1", "n1c[nH]cc1", "<-N1=CNC=C1"],
    "imine": ["[N](C)=C(C)C", "N(C)=C(C)C", "<-N(C)=C(C)C"],
    "NH imine": ["[NH]=C(C)C", "<-N=C(C)C", "[NH+]=C(C)C"],
    "nitrile": ["[N]#CC", "N#CC", "<-N#CC", "[N+]#CC"],
    "nitrosyl": ["[N]=O", "N=O", "<-N=O", "N#O", "<-N#[O+]", "=[N+]=O"],
    "nitro": ["[N+](=O)[O-]", "N(=O)=O", "<-N(=O)[O-]"],
    "azide": ["[N]=[N+]=[N-]", "N=[N+]=[N-]", "N=N#N", "<-[N-]=[N+]=[N-]"],
    "aqua": ["[OH2]", "<-O", "[OH2+]", "O([H])[H]"],
    "hydroxide": ["[OH]", "O", "<-[OH-]"],
    "oxo": ["=[O]", "=O", "[O-]", "<-[O-2]"],
    "ether": ["[O]1CCCC1", "O1CCCC1", "<-O1CCCC1", "[O+]1CCCC1"],
    "alkoxide": ["[O]C", "OC", "<-[O-]C"],
    "ketone": ["[O]=C(C)C", "O=C(C)C", "<-O=C(C)C"],
    "thioether": ["[S](C)C", "S(C)C", "<-S(C)C", "[S+](C)C"],
    "sulfoxide": ["[S](=O)(C)C", "S(=O)(C)C", "<-S(=O)(C)C"],
    "thiolate": ["[S]C", "SC", "<-[S-]C"],
    "halide": ["[I]", "I", "<-I", "<-[I-]"],
    "hydride": ["[H]", "<-[H-]", "[2H]"],
    "carbonyl": ["[C]#[O]", "C#O", "<-C#O", "=C=O", "C=O", "C#[O+]", "<-[C-]#[O+]", "[C]=O"],
    "isocyanide": ["[C]#[N]C", "C#NC", "C#[N+]C", "=C=NC", "<-[C-]#[N+]C"],
    "cyanide": ["[C]#N", "C#N", "<-C#N", "<-[C-]#N"],
    "methyl": ["[CH3]", "C", "<-C", "<-[CH3-]"],
    "isopropyl": ["[CH](C)C", "C(C)C"],
    "aminoalkyl": ["[CH]1N(C)CCC1", "C1N(C)CCC1"],
    "vinyl": ["[CH]=C", "C=C", "<-[CH-]=C"],
    "acyl": ["[C](=O)C", "C(=O)C"],
    "phenyl": ["[c]1ccccc1", "c1ccccc1", "C1=CC=CC=C1", "<-[c-]1ccccc1"],
    "NHC": [
        "[C]1N(C)C=CN1C",
        "C1N(C)C=CN1C",
        "=C1N(C)C=CN1C",
        "<-C1N(C)C=CN1C",
        "c1n(C)cc[n+]1C",
        "c1n(C)ccn1C",
    ],
    "CAAC": ["[C]1N(C)C(C)(C)CC1(C)C", "C1N(C)C(C)(C)CC1(C)C", "=C1N(C)C(C)(C)CC1(C)C"],
    "alkylidene": ["=[CH]C", "=CC"],
    "silyl": ["[Si](C)(C)C", "<-[Si-](C)(C)C"],
    "alkene": ["9[CH2][CH2]9", "9C=C9", "9CC9", "9<-C=C->9"],
    "alkyne": ["9[CH]#[CH]9", "9C#C9", "9<-C#C->9"],
    "allyl": ["89[CH2][CH]8[CH2]9", "89C=C8C9", "89CC8C9", "89<-C=C->8[CH2-]->9"],
    "Cp": [
        "6789[CH]1[CH]6[CH]7[CH]8[CH]19",
        "6789C1C6C7C8C19",
        "6789C1=C6C7=C8C19",
        "6789c1c6c7c8c19",
        "6789<-[cH-]1c->6c->7c->8c->91",
        "*.c1cc[cH-]c1 |m:2:3.4.5.6.7|",
    ],
    "arene": ["56789[CH]1[CH]5[CH]6[CH]7[CH]8[CH]19", "56789c1c5c6c7c8c19", "56789C1=C5C6=C7C8=C19"],
    "CXSMILES coordinate bond": ["[NH2]C", "NC |C:2.1|"],
}
NOTATIONS = [(f"Cl[Au]{texts[0]}", f"Cl[Au]{text}") for texts in LIGANDS.values() for text in texts[1:]]
NOTATIONS_WITHOUT_EXTENSIONS = [pair for pair in NOTATIONS if "|" not in pair[1]]


def parse_without_sanitizing(smiles):
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    mol.UpdatePropertyCache(strict=False)
    return mol


@pytest.mark.parametrize(("explicit", "variant"), NOTATIONS)
def test_notation_does_not_change_the_graph(explicit, variant):
    expected, actual = as_molecules([explicit, variant])
    assert actual.formula == expected.formula
    assert have_same_graph(expected, actual)


@given(st.sampled_from(NOTATIONS_WITHOUT_EXTENSIONS), st.randoms(use_true_random=False))
def test_atom_order_does_not_change_the_graph(pair, random):
    mol = parse_without_sanitizing(pair[1])
    shuffled = Chem.RenumberAtoms(mol, random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms()))
    assert have_same_graph(as_molecule(pair[0]), as_molecule(shuffled))


@given(st.sampled_from(NOTATIONS_WITHOUT_EXTENSIONS))
def test_networkx_round_trip(pair):
    molecule = as_molecule(pair[1])
    assert have_same_graph(molecule, as_molecule(molecule.to_networkx()))


@pytest.mark.parametrize("v3000", [False, True])
@pytest.mark.parametrize("ligand", ["ammine", "aqua", "thioether", "NHC", "pyridine", "hydride", "carbonyl"])
def test_molfile_agrees_with_smiles(ligand, v3000):
    for text in LIGANDS[ligand]:
        block = Chem.MolToMolBlock(
            parse_without_sanitizing(f"Cl[Au]{text}"), kekulize=False, forceV3000=v3000
        )
        assert have_same_graph(from_molblock(block), as_molecule(f"Cl[Au]{text}")), text


@given(
    st.sampled_from(["ptbpy.xyz", "ferrocene_atomic_numbers.xyz", "several_frames.xyz"]), st.integers(0, 999)
)
def test_atom_order_and_rotation_do_not_change_perceived_bonds(name, seed):
    molecule = read_sample(name)
    rng = np.random.default_rng(seed)
    order = rng.permutation(molecule.n_atoms)
    moved = Rotation.from_quat(rng.normal(size=4)).apply(molecule.coordinates[order]) + rng.normal(size=3)
    assert have_same_graph(molecule, from_geometry(molecule.numbers[order], moved, []))


@pytest.fixture(scope="module", params=["classic", "enriched"])
def model(request):
    molecules = as_molecules([explicit for explicit, _ in NOTATIONS])
    target = [molecule.n_atoms + 3 * molecule.donors.count("N") for molecule in molecules]
    # use_charge=False, because the notations differ in total charge.
    return PathBoostRegressor(request.param, n_iter=30, use_charge=False).fit(molecules, target)


@given(pair=st.sampled_from(NOTATIONS_WITHOUT_EXTENSIONS), random=st.randoms(use_true_random=False))
def test_notation_and_atom_order_do_not_change_a_prediction(model, pair, random):
    mol = parse_without_sanitizing(pair[1])
    shuffled = Chem.RenumberAtoms(mol, random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms()))
    first, *others = model.predict([*pair, shuffled, as_molecule(shuffled).to_networkx()])
    assert others == pytest.approx([first] * 3, abs=1e-9)


@pytest.mark.parametrize(
    ("smiles", "formula", "donors"),
    [
        ("[H][Co](C#[O+])(C#[O+])(C#[O+])C#[O+]", "C4HCoO4", "CCCCH"),
        ("Cl[IrH2](P(C)(C)C)P(C)(C)C", "C6H20ClIrP2", "ClHHPP"),
        ("Cl[Au]P(C)(C)C", "C3H9AuClP", "ClP"),
    ],
)
def test_sanitised_rdkit_molecule_keeps_hydrides_and_gains_none(smiles, formula, donors):
    mol = Chem.MolFromSmiles(smiles)
    before = Chem.MolToSmiles(mol)
    molecule = as_molecule(mol)
    assert (molecule.formula, "".join(molecule.donors)) == (formula, donors)
    assert Chem.MolToSmiles(mol) == before


@pytest.mark.parametrize(
    "smiles", ["c1ccc2[nH]ccc2c1", "CS(=O)(=O)N", "C[N+](=O)[O-]", "OP(=O)(O)O", "[CH2]C"]
)
def test_organic_molecule_matches_rdkit(smiles):
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    molecule = as_molecule(smiles)
    assert molecule.elements == [atom.GetSymbol() for atom in mol.GetAtoms()]
    assert len(molecule.bonds) == mol.GetNumBonds()


def test_conformer_is_kept_with_nan_for_implicit_hydrogens():
    mol = Chem.AddHs(Chem.MolFromSmiles("CC(N)CO"))
    AllChem.EmbedMolecule(mol, randomSeed=1)
    assert np.array_equal(as_molecule(mol).coordinates, mol.GetConformer().GetPositions())
    without_hydrogens = as_molecule(Chem.RemoveHs(mol))
    assert (
        np.isnan(without_hydrogens.coordinates).any(axis=1).tolist()
        == (without_hydrogens.numbers == 1).tolist()
    )


@pytest.mark.parametrize(
    ("smiles", "formula", "charge"),
    [
        ("[K+].[K+].Cl[Pt-2](Cl)(Cl)Cl.O", "Cl4Pt", -2),
        ("[Na+].CC(=O)[O-].O", "C2H5O3", -1),
        ("c1ccncc1.[Cl-].CP(C)C", "C8H14ClNP", -1),
        ("Cl[Au]Cl.Cl[Pt](Cl)(Cl)Cl.CCO", "AuCl6Pt", 0),
        ("C[Al](C)C.c1ccccc1", "C3H9Al", 0),
        ("Cl[U](Cl)(Cl)Cl", "Cl4U", 0),
        ("[Na+]", "Na", 1),
        ("[BH2]1[H][BH2][H]1", "B2H6", 0),
    ],
)
def test_counterions_and_solvent_are_removed(smiles, formula, charge):
    molecule = as_molecule(smiles)
    assert (molecule.formula, molecule.charge) == (formula, charge)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("CC(C", "unmatched parenthesis"),
        ("C[Pt", "unmatched square bracket"),
        ("ClPtCl", "metals go in square brackets"),
        ("CC O", "space"),
        ("C(C)(C)(C)(C)C[Pt]", "valence"),
        ("c1ccnc1", "aromatic"),
        ("*CC", "placeholder"),
        ("", "missing"),
        (None, "missing"),
        (3, "is not a Molecule"),
    ],
)
def test_error_names_position_and_cause(item, cause):
    with pytest.raises(InputError, match=f"position 1.*{cause}"):
        as_molecules(["CC", item])


def test_single_string_is_rejected_as_molecule_list():
    with pytest.raises(InputError, match="list of molecules"):
        as_molecules("CCO")
