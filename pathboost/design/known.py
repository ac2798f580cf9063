"""Recognising the candidates that a data set already has."""

from collections.abc import Sequence

import numpy as np

from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.chemistry.isomers import compute_isomer_hashes
from pathboost.molecules.molecule import Molecule
from pathboost.paths.families.smiles_columns import get_column_molecule
from pathboost.paths.families.table import get_cell_text


class KnownMolecules:
    """A set of `molecules`, in which an unknown isomer matches every isomer.

    Rows that differ in one of `reactant_columns`, such as the substrate, are different experiments.
    """

    def __init__(self, molecules: Sequence[Molecule], reactant_columns: Sequence[str]) -> None:
        self._molecules = molecules
        self._reactant_columns = reactant_columns
        self._hashes = compute_graph_hashes(molecules)

    def compute_mask(self, candidates: Sequence[Molecule]) -> np.ndarray:
        """Return whether each of `candidates` is in the set."""
        hashes = compute_graph_hashes(candidates)
        is_known = np.isin(hashes, self._hashes)
        for row in np.flatnonzero(is_known).tolist():
            reactants = self._get_reactants(candidates[row])
            matches = [
                self._molecules[index] for index in np.flatnonzero(self._hashes == hashes[row]).tolist()
            ]
            matches = [match for match in matches if self._get_reactants(match) == reactants]
            isomer, *known_isomers = compute_isomer_hashes([candidates[row], *matches]).tolist()
            unknown_isomer = int(hashes[row])
            is_known[row] = any(each == isomer or unknown_isomer in (each, isomer) for each in known_isomers)
        return is_known

    def _get_reactants(self, molecule: Molecule) -> list[str]:
        """Return a name for each reactant that does not depend on how its SMILES is spelled."""
        return [
            reactant.name
            if (reactant := get_column_molecule(molecule, column))
            else get_cell_text(molecule, column)
            for column in self._reactant_columns
        ]
