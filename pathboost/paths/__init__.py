"""Feature extraction: labelled paths and the other named terms that a model is built from.

`graphs` packs molecules into arrays, each family in `families` searches those arrays for one type of term,
and `vocabulary` turns the results into a sparse matrix with one column per term.
"""
