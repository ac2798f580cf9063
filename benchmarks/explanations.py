"""Do explanations repeat on other data, stay silent on noise, and find what was planted?

python -m benchmarks.explanations [halves] [shuffled] [crippen] [planted]

halves: the default model is fitted on two disjoint random halves of a set, and its path tables are compared. The
peer is LightGBM on Morgan counts, whose fragments are ranked by mean absolute SHAP value.
shuffled: the targets of a random sample of tmphoto are permuted.
crippen: the target is Crippen's logP, a sum over atoms. The overlap is the mean cosine between the attributed and
the true atom values of held-out molecules, with each hydrogen added to its atom.
planted: the target is a sum over paths, or over ligands, of the tmphoto molecules, plus noise of variance 0.2.
"""

import argparse
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from benchmarks.attribution import compute_planted_value
from benchmarks.baseline import MorganLightGBM, _compute_features
from benchmarks.datasets import DATA_DIRECTORY, load_split
from benchmarks.measuring import print_header, print_row
from pathboost import PathBoostRegressor
from pathboost.molecules.chemistry.editing import find_ligand_sites
from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents
from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.ligands import name_ligand
from pathboost.molecules.molecule import Molecule

PLANTED_PATHS = {"Pt-N-C": 0.9, "Ir-C-C-C": -0.6, "Au-P": 1.3, "Zn-O-C": -0.8, "Ni-S": 0.9}
PLANTED_LIGANDS = {"PPh₃": 1.5, "Cl⁻": -1.0, "bpy": -2.0, "CO": 0.7}
CRIPPEN_FILES = {"ESOL": "ESOL_delaney-processed.csv", "BBBP": "BBBP.csv"}
NOISE_DEVIATION = np.sqrt(0.2)


def load_molecules(name: str) -> tuple[list[Molecule], np.ndarray]:
    split = load_split(name)
    return split.train + split.test, np.append(split.y_train, split.y_test)


def count_shared(rankings: Sequence[pd.Series], size: int) -> int:
    """Count the labels that are among the `size` largest values of both `rankings`."""
    first, second = (ranking.nlargest(size).index for ranking in rankings)
    return len(first.intersection(second))


def compute_shap_magnitudes(molecules: list[Molecule], y: np.ndarray) -> pd.DataFrame:
    """Fit the peer, and return the summed absolute SHAP values of its fragments, with a column per metal."""
    peer = MorganLightGBM().fit(molecules, y)
    features = peer.vectorizer.transform(map(_compute_features, molecules))[:, peer.common_columns]
    magnitudes = abs(peer.booster.predict(features, pred_contrib=True))[:, :-1]
    metals = np.array([(molecule.metals or [""])[0] for molecule in molecules])
    names = peer.vectorizer.get_feature_names_out()[peer.common_columns]
    table = pd.DataFrame(
        {metal: np.ravel(magnitudes[metals == metal].sum(axis=0)) for metal in set(metals)}, names
    )
    return table[table.index.str.isdigit()]  # the other features describe the whole molecule


def compare_halves(name: str, seed: int, with_peer: bool) -> None:
    molecules, y = load_molecules(name)
    order = np.random.default_rng(seed).permutation(len(y))
    halves = [([molecules[row] for row in rows], y[rows]) for rows in (order[::2], order[1::2])]
    models = [PathBoostRegressor().fit(*half) for half in halves]
    metals = [metal for metal, _ in Counter(models[0].metal_of(molecules).tolist()).most_common(3)]

    def get_tables(metal: str | None = None, level: str = "path") -> list[pd.DataFrame]:
        return [model.importance(metal=metal, level=level).set_index("path") for model in models]

    paths = get_tables()
    terms = get_tables(level="term")
    signs = []
    stabilities = []
    for own, other in ((0, 1), (1, 0)):
        effects = paths[own]["effect"][paths[own]["is_significant"]]
        signs.append(effects * paths[other]["effect"].reindex(effects.index) > 0)
        top = terms[own].head(100)
        is_repeated = terms[other]["raw"].reindex(top.index) >= top["raw"] / 2
        stabilities.append(top[["stability"]].assign(is_repeated=is_repeated))
    stability = pd.concat(stabilities)
    ligands = [model.compute_ligand_effects(half[0]) for model, half in zip(models, halves, strict=True)]
    common = ligands[0].merge(ligands[1], on="key").query("support_x >= 5 and support_y >= 5")
    per_metal = [count_shared([table["raw"] for table in get_tables(metal)], 10) for metal in metals]
    print_row(
        name,
        seed,
        "PathBoost",
        count_shared([table["raw"] for table in paths], 20),
        f"{np.mean(per_metal):.1f}",
        " and ".join(str(len(each)) for each in signs),
        f"{pd.concat(signs).mean():.0%}",
        f"{stability['stability'].mean():.0%}, {stability['is_repeated'].mean():.0%}",
        f"{common['effect_x'].corr(common['effect_y']):.2f}",
    )
    if with_peer:
        tables = [compute_shap_magnitudes(*half) for half in halves]
        per_metal = [count_shared([table[metal] for table in tables], 10) for metal in metals]
        shared_count = count_shared([table.sum(axis=1) for table in tables], 20)
        print_row(name, seed, "LightGBM with SHAP", shared_count, f"{np.mean(per_metal):.1f}", *[""] * 4)


def report_halves(options: argparse.Namespace) -> None:
    print_header(
        "Set",
        "Split",
        "Model",
        "Top 20 shared",
        "Top 10 shared per metal",
        "Significant paths",
        "Same sign in the other half",
        "Top 100 terms: stability, repeated",
        "Correlation of ligand effects",
    )
    for name in options.sets:
        for seed in options.seeds:
            compare_halves(name, seed, with_peer=seed == options.seeds[0] and not options.no_peer)


def report_shuffled(options: argparse.Namespace) -> None:
    molecules, y = load_molecules("tmphoto")
    print_header("Recipe", "Fits on shuffled targets", "No significant path", "No significant ligand")
    for recipe in ("enriched", "classic"):
        claims = []
        for seed in range(options.shuffles):
            generator = np.random.default_rng(seed)
            rows = generator.choice(len(y), 400, replace=False)
            sample = [molecules[row] for row in rows]
            model = PathBoostRegressor(recipe).fit(sample, generator.permutation(y[rows]))
            tables = (model.importance(level="path"), model.compute_ligand_effects(sample, max_ligands=100))
            claims.append([table["is_significant"].any() for table in tables])
        print_row(recipe, len(claims), *(f"{1 - share:.0%}" for share in np.mean(claims, axis=0)))


def report_crippen(_: argparse.Namespace) -> None:
    print_header("Molecules", "Training size", "Overlap with Crippen's atom values")
    for name, file_name in CRIPPEN_FILES.items():
        smiles = pd.read_csv(DATA_DIRECTORY / "moleculenet" / file_name)["smiles"].str.strip()
        with rdBase.BlockLogs():
            parsed = [
                Chem.MolFromSmiles(text) for text in smiles.sample(frac=1, random_state=0) if "." not in text
            ]
        mols = [Chem.AddHs(mol) for mol in parsed if mol]
        molecules = list(map(as_molecule, mols))
        atom_values = [np.array(rdMolDescriptors._CalcCrippenContribs(mol))[:, 0] for mol in mols]
        y = np.array([values.sum() for values in atom_values])
        test_size = 100
        for size in (150, 1000):
            rows = slice(test_size, test_size + size)
            model = PathBoostRegressor().fit(molecules[rows], y[rows])
            cosines = []
            for molecule, values in zip(molecules[:test_size], atom_values, strict=False):
                parents = find_hydrogen_parents(molecule)
                actual = np.bincount(parents, model.explain(molecule).atoms)
                expected = np.bincount(parents, values)
                cosines.append(actual @ expected / (np.linalg.norm(actual) * np.linalg.norm(expected) or 1))
            print_row(name, size, f"{np.mean(cosines):.2f}")


def print_planted_effects(table: pd.DataFrame, planted: dict[str, float]) -> None:
    """Print each planted effect beside its row of `table`, which is indexed by name and sorted by rank."""
    for name, size in planted.items():
        row = table.loc[name]
        interval = f"{row['effect']:+.2f} ({row['effect_low']:+.2f} to {row['effect_high']:+.2f})"
        print_row(name, f"{size:+.2f}", interval, table.index.get_loc(name) + 1, row["is_significant"])
    others = table.drop(list(planted))
    print_row("All others", 0, "", "", f"{others['is_significant'].sum()} of {len(others):,}")


def report_planted(_: argparse.Namespace) -> None:
    molecules = load_split("tmphoto").train
    noise = np.random.default_rng(0).normal(0, NOISE_DEVIATION, len(molecules))
    print_header("Planted", "Size", "Effect (interval)", "Rank", "Significant")
    y = noise + [compute_planted_value(molecule, PLANTED_PATHS)[0] for molecule in molecules]
    paths = PathBoostRegressor().fit(molecules, y).importance(level="path")
    print_planted_effects(paths.set_index("path"), PLANTED_PATHS)
    y = noise + [
        sum(PLANTED_LIGANDS.get(name_ligand(site.ligand), 0) for site in find_ligand_sites([molecule]))
        for molecule in molecules
    ]
    ligands = PathBoostRegressor().fit(molecules, y).compute_ligand_effects(molecules).query("support >= 10")
    print_planted_effects(
        ligands.sort_values("effect", key=abs, ascending=False).set_index("name"), PLANTED_LIGANDS
    )


REPORTS = {
    "halves": report_halves,
    "shuffled": report_shuffled,
    "crippen": report_crippen,
    "planted": report_planted,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reports", nargs="*", choices=REPORTS)
    parser.add_argument("--sets", nargs="+", default=["tmphoto", "tm_gsspin", "tmqm"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="one pair of halves each")
    parser.add_argument("--shuffles", type=int, default=100)
    parser.add_argument("--no-peer", action="store_true", help="skip LightGBM")
    options = parser.parse_args()
    for name in options.reports or REPORTS:
        REPORTS[name](options)


if __name__ == "__main__":
    main()
