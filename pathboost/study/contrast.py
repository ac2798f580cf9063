"""The terms that distinguish a selection of molecules from the others."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from pathboost.explain.contributions import Contributions


def compute_contrast(contributions: Contributions, selected: np.ndarray) -> pd.DataFrame:
    """Compare the mean contribution of each term inside and outside a selection.

    Parameters
    ----------
    contributions : Contributions
        From ``model.contributions(molecules)``.
    selected : bool array
        One per molecule, with some True and some False.

    Returns
    -------
    DataFrame
        `path`, `difference` (selection minus the rest, in the target's unit), and the share of molecules to
        which the term contributes, `in selection` and `in the rest`. The largest difference is first.
    """
    inside = contributions.matrix[selected]
    outside = contributions.matrix[~selected]
    table = pd.DataFrame(
        {
            "path": contributions.paths,
            "difference": inside.sum(axis=0) / inside.shape[0] - outside.sum(axis=0) / outside.shape[0],
            "in selection": (inside != 0).sum(axis=0) / inside.shape[0],
            "in the rest": (outside != 0).sum(axis=0) / outside.shape[0],
        }
    )
    table = table[~np.isclose(table["difference"], 0, atol=1e-12)]
    return table.sort_values("difference", key=np.abs, ascending=False, ignore_index=True)
