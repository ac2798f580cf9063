"""Counts of anchored element paths, the features of the published algorithm."""

from collections.abc import Sequence

from scipy import sparse

from pathboost.molecules.molecule import Molecule
from pathboost.paths.families.walks import ANCHORED
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.vocabulary import Vocabulary


def count_paths(molecules: Sequence[Molecule], max_length: int = 6) -> tuple[sparse.csr_array, list[str]]:
    """Count the element paths of up to `max_length` atoms that start at a metal.

    Return the counts, of shape (molecules, paths), and the name of each path, such as "Pt-N-C".
    """
    vocabulary, counts = Vocabulary.discover(Graphs(molecules, Inputs(max_length)), [ANCHORED])
    return counts.tocsr(), vocabulary.names
