"""A transformer that gives PathBoost's terms to any other scikit-learn model."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pathboost.boosting.recipes import RECIPES
from pathboost.estimators.input_validation import check_parameters
from pathboost.estimators.inputs import MoleculeInputs, resolve_inputs, to_labelled_molecules
from pathboost.exceptions import InputError
from pathboost.paths.families import FAMILIES
from pathboost.paths.families.walks import ANCHORED
from pathboost.paths.graphs import Graphs
from pathboost.paths.vocabulary import Vocabulary


@dataclass(repr=False, eq=False)
class PathFeaturizer(TransformerMixin, BaseEstimator):
    """Turn molecules into a sparse matrix of terms with readable names.

    A count that a molecule lacks is 0. A quantity that it lacks, such as a Pt-N distance, is the median of the
    training molecules that have it.

    Parameters
    ----------
    recipe : {"enriched", "classic"}, default="enriched"
        All families of terms, or only the element paths that start at a metal.
    max_path_length : int, default=6
        The longest path, in atoms.
    min_support : int, default=1
        Keep the terms that occur in at least this many training molecules.
    use_coordinates : bool, default=False
        Add the terms of geometry. Off by default, so that a SMILES and its XYZ file give the same row.
    columns, use_charge, use_multiplicity, label, anchors, n_jobs
        As for `PathBoostRegressor`.

    Attributes
    ----------
    vocabulary_ : Vocabulary
        The term of each column.
    medians_ : dict of int to float
        The training median of each column that is not a count.
    inputs_ : Inputs
        The anchors, table columns and attributes that are read.

    Examples
    --------
    >>> from pathboost import PathFeaturizer
    >>> PathFeaturizer("classic").fit_transform(["Cl[Pt]Cl", "Cl[Pt]Br"]).shape
    (2, 3)
    """

    recipe: str = "enriched"
    _: KW_ONLY
    max_path_length: int = 6
    min_support: int = 1
    columns: Sequence[str] | None = None
    use_charge: bool = True
    use_multiplicity: bool = True
    use_coordinates: bool = False
    label: str | None = None
    anchors: Sequence[object] | None = None
    n_jobs: int | None = None

    def fit(self, X: MoleculeInputs, y: ArrayLike | None = None) -> Self:
        """Find the terms that occur in the training molecules.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        y : array-like, optional
            Ignored.

        Returns
        -------
        self
            The fitted transformer.

        Examples
        --------
        >>> from pathboost import PathFeaturizer
        >>> PathFeaturizer("classic").fit(["Cl[Au]<-N"])
        PathFeaturizer(recipe='classic')
        """
        check_parameters(self.get_params())
        molecules = to_labelled_molecules(X, self.label)
        if not molecules:
            raise InputError("There are no molecules to find terms in.")
        needs_anchors = RECIPES[self.recipe].needs_anchors
        self.inputs_ = resolve_inputs(molecules, self.get_params(), needs_anchors)
        families = [
            family for family in FAMILIES.values() if self.use_coordinates or not family.needs_coordinates
        ]
        vocabulary, values = Vocabulary.discover(
            Graphs(molecules, self.inputs_),
            [ANCHORED] if needs_anchors else families,
            self.min_support,
            self.n_jobs,
        )
        # Two families can yield the same term, such as Pt-Cl.
        distinct = np.sort(np.unique(vocabulary.names, return_index=True)[1])
        self.vocabulary_ = vocabulary.take(distinct)
        values = values[:, distinct]
        self.medians_ = {
            term: np.median(values.data[values.indptr[term] : values.indptr[term + 1]])
            for term in np.flatnonzero(~self.vocabulary_.is_count).tolist()
        }
        return self

    def transform(self, X: MoleculeInputs) -> sparse.csr_matrix:
        """Compute the value of each term in each molecule. Terms that `fit` did not see are ignored.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        sparse matrix of shape (n_molecules, n_terms)
            The columns are named by `get_feature_names_out`.

        Examples
        --------
        >>> from pathboost import PathFeaturizer
        >>> PathFeaturizer("classic").fit(["Cl[Au]<-N"]).transform(["Cl[Au](Cl)Cl"]).toarray()
        array([[1., 3., 0., 0.]])
        """
        check_is_fitted(self)
        molecules = to_labelled_molecules(X, self.label)
        if not molecules:
            return sparse.csr_matrix((0, len(self.vocabulary_)))
        values = self.vocabulary_.compute_values(Graphs(molecules, self.inputs_), self.n_jobs)
        quantities = np.array(list(self.medians_), int)
        medians = np.array(list(self.medians_.values()))
        is_missing = np.ones((len(molecules), len(quantities)), bool)
        is_missing[values[:, quantities].tocoo().coords] = False
        rows, indices = np.nonzero(is_missing)
        imputed = values + sparse.csc_array((medians[indices], (rows, quantities[indices])), values.shape)
        return sparse.csr_matrix(imputed.astype(float).tocsr()).copy()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Get the name of each column's term.

        Parameters
        ----------
        input_features : array-like, optional
            Ignored.

        Returns
        -------
        ndarray of str objects
            Names such as "Pt-N-C" and "chelate M-N(ar)-C(ar)-C(ar)-N(ar)".

        Examples
        --------
        >>> from pathboost import PathFeaturizer
        >>> PathFeaturizer("classic").fit(["Cl[Au]<-N"]).get_feature_names_out().tolist()
        ['Au', 'Au-Cl', 'Au-N', 'Au-N-H']
        """
        check_is_fitted(self)
        return np.array(self.vocabulary_.names, object)
