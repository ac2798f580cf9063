"""The ligands of the example, each written as a SMILES bound to a metal, which is `*`."""

from functools import cache

from rdkit import Chem

CARBONYL_LIKE = {
    "CO": "*C#[O+]",
    "CNMe": "*C#[N+]C",
    "PF3": "*[P+](F)(F)F",
}
SOFT = {
    "PH3": "*[PH3+]",
    "PMe3": "*[P+](C)(C)C",
    "AsMe3": "*[As+](C)(C)C",
    "IMe": "*c1n(C)cc[n+]1C",
    "dmpe": "*1[P+](C)(C)CC[P+]1(C)C",
}
NITROGEN = {
    "NH3": "*[NH3+]",
    "MeNH2": "*[NH2+]C",
    "MeCN": "*[N+]#CC",
    "py": "*[n+]1ccccc1",
    "pyrazine": "*[n+]1ccncc1",
    "4-Clpy": "*[n+]1ccc(Cl)cc1",
    "3-Brpy": "*[n+]1cccc(Br)c1",
    "4-CNpy": "*[n+]1ccc(C#N)cc1",
    "4-NH2py": "*[n+]1ccc(N)cc1",
    "imidazole": "*[n+]1c[nH]cc1",
    "pyrazole": "*[n+]1[nH]ccc1",
    "thiazole": "*[n+]1cscc1",
    "en": "*1[NH2+]CC[NH2+]1",
    "tn": "*1[NH2+]CCC[NH2+]1",
    "dab": "*1[NH+]=CC=[NH+]1",
    "bpy": "*1[n+]2ccccc2-c2cccc[n+]12",
    "bpym": "*1[n+]2cccnc2-c2nccc[n+]12",
    "phen": "*1[n+]2cccc3ccc4ccc[n+]1c4c32",
    "ampy": "*1[NH2+]Cc2cccc[n+]12",
}
# These give the path M-N-C-C-C-Br, which the simulation lab plants.
BROMINATED = {
    "4-Brpy": "*[n+]1ccc(Br)cc1",
    "BrC2H4CN": "*[N+]#CCCBr",
    "4,4'-Br2bpy": "*1[n+]2ccc(Br)cc2-c2cc(Br)cc[n+]12",
}
WEAK = {
    "H2O": "*[OH2+]",
    "SMe2": "*[S+](C)C",
}
HALIDES = {"F": "*F", "Cl": "*Cl", "Br": "*Br", "I": "*I"}
STRONG_ANIONS = {
    "H": "*[H]",
    "Me": "*C",
    "CF3": "*C(F)(F)F",
    "Ph": "*c1ccccc1",
    "CN": "*C#N",
    "CCH": "*C#C",
    "NO2": "*[N+](=O)[O-]",
    "ppy": "*1c2ccccc2-c2cccc[n+]12",
    "S2CNMe2": "*1SC(N(C)C)=[S+]1",
    "mnt": "*1SC(C#N)=C(C#N)S1",
    "edt": "*1SCCS1",
}
OTHER_ANIONS = {
    "OH": "*O",
    "SMe": "*SC",
    "NCS": "*N=C=S",
    "N3": "*N=[N+]=[N-]",
    "acac": "*1OC(C)=CC(C)=[O+]1",
    "ox": "*1OC(=O)C(=O)O1",
    "gly": "*1OC(=O)C[NH2+]1",
    "pic": "*1OC(=O)c2cccc[n+]12",
    "glyoximate": "*1[N+]([O-])=CC=[N+]1O",
}
# A ring has no `*`: all of its carbons are bound.
RINGS = {"Cp": "[cH-]1cccc1", "C6H6": "c1ccccc1"}

SMILES = CARBONYL_LIKE | SOFT | NITROGEN | BROMINATED | WEAK | HALIDES | STRONG_ANIONS | OTHER_ANIONS | RINGS


@cache
def build_graph(ligand: str) -> Chem.Mol:
    """The ligand with all its hydrogens. Except in a ring, atom 0 stands for the metal."""
    # Germanium has about the right size, and force-field parameters.
    return Chem.AddHs(Chem.MolFromSmiles(SMILES[ligand].replace("*", "[Ge]")))


@cache
def count_sites(ligand: str) -> int:
    """How many corners of the coordination polyhedron the ligand takes."""
    return 1 if ligand in RINGS else build_graph(ligand).GetAtomWithIdx(0).GetDegree()


@cache
def get_charge(ligand: str) -> int:
    """The charge of the free ligand, which takes both electrons of each bond to the metal."""
    return Chem.GetFormalCharge(build_graph(ligand)) - (0 if ligand in RINGS else count_sites(ligand))


@cache
def count_atoms(ligand: str) -> int:
    return build_graph(ligand).GetNumAtoms() - (ligand not in RINGS)
