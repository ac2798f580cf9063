"""Searching for molecules by words, and for terms by name, elements, kind and length."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathboost.molecules.molecule import Molecule
from pathboost.paths.terms import PATH_KINDS, TermKind
from pathboost.study.grouping import to_labels


class MoleculeSearch:
    """A word search in the names and formulas of `molecules`, and in the text columns of their `table`.

    By default, `table` is rebuilt from the `values` of the molecules.
    """

    def __init__(self, molecules: Sequence[Molecule], table: pd.DataFrame | None = None) -> None:
        text = pd.Series([f"{molecule.name} {molecule.formula}" for molecule in molecules], dtype=str)
        table = pd.DataFrame([molecule.values for molecule in molecules]) if table is None else table
        for _, column in table.select_dtypes(exclude="number").items():
            text += " " + to_labels(column).array
        self._text = text.str.lower()

    def find_rows(self, query: str) -> np.ndarray:
        """Return the ascending indices of the molecules that match every word of `query`, ignoring case."""
        matches = self._text
        for word in query.lower().split():
            matches = matches[matches.str.contains(word, regex=False)]
        return matches.index.to_numpy()


def filter_terms(
    ranking: pd.DataFrame,
    search: str = "",
    elements: list[str] | None = None,
    kinds: list[str] | None = None,
    lengths: list[int] | None = None,
    paths_only: bool = False,
) -> pd.DataFrame:
    """Select the terms of `ranking` that contain `search` and all `elements`, of given `kinds` and `lengths`.

    The search ignores letter case and the kind of dash, and finds "Pt-N-C" in "Pt-N(ar)-C(ar)" too.
    The kind "metal path" includes "shared path", since M-C starts at the metal just as Fe-C does.
    """
    if query := "".join(_normalize_name(search).split()):
        # A path starts with a whole symbol, so that "N-C" does not match "Mn-C".
        boundary = "(?<![a-z])" if "-" in query and not query.startswith("-") else ""
        pattern = re.compile(boundary + r"\s*".join(map(re.escape, query)))
        names = [(name, "-".join(symbols)) for name, symbols in ranking["elements"].items()]
        ranking = ranking.loc[[any(pattern.search(_normalize_name(name)) for name in pair) for pair in names]]
    if elements:
        ranking = ranking.loc[[set(elements) <= set(symbols) for symbols in ranking["elements"]]]
    if kinds:
        kinds = [*kinds, TermKind.SHARED_PATH] if TermKind.METAL_PATH in kinds else kinds
        ranking = ranking[ranking["kind"].isin(kinds)]
    if lengths:
        ranking = ranking[ranking["length"].isin(lengths)]
    return ranking[ranking["kind"].isin(PATH_KINDS)] if paths_only else ranking


def _normalize_name(text: str) -> str:
    """Fold the case and turn dashes into hyphens."""
    return text.casefold().replace("–", "-").replace("−", "-")
