"""What-if analysis: enumerate the complexes that differ by one metal or one ligand, and predict them."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.chemistry.editing import (
    find_ligand_sites,
    replace_ligand,
    replace_metal,
    strip_to_connectivity,
)
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.elements import GROUP, IS_METAL, NUMBER_OF
from pathboost.molecules.ligands import Library
from pathboost.molecules.molecule import Molecule

if TYPE_CHECKING:
    from pathboost.estimators.base import BasePathBoost


class Swap(NamedTuple):
    """The replacement of one metal or one ligand."""

    removed: str  # such as "Pt" or "Cl⁻"
    added: str
    build_molecule: Callable[[], Molecule]
    copy_count: int = 1  # the number of such ligands on the metal; only one is replaced
    ligand_hash: int | None = None  # the graph hash of the removed ligand; None for a metal

    @property
    def label(self) -> str:
        return f"{self.removed} → {self.added}"


def single_swaps(molecule: Molecule, metals: Sequence[str], library: Library) -> list[Swap]:
    """List every replacement of one metal atom, or of one ligand by another that binds in the same way.

    Of several equal ligands on one metal only the first is replaced, since all give the same connectivity.

    Parameters
    ----------
    molecule : Molecule
        The complex to modify.
    metals : sequence of str
        The symbols of the replacement metals, such as ``model.metals_``.
    library : Library
        The replacement ligands.

    Returns
    -------
    list of Swap
        The metal swaps, then the ligand swaps. Each has a `label`, and `build_molecule()` gives the product.

    Examples
    --------
    >>> from pathboost.molecules.io.convert import as_molecule
    >>> from pathboost.molecules.ligands import Library
    >>> from pathboost.study.whatif import single_swaps
    >>> swaps = single_swaps(as_molecule("Cl[Pt]Cl"), ["Ni", "Pd"], Library([]))
    >>> [swap.label for swap in swaps[:2]]
    ['Pt → Pd', 'Pt → Ni']
    """
    atoms = molecule.metal_atoms.tolist()
    elements = molecule.elements
    atom_labels = {
        atom: f"{elements[atom]}{atom + 1}" if len(atoms) > 1 else elements[atom] for atom in atoms
    }
    swaps = [
        Swap(atom_labels[atom], symbol, partial(replace_metal, molecule, atom, symbol))
        for atom in atoms
        for symbol in sorted(metals, key=partial(_compute_periodic_distance, elements[atom]))
        if symbol != elements[atom] and IS_METAL[NUMBER_OF.get(symbol, 0)]
    ]
    sites = find_ligand_sites([molecule])
    hash_by_label: dict[str, int] = {}
    hashes = list(compute_graph_hashes([site.ligand for site in sites])) if sites else []
    copy_counts = Counter(zip([site.metal for site in sites], hashes, strict=True))
    for site, ligand_hash in zip(sites, hashes, strict=True):
        ligand = library.identify_ligand(site.ligand)
        label = ligand.name.partition(" of ")[0]
        label += f" on {atom_labels[site.metal]}" if len(atoms) > 1 else ""
        # Isomers share a formula, so primes distinguish their labels.
        while hash_by_label.get(label, ligand_hash) != ligand_hash:
            label += "′"
        if label not in hash_by_label:
            hash_by_label[label] = ligand_hash
            for replacement in library.list_alternatives(ligand):
                build_molecule = partial(replace_ligand, molecule, site, replacement)
                copy_count = copy_counts[site.metal, ligand_hash]
                swaps.append(Swap(label, replacement.name, build_molecule, copy_count, int(ligand_hash)))
    return swaps


def _compute_periodic_distance(symbol: str, other_symbol: str) -> tuple[int, int]:
    """Return the differences in group and in atomic number, as a sort key: Pd is nearer to Pt than Ir is."""
    number = NUMBER_OF[symbol]
    other_number = NUMBER_OF.get(other_symbol, 0)
    return abs(GROUP[number] - GROUP[other_number]), abs(number - other_number)


def score_swaps(
    model: BasePathBoost, molecule: Molecule, swaps: Sequence[Swap], target_class: object = None
) -> pd.DataFrame:
    """Predict the product of each swap.

    Parameters
    ----------
    model : PathBoostRegressor or PathBoostClassifier
        A fitted model.
    molecule : Molecule
        The complex before the swaps.
    swaps : sequence of Swap
        From `single_swaps`.
    target_class : optional
        For a classifier, the class whose probability is the score; by default ``model.default_class_``.

    Returns
    -------
    DataFrame
        One row per swap: `swap`, the columns of the model's `predict_table`, `score` (the prediction or the
        probability), `change`, `charge`, `multiplicity` and `smiles`. `change` is relative to `molecule` scored
        from its connectivity alone, so that it measures the swap and not the loss of the geometry.

    Examples
    --------
    >>> from pathboost import PathBoostRegressor, load_example
    >>> from pathboost.molecules.ligands import Library
    >>> from pathboost.study.whatif import score_swaps, single_swaps
    >>> data = load_example().subset(slice(100))
    >>> model = PathBoostRegressor(n_iter=10).fit(data.molecules, data.table["gap"])
    >>> swaps = single_swaps(data.molecules[0], model.metals_, Library([]))
    >>> score_swaps(model, data.molecules[0], swaps[:3])[["swap", "score", "change"]].shape
    (3, 3)
    """
    target_class = model.default_class_ if target_class is None else target_class
    molecules = [strip_to_connectivity(molecule), *(swap.build_molecule() for swap in swaps)]
    table = model.predict_table(molecules).drop(columns=["name", "model"])
    table["score"] = table["prediction" if target_class is None else f"p({target_class})"]
    table["change"] = table["score"] - table["score"].iloc[0]
    table["charge"] = pd.array([product.charge for product in molecules], "Int64")
    table["multiplicity"] = pd.array([product.multiplicity for product in molecules], "Int64")
    table["smiles"] = [to_smiles(product) for product in molecules]
    table = table.iloc[1:].reset_index(drop=True)
    table.insert(0, "swap", [swap.label for swap in swaps])
    return table


def toward(scored: pd.DataFrame, goal: float) -> pd.DataFrame:
    """Sort scored swaps by their distance from a goal.

    Parameters
    ----------
    scored : DataFrame
        From `score_swaps`.
    goal : float
        The desired `score`.

    Returns
    -------
    DataFrame
        The rows of `scored`, nearest to `goal` first.

    Examples
    --------
    >>> import pandas as pd
    >>> from pathboost.study.whatif import toward
    >>> scored = pd.DataFrame({"swap": ["Pt → Ni", "Pt → Pd"], "score": [1.0, 2.4]})
    >>> toward(scored, goal=2.5)["swap"].tolist()
    ['Pt → Pd', 'Pt → Ni']
    """
    return scored.sort_values("score", key=lambda score: (score - goal).abs(), kind="stable")
