"""The element paths that each boosting step of a fitted model selects."""

from collections.abc import Sequence
from copy import copy

import numpy as np
from scipy import sparse

from pathboost.estimators import PathBoostRegressor
from pathboost.explain.attribution import Attribution
from pathboost.explain.importance import has_path_terms_only
from pathboost.molecules.molecule import Molecule
from pathboost.paths.graphs import Graphs
from pathboost.paths.vocabulary import Vocabulary

_MAX_SAMPLE_SIZE = 2000  # molecules in which the terms are located


def list_step_paths(model: PathBoostRegressor, molecules: Sequence[Molecule]) -> list[tuple[str, ...]]:
    """Return the paths that each step of `model` selects among its training `molecules`.

    For each metal, a step selects the path to which most of its term is attributed: "M-N-C" selects "Ni-N-C" and
    "Pt-N-C". A term on no path, such as the total charge, is listed under its own name.
    """
    names = model.steps_["path"].tolist()
    if has_path_terms_only(model.recipe_) or not names:
        return [(name,) for name in names]
    fitted = model.state_.primary_models[0]
    terms, step_indices = np.unique(fitted.statistics.step_terms, return_inverse=True)
    vocabulary = fitted.model.vocabulary.take(terms)
    graphs = Graphs(molecules[:: len(molecules) // _MAX_SAMPLE_SIZE + 1], model.state_.inputs)
    term_paths = _find_principal_paths(vocabulary, graphs)
    return [term_paths[index] or (name,) for index, name in zip(step_indices, names, strict=True)]


def _find_principal_paths(vocabulary: Vocabulary, graphs: Graphs) -> list[tuple[str, ...]]:
    """Return for each term the path, per metal, that receives the largest share of it."""
    values = abs(vocabulary.compute_values(graphs))
    shared = Attribution(vocabulary, graphs, values)
    names = shared.element_paths.names
    metal_masks = sparse.csr_array(graphs.metals == np.unique(graphs.metals)[:, None], dtype=float)
    term_paths = []
    for term in range(len(vocabulary)):
        attribution = copy(shared)  # reuses the occurrences, which do not depend on the contributions
        term_mask = sparse.diags_array(np.arange(len(vocabulary)) == term, dtype=float)
        attribution.contributions = sparse.csc_array(values @ term_mask)
        shares = (metal_masks @ attribution.totals.paths).toarray()
        term_paths.append(tuple(sorted({names[row.argmax()] for row in shares if row.any()})))
    return term_paths
