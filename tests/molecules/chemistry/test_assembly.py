import pandas as pd
import pytest

from benchmarks.assembly import compute_rebuilt_fraction, compute_six_coordinate_fraction
from benchmarks.fit_donor_model import fit_donor_model, load_examples
from pathboost.exceptions import InputError
from pathboost.molecules.chemistry import donor_model
from pathboost.molecules.chemistry.assembly import (
    assign_donors,
    build_complex,
    parse_metal,
    summarize_ligands,
)
from pathboost.molecules.chemistry.charges import CHARGE_CONFLICT_PREFIX
from pathboost.molecules.chemistry.chelation import find_divergent_pairs
from pathboost.molecules.chemistry.ligand_parsing import parse_ligand
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.io.convert import as_molecule
from tests.molecules.samples import have_same_graph

PPY = "[c-]1ccccc1-c1ccccn1"
BPY = "c1ccc(-c2ccccn2)nc1"
PF6 = "F[P-](F)(F)(F)(F)F"


@pytest.mark.parametrize(
    ("metal", "ligands", "donors", "charge"),
    [
        ("Ir", [PPY, PPY, PPY], "CCCNNN", None),
        ("Ir(III)", [PPY, PPY, BPY], "CCNNNN", 1),
        ("Ir", [PPY, PPY, BPY, "FP(F)(F)(F)(F)F", "ClCCl", ""], "CCNNNN", 1),
        ("Ru", [BPY, BPY, BPY, "Cl", "Cl"], "NNNNNN", 2),
        ("Ru(II)", [BPY, BPY, "Cl", "Cl"], "ClClNNNN", 0),
        ("Pt(II)", ["NCCN.NCCN.[Cl-].[Cl-]"], "NNNN", 2),
        ("Fe2+", ["[CH]1C=CC=C1", "c1cc[cH-]c1"], "C" * 10, 0),
        ("Ru", ["Cc1ccc(C(C)C)cc1", "NCCN", "[Cl-]", PF6], "CCCCCCClNN", 1),
        ("Rh", ["C1=CCCC=CCC1", "CC(=O)C=C(C)[O-]"], "CCCCOO", None),
        ("Mn", ["NCCNCC"], "NN", None),
        ("Fe", ["c1ccc(-c2ccncc2)cc1"], "N", None),
        ("Au", ["[C-]#N", "[C-]#N", "[K+]"], "CC", -1),
    ],
)
def test_donors_and_charge(metal, ligands, donors, charge):
    molecule = build_complex(metal, ligands, [])
    assert ("".join(molecule.donors), molecule.charge, molecule.trans_pairs) == (donors, charge, None)


@pytest.mark.parametrize(
    "spellings",
    [
        [PPY, "[C-]1=CC=CC=C1C1=NC=CC=C1", "[c]1ccccc1-c1ccccn1"],
        ["CC(=O)C=C(C)[O-]", "CC(=O)[CH-]C(C)=O", "[H]C(C(C)=O)=C([O–])C"],
        ["c1ccnc(c1)-c1nn[n-]n1", "c1ccnc(c1)-c1nnn[n-]1"],
        ["CN1[C]N(C=C1)c1[c-]cccc1", "Cn1[c]n(cc1)-c1[c-]cccc1", "Cn1cc[n+]([c-]1)-c1[c-]cccc1"],
    ],
)
def test_spellings_of_a_ligand_give_one_complex(spellings):
    molecules = [build_complex("Ir(III)", [PPY, PPY, spelling], []) for spelling in spellings]
    assert have_same_graph(*molecules)
    assert {(len(molecule.donors), molecule.charge) for molecule in molecules} == {(6, 0)}


def test_assembled_complex_equals_its_smiles_in_any_ligand_order():
    expected = as_molecule("Cl[Pd]1(<-n2ccccc2)c2ccccc2-c2ccccn->12")
    for ligands in (["[Cl-]", "c1ccncc1", PPY], [PPY, "[Cl-].c1ccncc1"]):
        assert have_same_graph(build_complex("Pd", ligands, []), expected)


def test_ligand_that_holds_sodium_or_ferrocene_is_bound():
    sulfonate = "CP(C)CCP(C)c1ccc(S(=O)(=O)O[Na])cc1"
    dmpf = "CP(C)C12C3C4C5C1[Fe]23451234C5C1C2C3(P(C)C)C45"
    for ligand in (sulfonate, dmpf):
        assert build_complex("Pd", [ligand, "Cl", "Cl"], []).donors == ["Cl", "Cl", "P", "P"]


def test_notes_name_removed_fragments_and_conflicts():
    notes = []
    assert build_complex("Ru", [BPY] * 3 + [PF6], notes, oxidation_state=2).charge == 2
    assert notes[0].endswith("F6P") and notes[1].startswith(CHARGE_CONFLICT_PREFIX)


def test_override_counts_atoms_in_any_spelling_of_the_ligand():
    for smiles, index in (("[S-]C#N", 2), ("N#C[S-]", 0)):
        assert build_complex("Au", ["[S-]C#N"] * 2, [], donors={smiles: [index]}).donors == ["N", "N"]
    assert assign_donors("Au", ["[S-]C#N"], donors={"N#C[S-]": [2]}) == [("N#C[S-]", (2,), 1.0)]
    assert build_complex("Au", ["CP(C)C", "[Cl-]"], [], donors={"[Cl-]": []}).charge == 1
    with pytest.raises(InputError, match="no donor atom 7"):
        build_complex("Au", ["[S-]C#N"], [], donors={"[S-]C#N": [7]})


def test_override_of_an_aromatic_ch_cyclometalates():
    notes = []
    neutral = "c1ccccc1-c1ccccn1"
    molecule = build_complex("Ir(III)", [neutral] * 3, notes, donors={neutral: [0, 11]})
    assert have_same_graph(molecule, build_complex("Ir", [PPY] * 3, [])) and molecule.charge == 0
    assert "deprotonated" in notes[0]


def test_summary_lists_doubtful_ligands_first():
    neutral = "c1ccccc1-c1ccccn1"
    table = summarize_ligands(
        [("Ir", [PPY] * 3), ("Ir", [PPY, PPY, BPY]), ("Ir", [neutral] * 3), ("Ir", ["("])]
    )
    assert table["smiles"][0] == parse_ligand(neutral).smiles
    assert table["confidence"][0] < 0.5 < table["confidence"][1]
    assert table.set_index("smiles")["row_count"][parse_ligand(PPY).smiles] == 2


@pytest.mark.parametrize("smiles", ["[c-]1ccccc1-n1cccn1", "CC(C)=N[O-]", "c1ccnc(c1)-c1nnc[n-]1", "[H-]"])
def test_free_ligand_is_drawn_with_its_written_charges(smiles):
    ligand = parse_ligand(smiles)
    assert parse_ligand(to_smiles(ligand.drawable_molecule)).smiles == ligand.smiles


@pytest.mark.parametrize(
    ("smiles", "expected_count"),
    [("c1cnccn1", 1), (BPY, 0), ("c1cnc2ncccc2c1", 0), ("c1cnc2c(c1)ccc1nccnc12", 2)],
)
def test_donors_of_a_rigid_system_must_converge(smiles, expected_count):
    ligand = parse_ligand(smiles)
    nitrogens = {atom.GetIdx() for atom in ligand.mol.GetAtoms() if atom.GetSymbol() == "N"}
    assert len(find_divergent_pairs(ligand.mol, nitrogens)) == expected_count


def test_metal_spellings():
    assert {parse_metal(text) for text in ("Ni", "ni", "NI", " nickel ", "[Ni]")} == {("Ni", None)}
    texts = ("Ir(III)", "Ir (III)", "IrIII", "Ir3+", "Ir³⁺", "[Ir+3]", "Ir+++", "iridium(III)")
    assert {text: parse_metal(text) for text in texts} == dict.fromkeys(texts, ("Ir", 3))
    assert {parse_metal(text) for text in ("", "C", "Cl", "metal", "Ir(x)", "Fe2O3")} == {None}


@pytest.mark.parametrize(
    ("metal", "ligands", "message"),
    [
        ("Xx", [BPY], "not a metal"),
        ("Ir", ["", " "], "missing"),
        ("Ir", ["c1cccc"], "unclosed ring"),
        ("Ir", ["C(C)(C)(C)(C)C"], "valence"),
        ("Ir", ["*c1ccccn1"], "placeholder"),
        ("Ir", ["CCC", PF6], "can bind"),
        ("Ir", ["[Fe+2]", BPY], "Fe with no bonds"),
        ("Ir", ["N"] * 41, "limit"),
        ("Ir", ["N" + "C" * 600], "more than 500 atoms"),
    ],
)
def test_invalid_input_names_the_cause(metal, ligands, message):
    with pytest.raises(InputError, match=message):
        build_complex(metal, ligands, [])


def test_fitted_model_learns_a_linkage_isomer(monkeypatch):
    examples, ligands = load_examples(["[S-]C#N->[Pd+2](<-N#C[S-])(<-N)<-N"] * 8)
    model = fit_donor_model(examples, ligands)
    monkeypatch.setattr(donor_model, "load_donor_model", lambda: model)
    assert donor_model.rank_modes.__wrapped__(parse_ligand("N#C[S-]"))[0].donors == (0,)


def test_sample_of_public_data_is_rebuilt(shared_data):
    smiles = pd.read_csv(shared_data / "tmqmg" / "smiles.csv.gz")["smiles"]
    assert compute_rebuilt_fraction(smiles[::400].dropna()) > 0.85
    assert compute_six_coordinate_fraction(pd.read_csv(shared_data / "irlum" / "IrLumDB.csv")[::10]) >= 0.97
