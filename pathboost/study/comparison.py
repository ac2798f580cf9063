"""The difference between the explanations of two molecules."""

import numpy as np
import pandas as pd

from pathboost.explain.contributions import Explanation
from pathboost.study.levels import BASELINE, Level, Scope, tabulate_scope

_RELATIVE_TOLERANCE = 1e-9  # smaller changes are rounding errors of sums in a different order


def tabulate_changes(first: Explanation, second: Explanation, scope: Scope) -> pd.DataFrame:
    """Subtract the table of `scope` in `first` from that in `second`, largest change first.

    The columns are `name`, the value `before` and `after`, and `change`. For the whole molecule, a change of
    baseline is listed too, so that the changes sum to the difference between the predictions.
    """
    before = tabulate_scope(first, scope)
    after = tabulate_scope(second, scope)
    table = pd.DataFrame(
        {
            "name": after["name"].combine_first(before["name"]),
            "before": before["value"],
            "after": after["value"],
            "change": after["contribution"].sub(before["contribution"], fill_value=0),
        }
    )
    if scope.level is not Level.TERMS:
        table = table.fillna({"before": 0, "after": 0})
    if scope.is_whole_molecule:
        table.loc[BASELINE] = [BASELINE, np.nan, np.nan, second.baseline - first.baseline]
    tolerance = _RELATIVE_TOLERANCE * max(abs(first.prediction), abs(second.prediction))
    is_swapped_group = (scope.level is Level.GROUPS) & ((table["before"] - table["after"]).abs() > 0)
    table = table[(table["change"].abs() > tolerance) | is_swapped_group]
    return table.sort_values("change", key=np.abs, ascending=False, kind="stable")
