from dataclasses import replace
from itertools import islice, permutations

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Geometry import Point3D

from pathboost.molecules.batch import compute_graph_hashes, pack_molecules
from pathboost.molecules.chemistry.assembly import build_complex
from pathboost.molecules.chemistry.editing import (
    find_ligand_sites,
    replace_ligand,
    replace_metal,
    strip_to_connectivity,
)
from pathboost.molecules.chemistry.isomers import (
    compute_isomer_hashes,
    find_batch_trans_pairs,
    find_trans_pairs,
)
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.formats.smiles import from_smiles
from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.ligands import build_common_ligands
from pathboost.molecules.molecule import Molecule
from tests.molecules.samples import AXES, CORNERS

CISPLATIN = "Cl[Pt@SP1](Cl)([NH3])[NH3]"
TRANSPLATIN = "Cl[Pt@SP2](Cl)([NH3])[NH3]"
COMMON_LIGANDS = {ligand.name: ligand for ligand in build_common_ligands().values()}
TRIANGLE = np.array([[np.cos(angle), np.sin(angle), 0] for angle in np.radians([0, 120, 240])])
POLYHEDRA = {
    "square": AXES[:4],
    "seesaw": np.vstack([AXES[4:], TRIANGLE[:2]]),
    "square pyramid": AXES[:5],
    "trigonal bipyramid": np.vstack([AXES[4:], TRIANGLE]),
    "octahedron": AXES,
}
DONOR_NUMBERS = (9, 17, 35, 53, 85, 1)


def make_complex(directions):
    """Return a Pt complex with a different monatomic ligand in each of `directions`."""
    numbers = np.array([78, *DONOR_NUMBERS[: len(directions)]], np.uint8)
    bonds = np.array([(0, donor) for donor in range(1, len(numbers))], np.int32)
    return Molecule(numbers, bonds, np.vstack([np.zeros(3), 2.0 * directions]), charge=0)


def list_trans_elements(molecule):
    pairs = find_trans_pairs(molecule)
    return sorted("-".join(sorted(molecule.elements[atom] for atom in pair)) for pair in pairs[:, ::2])


def count_isomers(*molecules):
    return len(set(compute_isomer_hashes(molecules).tolist()))


def make_octahedral(metal, ligands, donor_pairs):
    """Assemble a complex in which `donor_pairs`, indices into the metal's neighbours, are trans."""
    molecule = build_complex(metal, ligands, [])
    donors = molecule.neighbours(0)
    pairs = [(donors[first], 0, donors[second]) for first, second in donor_pairs]
    return replace(molecule, trans_pairs=np.array(pairs, np.int32))


def substitute_ligand(molecule, donors, name):
    site = next(site for site in find_ligand_sites([molecule]) if site.ligand.donors == donors)
    return replace_ligand(molecule, site, COMMON_LIGANDS[name])


@pytest.mark.parametrize("name", ["square", "trigonal bipyramid", "octahedron"])
def test_every_mark_that_rdkit_derives_from_coordinates_gives_the_same_pairs(name):
    # Every vertex of an octahedron is equivalent, so the first 120 of its 720 permutations give all 30 marks.
    for order in islice(permutations(range(len(POLYHEDRA[name]))), 120):
        molecule = make_complex(POLYHEDRA[name][list(order)])
        mol = Chem.RWMol()
        conformer = Chem.Conformer(molecule.n_atoms)
        for index, number in enumerate(molecule.numbers.tolist()):
            mol.AddAtom(Chem.Atom(number))
            conformer.SetAtomPosition(index, Point3D(*molecule.coordinates[index]))
        for first, second in molecule.bonds.tolist():
            mol.AddBond(first, second, Chem.BondType.SINGLE)
        mol.AddConformer(conformer)
        mol.UpdatePropertyCache(strict=False)
        Chem.AssignStereochemistryFrom3D(mol)
        assert list_trans_elements(as_molecule(Chem.MolToSmiles(mol))) == list_trans_elements(molecule)


@pytest.mark.parametrize("name", POLYHEDRA)
def test_exported_smiles_keeps_the_isomer_of_a_distorted_geometry(name):
    rng = np.random.default_rng(0)
    for _ in range(30):
        directions = rng.permutation(POLYHEDRA[name])
        ideal = make_complex(directions)
        distorted = make_complex(directions + rng.uniform(-0.08, 0.08, directions.shape))
        assert list_trans_elements(as_molecule(to_smiles(distorted))) == list_trans_elements(ideal)


def test_exported_smiles_keeps_graph_charge_and_isomer(example):
    molecules = example.molecules[::8]
    parsed = [as_molecule(to_smiles(molecule)) for molecule in molecules]
    assert sum(molecule.trans_pairs is not None for molecule in parsed) > len(parsed) / 4
    assert (compute_isomer_hashes(parsed) == compute_isomer_hashes(molecules)).all()
    assert [molecule.charge for molecule in parsed] == [molecule.charge for molecule in molecules]


def test_isomers_share_the_graph_hash_but_not_the_isomer_hash():
    molecules = list(map(as_molecule, [CISPLATIN, TRANSPLATIN, "Cl[Pt](Cl)([NH3])[NH3]"]))
    assert count_isomers(*molecules) == 3
    assert set(compute_graph_hashes(molecules)) == {compute_isomer_hashes(molecules)[2]}
    assert count_isomers(molecules[0], as_molecule("[NH3][Pt@SP3](Cl)(Cl)[NH3]")) == 2
    assert count_isomers(molecules[0], as_molecule("[NH3][Pt@SP1](Cl)(Cl)[NH3]")) == 1


def test_isomer_hash_distinguishes_trans_donors_of_one_ligand_from_those_of_two():
    ligands = ["NCCNCCN"] * 2
    meridional = make_octahedral("Co", ligands, [(0, 2), (1, 4), (3, 5)])
    facial = make_octahedral("Co", ligands, [(0, 3), (1, 4), (2, 5)])
    assert count_isomers(meridional, facial) == 2


def test_no_pairs_without_a_mark_or_a_straight_angle():
    prism = np.vstack([TRIANGLE + np.array([0, 0, height]) for height in (0.87, -0.87)])
    incomplete = make_complex(AXES)
    incomplete.coordinates[-1] = np.nan
    for molecule in (*map(make_complex, (CORNERS, prism, AXES[:2])), incomplete):
        assert find_trans_pairs(molecule) is None
    for smiles in ("Cl[Pt](Cl)([NH3])[NH3]", "Cl[Pt@@](Cl)([NH3])[NH3]", "Cl[Pt@SP](Cl)([NH3])[NH3]"):
        assert find_trans_pairs(as_molecule(smiles)) is None


def test_mark_with_too_many_bonds_is_reported():
    notes = []
    assert from_smiles(["F[Pt@SP1](Cl)(Br)(I)I"], notes).trans_pairs is None
    assert "does not fit its 5 bonds" in notes[0]


def test_mark_that_puts_a_chelate_trans_is_reported():
    notes = []
    assert from_smiles(["[Pt@SP1]12([NH2]CC[NH2]1)OC(=O)CC(=O)O2"], notes).trans_pairs is None
    assert "impossible" in notes[0]
    assert list_trans_elements(as_molecule("Cl[Pt@SP1]12[NH2]CC[NH]2CC[NH2]1")) == ["Cl-N", "N-N"]


def test_pairs_survive_implicit_hydrides_and_counter_ions():
    assert list_trans_elements(as_molecule("Cl[Pt@SP1H](Br)I")) == ["Br-Cl", "H-I"]
    assert list_trans_elements(as_molecule("[K+].[K+].Cl[Pt@SP2-2](Cl)(Br)Br")) == ["Br-Br", "Cl-Cl"]


def test_batch_pairs_are_offset_pairs_of_each_molecule():
    molecules = [as_molecule(CISPLATIN), as_molecule("CCO"), make_complex(AXES)]
    batch = pack_molecules(molecules)
    expected = [find_trans_pairs(molecules[row]) + batch.atom_offsets[row] for row in (0, 2)]
    assert find_batch_trans_pairs(molecules, batch).tolist() == np.concatenate(expected).tolist()


def test_edits_keep_the_isomer():
    cis, trans = map(as_molecule, (CISPLATIN, TRANSPLATIN))
    assert list_trans_elements(substitute_ligand(cis, ["Cl"], "PMe₃")) == ["Cl-N", "N-P"]
    assert list_trans_elements(substitute_ligand(trans, ["Cl"], "PMe₃")) == ["Cl-P", "N-N"]
    assert list_trans_elements(replace_metal(trans, 1, "Pd")) == ["Cl-Cl", "N-N"]
    assert count_isomers(strip_to_connectivity(make_complex(AXES)), make_complex(AXES)) == 1


def test_chelate_replacement_keeps_the_isomer_only_if_it_is_determined():
    ligands = ["[c-]1ccccc1-c1ccccn1"] * 3
    facial = make_octahedral("Ir", ligands, [(0, 3), (2, 5), (4, 1)])
    assert count_isomers(substitute_ligand(facial, ["C", "N"], "ppy"), facial) == 1
    assert list_trans_elements(substitute_ligand(facial, ["C", "N"], "acac")) == ["C-N", "C-O", "N-O"]
    unsymmetric = as_molecule("Cl[Pt@SP2]1(Br)[NH2]CC[NH2]1")
    assert substitute_ligand(unsymmetric, ["N", "N"], "glycinate").trans_pairs is None
    meridional = as_molecule("Cl[Pt@SP1]12[NH2]CC[NH]2CC[NH2]1")
    assert list_trans_elements(substitute_ligand(meridional, ["N"] * 3, "terpy")) == ["Cl-N", "N-N"]
    assert substitute_ligand(meridional, ["N"] * 3, "Tp").trans_pairs is None


def test_replacing_a_ligand_with_itself_keeps_the_isomer_or_drops_it(example):
    outcomes = []
    for molecule in example.molecules[::25]:
        for site in find_ligand_sites([molecule]) if find_trans_pairs(molecule) is not None else ():
            edited = replace_ligand(molecule, site, site.ligand)
            outcomes.append(count_isomers(edited, molecule) == 1)
            assert outcomes[-1] or edited.trans_pairs is None
    assert np.mean(outcomes) > 0.95
