"""The configuration of a training run: target, split, weights and estimator parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import pathboost
from pathboost.boosting.recipes import RECIPES, Recipe
from pathboost.exceptions import InputError
from pathboost.molecules.tables.units import find_title_unit

type Split = Literal["random", "per-metal", "metals", "column", "none", "nested", "auto"]
type Grouping = Literal["auto", "none", "column", "ligand", "scaffold"]

# The key under which a workspace stores each field. The keys must not change.
_FIELD_BY_RECORD_KEY = {
    "target": "target",
    "unit": "unit",
    "classes": "classes",
    "split": "split",
    "test_share": "test_share",
    "split_column": "split_column",
    "test_values": "test_values",
    "weight_column": "weight_column",
    "seed": "seed",
    "parameters": "parameters",
    "group_by": "group_by",
    "group_column": "group_column",
}


@dataclass(frozen=True)
class Plan:
    """The configuration of a training run, for `pathboost.study.run.train`.

    Parameters
    ----------
    target : str
        The column to predict.
    unit : str, default=""
        The unit of the target, for axis titles.
    classes : bool, default=False
        Whether the target holds classes instead of numbers.
    split : {"random", "per-metal", "metals", "column", "none", "nested", "auto"}, default="random"
        The test rows are `test_share` of all rows, `test_share` of each metal's rows, the complexes of the
        metals in `test_values`, the rows whose `split_column` is in `test_values`, or none. "nested" trains
        on all rows and scores by repeated nested cross-validation. "auto" is "nested" below 200 molecules, and
        otherwise "random".
    test_share : float, default=0.2
        The fraction of rows to test on, for the "random" and "per-metal" splits.
    split_column : str, optional
        The column that marks the test rows, for the "column" split.
    test_values : list of str, optional
        The metals, or the values of `split_column`, to test on.
    weight_column : str, optional
        A column of sample weights.
    seed : int, default=0
        The random seed of the split and of the model.
    parameters : dict, optional
        Keyword arguments for the estimator, such as ``{"recipe": "classic"}``.
    group_by : {"auto", "none", "column", "ligand", "scaffold"}, default="auto"
        What a random split and the folds keep together: the rows with one value of `group_column`, one largest
        ligand or one scaffold. "auto" groups by a column of sources, if the table has a suitable one.
    group_column : str, optional
        The column for ``group_by="column"``.

    Attributes
    ----------
    recipe : Recipe
        The recipe that `parameters` selects.
    summary : str
        The split and the other settings, in one line.
    axis_title : str
        The target with its unit.

    Examples
    --------
    >>> from pathboost.study.plan import Plan
    >>> plan = Plan("gap", "eV", parameters={"patience": 10})
    >>> plan.axis_title, plan.summary
    ('gap / eV', '20% test; patience = 10')
    >>> Plan.from_record(plan.to_record()) == plan
    True
    """

    target: str
    unit: str = ""
    classes: bool = False
    split: Split = "random"
    test_share: float = 0.2
    split_column: str | None = None
    test_values: list[str] = field(default_factory=list)
    weight_column: str | None = None
    seed: int = 0
    parameters: dict[str, Any] = field(default_factory=dict)
    group_by: Grouping = "auto"
    group_column: str | None = None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Build a plan from the result of `to_record`. Missing keys take their defaults."""
        return cls(**{_FIELD_BY_RECORD_KEY[key]: value for key, value in record.items()})

    def to_record(self) -> dict[str, Any]:
        """Return the plan as a dictionary that can be written as JSON."""
        return {key: getattr(self, name) for key, name in _FIELD_BY_RECORD_KEY.items()}

    @property
    def recipe(self) -> Recipe:
        """The recipe that `parameters` names, or else the estimators' default."""
        name = self.parameters.get("recipe") or pathboost.PathBoostRegressor().recipe
        if name not in RECIPES:
            raise InputError(f"recipe must be one of {', '.join(RECIPES)}, not {name!r}.")
        return RECIPES[name]

    @property
    def summary(self) -> str:
        """The split and the other settings, to distinguish runs: "20% test; patience = 10"."""
        split = {
            "random": f"{self.test_share:.0%} test",
            "per-metal": f"{self.test_share:.0%} test per metal",
            "metals": f"test on {', '.join(self.test_values)}",
            "column": f"test on {self.split_column} = {', '.join(self.test_values)}",
            "none": "no test set",
            "nested": "nested cross-validation",
            "auto": "automatic split",
        }[self.split]
        split += f", by {self.group_noun}" if self.group_noun else ""
        settings = {"seed": self.seed or None, "weights": self.weight_column} | self.parameters
        return "; ".join(
            [split, *(f"{key} = {value}" for key, value in settings.items() if value is not None)]
        )

    @property
    def group_noun(self) -> str:
        """What the rows of a group share: "DOI", "largest ligand" or "scaffold"; "" without groups."""
        nouns = {"column": self.group_column, "ligand": "largest ligand", "scaffold": "scaffold"}
        return nouns.get(self.group_by) or ""

    @property
    def axis_title(self) -> str:
        """The target with its unit: "gap / eV"."""
        is_unit_missing = self.unit and self.unit != find_title_unit(self.target)
        return f"{self.target} / {self.unit}" if is_unit_missing else self.target
