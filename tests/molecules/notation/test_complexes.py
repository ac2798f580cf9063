"""Well-known complexes, written with plain single bonds, get the expected formula and donors."""

import networkx as nx
import pytest
from rdkit import Chem

from pathboost.molecules.io.convert import as_molecule, from_molblock
from tests.molecules.samples import list_warnings

PLAIN_BONDS = [
    ("N[Pt](N)(Cl)Cl", "Cl2H6N2Pt", "ClClNN"),
    ("Cl[Pt]1(Cl)NCCN1", "C2H8Cl2N2Pt", "ClClNN"),
    ("O=C1O[Pt]2(NC3CCCCC3N2)OC1=O", "C8H14N2O4Pt", "NNOO"),
    ("N[Pt](N)(O)(O)(Cl)Cl", "Cl2H8N2O2Pt", "ClClNNOO"),
    ("N[Pt+2](N)(O)O", "H10N2O2Pt", "NNOO"),
    ("N[Co+3](N)(N)(N)(N)N.[Cl-].[Cl-].[Cl-]", "CoH18N6", "NNNNNN"),
    ("C1CN[Cr]23(N1)(NCCN2)NCCN3", "C6H24CrN6", "NNNNNN"),
    ("C1CN2CCN3CCCN4CCN(C1)[Ni]234", "C10H24N4Ni", "NNNN"),
    ("N[Ag+]N", "AgH6N2", "NN"),
    ("CCN(CC)[Pd](Cl)(Cl)N(CC)CC", "C8H22Cl2N2Pd", "ClClNN"),
    ("Cl[Zn](Cl)(Nc1ccccc1)Nc1ccccc1", "C12H14Cl2N2Zn", "ClClNN"),
    ("O#C[W](C#O)(C#O)(C#O)(C#O)N1CCCCC1", "C10H11NO5W", "CCCCCN"),
    ("N[Ti](N)(Cl)(Cl)(Cl)Cl", "Cl4H6N2Ti", "ClClClClNN"),
    ("Cl[Pt](Cl)(P)P", "Cl2H6P2Pt", "ClClPP"),
    ("O[Fe+2](O)(O)(O)(O)O.[O-]S(=O)(=O)[O-]", "FeH12O6", "OOOOOO"),
    ("O[Cu](O)(Cl)Cl", "Cl2CuH4O2", "ClClOO"),
    ("O=[V+2](O)(O)(O)(O)O", "H10O6V", "OOOOOO"),
    ("O[Zn-2](O)(O)O", "H4O4Zn", "OOOO"),
    ("O[Cr](O)(=O)=O", "CrH2O4", "OOOO"),
    ("CN(C)[Ti](N(C)C)(N(C)C)N(C)C", "C8H24N4Ti", "NNNN"),
    ("CN(C)[Zr](Cl)(Cl)N(C)C", "C4H12Cl2N2Zr", "ClClNN"),
    ("CN(C)[W](N(C)C)(N(C)C)(N(C)C)(N(C)C)N(C)C", "C12H36N6W", "NNNNNN"),
    ("CC(C)N([Li])C(C)C", "C6H14LiN", "N"),
    ("C[Si](C)(C)N([Fe]Cl)[Si](C)(C)C", "C6H18ClFeNSi2", "ClN"),
    ("CP(C)(C)[Pd](P(C)(C)C)(c1ccccc1)N(C)C", "C14H29NP2Pd", "CNPP"),
    ("[NH2][Pt]([NH2])(Cl)Cl", "Cl2H4N2Pt", "ClClNN"),
    ("[H]N([H])[Ni]Cl", "ClH2NNi", "ClN"),
    ("CS(=O)(=O)N1CCN[Ru]1Cl", "C3H9ClN2O2RuS", "ClNN"),
    ("CN1(C)CCN(C)(C)[Pd]1(C)C", "C8H22N2Pd", "CCNN"),
    ("COP(OC)(OC)[Ni](C#O)(C#O)C#O", "C6H9NiO6P", "CCCP"),
    ("C[As](C)(C)[Pd](Br)(Br)[Sb](C)(C)C", "C6H18AsBr2PdSb", "AsBrBrSb"),
    ("C1CCO(C1)[Mg](Br)(C)O(CC)CC", "C9H21BrMgO2", "BrCOO"),
    ("CC#N[Cu+](N#CC)(N#CC)N#CC.F[P-](F)(F)(F)(F)F", "C8H12CuN4", "NNNN"),
    ("CC(C)(C)[N+]#[C][Au-]Cl", "C5H9AuClN", "CCl"),
    ("CC1=CC(C)=O[Cu]2(O1)OC(C)=CC(C)=O2", "C10H14CuO4", "OOOO"),
    ("CC1=O[Zn]2(O1)OC(C)=O2", "C4H6O4Zn", "OOOO"),
    ("CC1=O[Rh]2(O)OC(C)=O[Rh]2(O)O1", "C4H8O6Rh2", "OOORh"),
    ("C1=CC2=CC3=CC=C4C=C5C=CC6=N5[Zn]5(N2C1=CC1=N5C(=C6)C=C1)N34", "C20H12N4Zn", "NNNN"),
    ("c1cc2cc3ccc4cc5ccc6cc7ccc8cc1n2[Fe](Cl)(n34)(n56)n78", "C20H12ClFeN4", "ClNNNN"),
    ("Cl[Pt]123(Cl)C4=C1CCC2=C3CC4", "C8H12Cl2Pt", "CCCCClCl"),
    ("Cl[Pd]12(P(C)(C)C)CC1=C2", "C6H14ClPPd", "CCCClP"),
    ("Cl[Ti]1234(Cl)(Cl)C5(C)C1(C)=C2(C)C3(C)=C45C", "C10H15Cl3Ti", "CCCCCClClCl"),
    ("O#C[Cr]12345(C#O)(C#O)c6c1c2c3c4c56", "C9H6CrO3", "CCCCCCCCC"),
    ("CN1CCN(C)C1[Cu]Cl", "C5H10ClCuN2", "CCl"),
    ("CN1CCN(C)C1=[Ru](Cl)(Cl)=Cc1ccccc1", "C12H16Cl2N2Ru", "CCClCl"),
    ("Cn1c2ccccc2n(C)c1[Ag]I", "C9H10AgIN2", "CI"),
    ("[H][Rh](C#O)(P(C)(C)C)P(C)(C)C", "C7H19OP2Rh", "CHPP"),
    ("Cl[Pd]1(P(C)(C)C)Cl[Pd](Cl)(P(C)(C)C)Cl1", "C6H18Cl4P2Pd2", "ClClClP"),
    ("C[Al]1(C)C[Al](C)(C)C1", "C6H18Al2", "CCCC"),
    ("O=C1[Co](C#O)(C#O)(C#O)C(=O)[Co]1(C#O)(C#O)C#O", "C8Co2O8", "CCCCC"),
    ("Cl[Cu]1O[Cu](Cl)O1", "Cl2Cu2O2", "ClOO"),
    ("CS(C)=O[Ru](Cl)(Cl)S(C)(C)=O.ClCCl", "C4H12Cl2O2RuS2", "ClClOS"),
]


def get_formula_and_donors(molecule):
    return molecule.formula, "".join(molecule.donors)


@pytest.mark.parametrize(("smiles", "formula", "donors"), PLAIN_BONDS)
def test_smiles_molfile_and_rdkit_molecule(smiles, formula, donors):
    assert get_formula_and_donors(as_molecule(smiles)) == (formula, donors)
    if (mol := Chem.MolFromSmiles(smiles)) is not None:
        assert get_formula_and_donors(as_molecule(mol)) == (formula, donors)
    if "[NH2]" not in smiles:  # this molfile cannot mark a hydrogen count as explicit
        assert get_formula_and_donors(from_molblock(format_molblock(smiles))) == (formula, donors)


def format_molblock(smiles):
    """Return a molfile as editors write it: atoms, bonds and charges, with no valence fields."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    lines = Chem.MolToMolBlock(mol, kekulize=False).split("\n")
    atoms = slice(4, 4 + mol.GetNumAtoms())
    lines[atoms] = [line[:34] + " 0" + "  0" * 11 for line in lines[atoms]]
    return "\n".join(lines)


def test_graph_with_bond_orders():
    graph = nx.star_graph(4)
    nx.set_node_attributes(graph, dict(enumerate(["Pt", "N", "N", "Cl", "Cl"])), "element")
    nx.set_edge_attributes(graph, 1, "order")
    assert as_molecule(graph).formula == "Cl2H6N2Pt"


def test_each_protonation_warning_is_reported_once(read_content):
    first, second = list_warnings(read_content("a.smi", "N[Pt](N)(Cl)Cl\nCN[Ti](Cl)(Cl)Cl\nN->[Pd](Cl)Cl\n"))
    assert "read as the neutral ligand" in first
    assert "read as an amide" in second
