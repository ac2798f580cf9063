from dataclasses import replace

import numpy as np
import pytest

from pathboost.molecules.chemistry.editing import find_ligand_sites, replace_ligand, replace_metal
from pathboost.molecules.chemistry.rdkit_conversion import to_rdkit, to_smiles
from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.ligands import Library, build_common_ligands, compute_denticity
from tests.molecules.samples import have_same_graph

CISPLATIN = "[NH3]->[Pt](<-[NH3])(Cl)Cl"
COMMON_LIGANDS = {ligand.name: ligand for ligand in build_common_ligands().values()}


def find_site(molecule, name):
    return next(
        site for site in find_ligand_sites([molecule]) if Library().identify_ligand(site.ligand).name == name
    )


@pytest.mark.parametrize("name", COMMON_LIGANDS)
def test_common_ligand_is_identified_with_its_charge(name):
    (site,) = find_ligand_sites([COMMON_LIGANDS[name]])
    assert Library().identify_ligand(site.ligand).name == name
    assert site.ligand.charge == COMMON_LIGANDS[name].charge


@pytest.mark.parametrize(
    ("old", "new", "smiles", "charge"),
    [
        ("Cl⁻", "Br⁻", "[NH3]->[Pt](<-[NH3])(Cl)Br", 0),
        ("Cl⁻", "pyridine", "[NH3]->[Pt+](<-[NH3])(Cl)<-n1ccccc1", 1),
        ("NH₃", "H⁻", "[NH3]->[Pt-]([H])(Cl)Cl", -1),
    ],
)
def test_replace_ligand_matches_expected_smiles(old, new, smiles, charge):
    molecule = as_molecule(CISPLATIN)
    swapped = replace_ligand(molecule, find_site(molecule, old), COMMON_LIGANDS[new])
    assert have_same_graph(swapped, as_molecule(smiles))
    assert swapped.charge == charge


def test_unknown_charge_counts_as_zero():
    molecule = replace(as_molecule(CISPLATIN), charge=None)
    assert replace_ligand(molecule, find_site(molecule, "Cl⁻"), COMMON_LIGANDS["CO"]).charge == 1


@pytest.mark.parametrize(
    ("metal", "before", "after"), [("Pd", 1, 1), ("Ir", 1, 2), ("Au", 3, 2), ("Ir", None, None)]
)
def test_replace_metal_keeps_charge_and_adjusts_multiplicity(metal, before, after):
    molecule = replace(as_molecule(CISPLATIN), multiplicity=before)
    swapped = replace_metal(molecule, molecule.metal_atoms[0], metal)
    assert (swapped.metals, swapped.charge, swapped.multiplicity) == ([metal], 0, after)


def test_alternatives_occupy_same_number_of_coordination_sites():
    names = {
        name: {ligand.name for ligand in Library().list_alternatives(COMMON_LIGANDS[name])}
        for name in ("CO", "en", "Cp")
    }
    assert {"Cl⁻", "ethene"} <= names["CO"] and "CO" not in names["CO"]
    assert {"acac", "cod", "allyl"} <= names["en"] and names["en"].isdisjoint(names["CO"])
    assert names["Cp"] == {"Cp*", "benzene", "p-cymene"}


def test_bridging_ligand_is_not_a_site():
    dimer = as_molecule("Br[Pd]1(Br)<-[Cl][Pd](Br)(Br)<-[Cl]1")
    assert [site.ligand.donors for site in find_ligand_sites([dimer])] == [["Br"]] * 4


def test_library_includes_ligands_from_dataset():
    molecule = replace(as_molecule("Cl[Au]<-[As](C)(C)C"), name="gold")
    assert "AsMe₃" in [ligand.name for ligand in Library([molecule]).list_alternatives(COMMON_LIGANDS["CO"])]


def test_replacing_ligand_with_itself_preserves_graph(example):
    for molecule in example.molecules[::25]:
        for site in find_ligand_sites([molecule]):
            rebuilt = replace_ligand(molecule, site, site.ligand)
            assert have_same_graph(rebuilt, molecule) and rebuilt.charge == molecule.charge
            assert rebuilt.coordinates is None and sum(compute_denticity(site.ligand)) > 0


def test_smiles_round_trip(example):
    for molecule in example.molecules[::10]:
        parsed = as_molecule(to_smiles(molecule))
        assert have_same_graph(parsed, molecule) and parsed.charge == molecule.charge, molecule.name


def test_to_rdkit_preserves_atom_and_bond_order(example):
    molecule = example.molecules[0]
    mol = to_rdkit(molecule)
    assert [atom.GetSymbol() for atom in mol.GetAtoms()] == molecule.elements
    ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in mol.GetBonds()]
    assert (np.sort(ends) == np.sort(molecule.bonds)).all()
