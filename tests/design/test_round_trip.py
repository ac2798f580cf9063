"""Every designed molecule has the prediction of its exported SMILES, whatever its parent was read from."""

import random
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pathboost import (
    Goal,
    PathBoostRegressor,
    enumerate_complexes,
    rank_candidates,
    read_dataset,
    scan_substituents,
)
from pathboost.design.parents import list_ligand_sets, to_designable
from pathboost.design.replacements import select_replacements
from pathboost.design.substituents import DEFAULT_GROUPS
from pathboost.molecules.chemistry.isomers import compute_isomer_hashes
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.io.convert import as_molecules
from pathboost.molecules.ligands import Library, build_common_ligands
from pathboost.molecules.reading import read_rows
from pathboost.study.whatif import score_swaps, single_swaps

SOURCES = ["smiles", "ligand columns", "xyz without a charge"]
GROUPS = [*DEFAULT_GROUPS, "[N+](=O)[O-]", "[N+](C)(C)C"]
CHELATES = ["[c-]1ccccc1-c1ccccn1", "c1ccc(-c2ccccn2)nc1", "O=C([O-])c1ccccn1", "CC(=O)C=C(C)[O-]"]


@pytest.fixture(scope="module")
def model(training_data):
    """A model without the multiplicity, which a typed SMILES does not state."""
    molecules = [replace(molecule, multiplicity=None) for molecule in training_data]
    estimator = PathBoostRegressor(patience=20, cv=3, n_jobs=1, target_transform="none")
    return estimator.fit(molecules, training_data.table["gap"])


@pytest.fixture(scope="module")
def parents(example, tmp_path_factory):
    sample = example.molecules[3::25]
    path = tmp_path_factory.mktemp("parents") / "parents.xyz"
    with path.open("w") as file:
        for molecule in sample:
            atoms = zip(molecule.elements, molecule.coordinates, strict=True)
            lines = [f"{symbol} {x} {y} {z}" for symbol, (x, y, z) in atoms]
            print(len(lines), "", *lines, sep="\n", file=file)
    from_xyz = read_dataset(path).molecules
    assert {molecule.charge for molecule in from_xyz} == {None}
    rows = [{"L1": first, "L2": first, "L3": second} for first in CHELATES for second in CHELATES]
    from_columns = read_rows(rows, smiles=["L1", "L2", "L3"], metal="Ir").molecules
    return dict(zip(SOURCES, [as_molecules(map(to_smiles, sample)), from_columns, from_xyz], strict=True))


@pytest.mark.parametrize("source", SOURCES)
@settings(max_examples=8, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32), mix_copies=st.booleans(), group=st.sampled_from(GROUPS))
def test_designs_predict_as_their_smiles(model, parents, source, seed, mix_copies, group):
    generator = random.Random(seed)
    parent = generator.choice(parents[source])
    replacements = {}
    for ligand, _, _ in list_ligand_sets(to_designable(parent)):
        options = select_replacements(ligand, build_common_ligands().values(), same_charge=False)
        replacements[ligand] = generator.choices(options, k=2)
    candidates = list(islice(enumerate_complexes(parent, replacements, mix_copies=mix_copies), 8))
    ranked = rank_candidates(candidates, Goal(model, minimum=2, name="gap"), include_flagged=True)
    scan = scan_substituents(model, parent, [group], all_copies=mix_copies)
    swaps = generator.choices(single_swaps(parent, model.metals_, Library()), k=4)
    swapped = score_swaps(model, parent, swaps)

    typed = as_molecules([*ranked["smiles"], *scan["smiles"], *swapped["smiles"]])
    expected = [*ranked["gap prediction"], *scan["prediction"], *swapped["prediction"]]
    np.testing.assert_allclose(model.predict(typed), expected, atol=1e-9)
    typed_hashes = compute_isomer_hashes(typed[: len(ranked)])
    assert typed_hashes.tolist() == compute_isomer_hashes(candidates)[ranked["candidate"]].tolist()
    assert len(set(typed_hashes)) == len(candidates)
