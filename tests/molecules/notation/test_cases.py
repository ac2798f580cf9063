"""Inputs in tests/cases and in the public data that concern SMILES, InChI and charge notation."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem, rdBase
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from pathboost import PathBoostRegressor, read_dataset
from pathboost.exceptions import InputError
from pathboost.molecules.chemistry.charges import find_unusual_oxidation_states
from pathboost.molecules.chemistry.editing import find_ligand_sites, replace_ligand
from pathboost.molecules.chemistry.isomers import compute_isomer_hashes
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.formats.smiles import from_smiles
from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.ligands import build_common_ligands
from tests.molecules.samples import have_same_graph, list_formulas, list_warnings

CASES = Path(__file__).resolve().parents[2] / "cases"
CISPLATIN = "Cl[Pt@SP1](Cl)([NH3])[NH3]"


@pytest.fixture(scope="module")
def isomer_model():
    data = read_dataset(CASES / "cis_trans.csv")
    return PathBoostRegressor(n_jobs=1, random_state=0).fit(data, data.table["y"])


def test_inchi_column():
    assert list_formulas(read_dataset(CASES / "inchi.csv")) == ["C2H6O", "C6H6", "CH4O"]


@pytest.mark.parametrize(
    ("inchi", "smiles"),
    [
        ("InChI=1S/2ClH.2H3N.Pt/h2*1H;2*1H3;/q;;;;+2/p-2", CISPLATIN),
        ("InChI=1S/2C5H5.Fe/c2*1-2-4-5-3-1;/h2*1-5H;", "C12C3C4C5C1[Fe]23451234C5C1C2C3C45"),
        ("InChI=1S/6CO.Cr/c6*1-2;", "O#C[Cr](C#O)(C#O)(C#O)(C#O)C#O"),
    ],
)
def test_inchi_with_a_disconnected_metal_is_assembled(inchi, smiles):
    molecule = as_molecule(inchi)
    assert have_same_graph(molecule, as_molecule(smiles)) and molecule.charge == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("InChI=1S/10CO.2Mn/c10*1-2;;", "metal is disconnected"),
        ("InChI=1S/C6H6/c1-2-4", "invalid InChI"),
        ("CBr.[Pd]>>C[Pd]Br", "reaction SMILES"),
        ("CBr>N->[Pd]>CC", "reaction SMILES"),
    ],
)
def test_unusable_line_notation_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        as_molecule(text)


def test_reaction_column():
    with pytest.raises(InputError, match="reaction SMILES"):
        read_dataset(CASES / "reaction.csv")


def test_typographic_characters():
    formulas = list_formulas(read_dataset(CASES / "typographic.csv"))
    assert (len(formulas), formulas[1], formulas[3]) == (6, "C4H12ClN", "C5H12AuO2P")
    assert as_molecule("CC≡N→[Cu＋]\u200b").formula == "C2H3CuN"


def test_unstated_charge():
    molecules = read_dataset(CASES / "unstated_charge.csv").molecules
    assert [molecule.charge for molecule in molecules] == [2, 0, 2, 0, 0]
    assert find_unusual_oxidation_states(molecules) == ["", "Ru(0)", "", "Pt(VIII)", "Pt(I)"]


def test_dotted_ammines():
    data = read_dataset(CASES / "dotted_ammines.smi")
    (molecule,) = data.molecules
    assert have_same_graph(molecule, as_molecule(CISPLATIN))
    assert (molecule.charge, molecule.trans_pairs) == (0, None)
    assert "H3N" in list_warnings(data)[0] and "H3N" in molecule.notes[0]


@pytest.mark.parametrize(
    ("smiles", "formula", "charge"),
    [
        ("Cl[Pd]Cl.CP(C)C.CP(C)C.ClCCl", "C6H18Cl2P2Pd", 0),
        ("N.N.Cl[Pt](Cl)(Cl)Cl", "Cl4H6N2Pt", 0),
        ("Cl[Pt]Cl.[Cl-].[Cl-].[K+].[K+]", "Cl4Pt", -2),
        ("[Pt].[Cl].[Cl].N.N", "Cl2H6N2Pt", 0),
        ("Cl[Pt]Cl.O", "Cl2Pt", 0),
        ("Cl[Au]P(C)(C)C.CC#N", "C3H9AuClP", 0),
    ],
)
def test_loose_fragments_bind_only_to_complete_a_coordination_sphere(smiles, formula, charge):
    molecule = as_molecule(smiles)
    assert (molecule.formula, molecule.charge) == (formula, charge)


def test_ylide():
    assert list_formulas(read_dataset(CASES / "ylide.smi")) == ["C8H22AuPSi"]


def test_cis_and_trans_are_learned_and_are_no_duplicates(isomer_model):
    assert not any(problem.is_duplicate for problem in read_dataset(CASES / "cis_trans.csv").problems)
    predictions = isomer_model.predict([CISPLATIN, CISPLATIN.replace("SP1", "SP2")])
    np.testing.assert_allclose(predictions, [1, 3], atol=0.3)


def test_geometry_without_a_charge_matches_the_typed_smiles(isomer_model):
    pyridine = next(ligand for ligand in build_common_ligands().values() if ligand.name == "pyridine")
    parents = [read_dataset(CASES / "cisplatin_no_charge.xyz").molecules[0], as_molecule(CISPLATIN)]
    children = [
        replace_ligand(parent, next(site for site in sites if site.ligand.donors == ["Cl"]), pyridine)
        for parent in parents
        for sites in [find_ligand_sites([parent])]
    ]
    for (from_geometry, typed), charge in ((parents, 0), (children, 1)):
        exported = as_molecule(to_smiles(from_geometry))
        assert exported.charge == typed.charge == charge
        assert len(set(compute_isomer_hashes([from_geometry, typed, exported]))) == 1
        assert np.ptp(isomer_model.predict([from_geometry, typed, exported])) < 1e-9


def test_ligand_with_sodium_does_not_displace_the_other_ligands():
    notes = []
    molecule = from_smiles(["[c-]1ccccc1", "c1ccncc1", "CP(C)CS(=O)(=O)O[Na]"], notes)
    assert (molecule.formula, notes) == ("C14H18NNaO3PS", [])


def test_dative_bonds_from_carbon_keep_its_hydrogens(shared_data):
    def count_hydrogens(formula):
        return re.findall(r"H(?![a-z])(\d*)", formula)

    table = pd.read_csv(shared_data / "tmqmg" / "smiles.csv.gz").dropna()[:15000]
    table = table[
        table["smiles"].str.contains(r"<-\d*[Cc](?!l)|[Cc]\d*->") & ~table["smiles"].str.contains(r"\.")
    ]
    compared_count = 0
    for smiles, stoichiometry in zip(table["smiles"][::3], table["stoichiometry"][::3], strict=True):
        with rdBase.BlockLogs():
            mol = Chem.MolFromSmiles(smiles)
        if mol and count_hydrogens(CalcMolFormula(mol)) == count_hydrogens(stoichiometry):
            compared_count += 1
            assert count_hydrogens(as_molecule(smiles).formula) == count_hydrogens(stoichiometry), smiles
    assert compared_count > 100
