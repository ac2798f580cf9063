"""`Goal`: the values of one model's target that a design should have."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import pandas as pd

from pathboost.estimators import PathBoostRegressor
from pathboost.estimators.base import BasePathBoost
from pathboost.estimators.input_validation import check_range
from pathboost.exceptions import InputError
from pathboost.molecules.molecule import Molecule


@dataclass(frozen=True, eq=False)
class Goal:
    """A range, a target value or a class that one model's property should have.

    Parameters
    ----------
    model : PathBoostRegressor or PathBoostClassifier
        A fitted model. A regressor needs the calibrated errors of cross-validation, which is the default.
    minimum, maximum : float, optional
        The ends of the range, in the target's unit. Give one or both.
    value : float, optional
        A target value, in place of a range.
    tolerance : float, optional
        The largest deviation from `value` that meets the goal. By default, the model's cross-validated MAE.
    target_class : optional
        For a classifier, the class that meets the goal; by default ``model.default_class_``.
    name : str, optional
        The prefix of this goal's columns. By default the target of a saved model, or else "goal 1" and so on.

    Examples
    --------
    >>> from pathboost import Goal, PathBoostRegressor, load_example
    >>> data = load_example().subset(slice(None, None, 20))
    >>> model = PathBoostRegressor("classic", patience=5).fit(data.molecules, data.table["gap"])
    >>> Goal(model, value=2.5, tolerance=0.25).describe()
    'from 2.25 to 2.75'
    """

    model: BasePathBoost
    minimum: float | None = None
    maximum: float | None = None
    _: KW_ONLY
    value: float | None = None
    tolerance: float | None = None
    target_class: object = None
    name: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.model, BasePathBoost):
            raise InputError(f"A goal needs a fitted PathBoost model, not {type(self.model).__name__}.")
        has_range = self.minimum is not None or self.maximum is not None
        if self.tolerance is not None and (self.value is None or not self.tolerance > 0):
            raise InputError(f"tolerance must be above 0 and needs a value, but it is {self.tolerance}.")
        if self.model.class_labels_:
            classes = [str(label) for label in self.model.class_labels_]
            if has_range or self.value is not None or self.class_name not in classes:
                raise InputError(f"The goal of a classifier is one of its classes: {', '.join(classes)}.")
        elif self.target_class is not None or has_range == (self.value is not None):
            raise InputError("The goal of a numeric model is a minimum, a maximum, both, or else a value.")
        elif not self.model.has_calibrated_errors_:
            raise InputError(
                "A goal needs the model's calibrated errors, which come from cross-validation. "
                "Train it again without a fixed number of steps."
            )
        elif (limits := check_range(*self.limits))[0] == limits[1]:
            raise InputError(f"The range of a goal must have a width, but both ends are {limits[0]:g}.")

    @property
    def class_name(self) -> str:
        """The class that meets the goal of a classifier, as text."""
        return str(self.model.default_class_ if self.target_class is None else self.target_class)

    @property
    def limits(self) -> tuple[float, float]:
        """The range that meets the goal of a regressor. An open end is infinite."""
        if self.value is None:
            return check_range(self.minimum, self.maximum)
        validation = self.model.validation_
        tolerance = self.tolerance or (validation.error if validation else None)
        if tolerance is None:
            raise InputError("This model does not store its cross-validated error, so give a tolerance.")
        return self.value - tolerance, self.value + tolerance

    def describe(self) -> str:
        """Describe the values that meet the goal.

        Returns
        -------
        str
            Such as "at least 0.5", "from 440 to 470" or "is active".

        Examples
        --------
        >>> from pathboost import Goal, PathBoostClassifier
        >>> model = PathBoostClassifier("classic", n_iter=5).fit(["Cl[Pt]Cl", "Br[Pt]Br"], ["wide", "narrow"])
        >>> Goal(model, target_class="narrow").describe()
        'is narrow'
        """
        if self.model.class_labels_:
            return f"is {self.class_name}"
        minimum, maximum = self.limits
        if math.isinf(maximum):
            return f"at least {minimum:g}"
        return f"at most {maximum:g}" if math.isinf(minimum) else f"from {minimum:g} to {maximum:g}"


def assess_goal(goal: Goal, molecules: Sequence[Molecule]) -> pd.DataFrame:
    """Return `prediction`, a regressor's `lower` and `upper`, the `probability` of `goal`, and `flags`."""
    if isinstance(goal.model, PathBoostRegressor):
        minimum, maximum = goal.limits
        table = goal.model.predict_table(molecules, minimum=minimum, maximum=maximum)
        return table[["prediction", "lower", "upper", "probability", "flags"]]
    table = goal.model.predict_table(molecules).rename(columns={f"p({goal.class_name})": "probability"})
    return table[["prediction", "probability", "flags"]]


def name_goals(goals: Goal | Sequence[Goal]) -> dict[str, Goal]:
    """Return `goals` by unique name. Raise InputError if there is none, or if two have the same model."""
    goals = [goals] if isinstance(goals, Goal) else list(goals)
    if not goals:
        raise InputError("Give at least one goal.")
    if len({id(goal.model) for goal in goals}) < len(goals):
        raise InputError(
            "Two goals have the same model, so they are not independent. Join them into one range."
        )
    names = [str(goal.name or goal.model.metadata_.get("target") or "") for goal in goals]
    return {
        name if name and names.count(name) == 1 else f"{name or 'goal'} {number}": goal
        for number, (name, goal) in enumerate(zip(names, goals, strict=True), 1)
    }
