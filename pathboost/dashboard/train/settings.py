"""The form that builds a `Plan`. It starts from the data set's saved settings, and saves every change."""

from dataclasses import replace
from typing import Any, NamedTuple

import streamlit as st

import pathboost
from pathboost.boosting.recipes import RECIPES
from pathboost.dashboard import state
from pathboost.dashboard.data.summary import DatasetSummary
from pathboost.dashboard.train.launch import build_plan
from pathboost.dashboard.train.wording import (
    GROUPING_LABELS,
    PARAMETER_LABELS,
    SPLIT_LABELS,
    TRANSFORM_LABELS,
)
from pathboost.dashboard.widgets import choose_optional_column
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.study.grouping import to_labels
from pathboost.study.plan import Grouping, Plan


class _NumberField(NamedTuple):
    minimum: float
    maximum: float | None
    help: str


_SPLITS_BY_METAL = ("per-metal", "metals")
# Boolean estimator parameter -> help text.
_INPUT_CHECKBOXES = {
    "use_charge": "Use the charge of the complex, where it is known.",
    "use_multiplicity": "Use the spin multiplicity, where it is known.",
    "use_coordinates": "Use distances and angles at the metal, where there are coordinates.",
}
# Numeric estimator parameters. An empty field selects the estimator's default.
_NUMBER_FIELDS = {
    "max_path_length": _NumberField(1, 10, "Longer paths see further, and take longer to count."),
    "learning_rate": _NumberField(0.001, 1.0, "The share of each correction that is kept."),
    "patience": _NumberField(1, 100_000, "Stop when cross-validation has not improved for this long."),
    "cv": _NumberField(2, None, "The parts that cross-validation splits the training molecules into."),
    "max_terms": _NumberField(1, 1_000_000, "A cap on the model's size, for one that is easier to read."),
    "n_iter": _NumberField(
        1, 1_000_000, "Skips cross-validation, and with it the verdict and the intervals."
    ),
}
_MAX_SPLIT_VALUES = 200


class PlanForm:
    """The Train page's controls. Each `choose_` method draws some of them, and updates `plan` from their values."""

    def __init__(self, record: DatasetRecord, summary: DatasetSummary) -> None:
        self._record = record
        self._summary = summary
        self._default_parameters = pathboost.PathBoostRegressor().get_params()
        self._other_columns = [column for column in summary.data.table if column != record.target]
        self.plan = build_plan(record)

    def choose_recipe(self) -> None:
        recipe = st.segmented_control(
            "Recipe",
            list(RECIPES),
            default=self._get_parameter("recipe"),
            required=True,
            format_func=lambda name: RECIPES[name].title,
            key=self._make_key("recipe"),
            label_visibility="collapsed",
        )
        self._set_parameter("recipe", recipe)

    def choose_settings(self) -> None:
        """Draw the controls other than the recipe, and save the settings that the user has just changed."""
        split_column, grouping_column, input_column = st.columns(3, gap="large")
        with split_column:
            self._choose_split()
        with grouping_column:
            self._choose_grouping()
            self._choose_transform()
        with input_column:
            self._choose_inputs()
        self._choose_hyperparameters()
        page_state = state.get_page_state()
        previous = page_state.get(self._make_key("plan"), self.plan)
        page_state[self._make_key("plan")] = self.plan
        if self.plan != previous:
            state.get_workspace().update_record(
                self._record, lambda stored: _apply_changes(stored, previous, self.plan)
            )

    def _choose_split(self) -> None:
        plan = self.plan
        metals = sorted(self._summary.rows_by_metal)
        options = [split for split in SPLIT_LABELS if metals or split not in _SPLITS_BY_METAL]
        split = st.selectbox(
            "Test molecules",
            options,
            index=options.index(plan.split) if plan.split in options else 0,
            format_func=SPLIT_LABELS.__getitem__,
            key=self._make_key("split"),
            help="They are only watched: they never influence the model, or where it stops. Automatic takes them "
            "at random, but below 200 molecules it trains on all and scores by nested cross-validation.",
        )
        if split in ("auto", "random", "per-metal"):
            percent = round(100 * plan.test_share)
            percent = st.slider(
                "Test share", 5, 50, value=percent, step=5, format="%d%%", key=self._make_key("share")
            )
            plan = replace(plan, test_share=percent / 100)
        elif split == "metals":
            plan = replace(plan, test_values=self._choose_test_values("Test metals", metals))
        elif split == "column":
            column = self._choose_column("Split column", plan.split_column, self._other_columns)
            values = sorted(set(to_labels(self._summary.data.table[column]))) if column else []
            if len(values) > _MAX_SPLIT_VALUES:
                st.caption(
                    f"This column has {len(values):,} values. Choose one with at most {_MAX_SPLIT_VALUES}."
                )
                values = []
            test_values = self._choose_test_values("Values that mark a test row", values, column)
            plan = replace(plan, split_column=column, test_values=test_values)
        self.plan = replace(plan, split=split)

    def _choose_grouping(self) -> None:
        options: list[Grouping] = [
            name for name in GROUPING_LABELS if name != "ligand" or self._summary.rows_by_metal
        ]
        group_by = st.selectbox(
            "Hold out together",
            options,
            index=options.index(self.plan.group_by) if self.plan.group_by in options else 0,
            format_func=GROUPING_LABELS.__getitem__,
            key=self._make_key("group-by"),
            help="Related molecules on both sides of a split flatter the scores. Automatic keeps each paper "
            "together, if the table has a column of at least 20 sources.",
        )
        column = None
        if group_by == "column":
            column = self._choose_column("Group column", self.plan.group_column, self._other_columns)
        seed = st.number_input(
            "Seed",
            min_value=0,
            max_value=2**31 - 1,
            value=self.plan.seed,
            key=self._make_key("seed"),
            help="Another seed gives another split.",
        )
        self.plan = replace(self.plan, group_by=group_by, group_column=column, seed=seed)

    def _choose_transform(self) -> None:
        options = list(TRANSFORM_LABELS)
        transform = self._default_parameters["target_transform"]
        if not self.plan.classes:
            transform = st.selectbox(
                PARAMETER_LABELS["target_transform"],
                options,
                index=options.index(self._get_parameter("target_transform")),
                format_func=TRANSFORM_LABELS.__getitem__,
                key=self._make_key("transform"),
                help="Logarithmic suits values over orders of magnitude, and logit suits yields. Automatic takes "
                "one of them only if cross-validation finds it clearly better. Predictions keep your unit.",
            )
        self._set_parameter("target_transform", transform)

    def _choose_inputs(self) -> None:
        """Draw the controls for table columns, molecular properties, sample weights and class weights."""
        supports_columns = self.plan.recipe.supports_columns
        suggested = [
            name for name in self._summary.data.suggest_input_columns() if name in self._other_columns
        ]
        stored = self.plan.parameters.get("columns", suggested) or []
        columns = st.multiselect(
            PARAMETER_LABELS["columns"],
            self._other_columns,
            default=[name for name in stored if name in self._other_columns],
            key=self._make_key("columns"),
            placeholder="No table column",
            disabled=not supports_columns,
            help="Columns such as solvent, temperature or a substrate's SMILES, which you will also know for a "
            "new molecule.",
        )
        # Without the parameter, `resolve_plan` adds the suggested columns. An empty list turns them off.
        self._set_parameter("columns", columns if supports_columns and columns != suggested else None)
        for name, help_text in _INPUT_CHECKBOXES.items():
            disabled = not supports_columns and name != "use_coordinates"
            value = st.checkbox(
                PARAMETER_LABELS[name],
                self._get_parameter(name),
                self._make_key(name),
                help=help_text,
                disabled=disabled,
            )
            self._set_parameter(name, value)
        numeric = list(self._summary.data.table[self._other_columns].select_dtypes("number"))
        weight_column = self._choose_column(
            "Weights", self.plan.weight_column, numeric, "How much each row counts."
        )
        self.plan = replace(self.plan, weight_column=weight_column)
        is_balanced = self.plan.classes and st.checkbox(
            "Balance the classes",
            value=self._get_parameter("class_weight") == "balanced",
            key=self._make_key("balance"),
            help="Make each class count equally, however rare it is.",
        )
        self._set_parameter("class_weight", "balanced" if is_balanced else None)
        if not self._summary.data.molecules[0].is_chemical:
            self._choose_graph_labels()

    def _choose_graph_labels(self) -> None:
        """For graphs that are not molecules, draw the controls for the node label attribute and the anchors."""
        attributes = self._summary.data.molecules[0].node_attributes
        categorical = [name for name, values in attributes.items() if values.dtype.kind == "U"]
        attribute = self._choose_column(
            "Node label", self._get_parameter("label"), categorical, "None leaves it automatic."
        )
        labels = self._summary.list_node_labels(attribute)
        anchors = st.multiselect(
            "Anchors",
            labels,
            default=[anchor for anchor in self._get_parameter("anchors") or [] if anchor in labels],
            key=self._make_key(f"anchors-{attribute}"),
            placeholder="Automatic",
            help="The labels that anchored paths start from.",
        )
        self._set_parameter("label", attribute)
        self._set_parameter("anchors", anchors or None)

    def _choose_hyperparameters(self) -> None:
        with st.grid(3, min_column_width=190):
            for name, field in _NUMBER_FIELDS.items():
                # Only an input with `value=None` can be cleared, so the initial value is set through its key.
                st.session_state.setdefault(self._make_key(name), self._get_parameter(name))
                value = st.number_input(
                    PARAMETER_LABELS[name],
                    min_value=field.minimum,
                    max_value=field.maximum,
                    value=None,
                    format="%g" if isinstance(field.minimum, float) else None,
                    key=self._make_key(name),
                    help=field.help,
                    placeholder="Automatic",
                )
                self._set_parameter(name, self._default_parameters[name] if value is None else value)
        separate = self.plan.recipe.supports_separate and st.checkbox(
            "A separate model per metal",
            value=self._get_parameter("separate"),
            key=self._make_key("separate"),
            help="Give each metal its own stop instead of one shared learning path.",
        )
        self._set_parameter("separate", separate)

    def _choose_column(
        self, label: str, current: str | None, columns: list[str], help_text: str | None = None
    ) -> str | None:
        """Draw a select box of `columns` with a "None" option, and return the selected column or None."""
        return (
            choose_optional_column(label, columns, current, key=self._make_key(label), help=help_text) or None
        )

    def _choose_test_values(self, label: str, values: list[str], column: str | None = None) -> list[str]:
        """Draw a multiselect of the `values` that mark test rows. It defaults to the plan's, or else to "test"."""
        default = [value for value in self.plan.test_values if value in values]
        default = default or [value for value in values if value.lower() == "test"]
        key = self._make_key(f"{label}{column}")
        return st.multiselect(label, values, default, format_func=lambda value: value or "(empty)", key=key)

    def _make_key(self, name: str) -> str:
        """Return a widget key that changes with the data set and target, which resets the widget."""
        return f"{name}-{self._summary.key}"

    def _get_parameter(self, name: str) -> Any:
        return self.plan.parameters.get(name, self._default_parameters.get(name))

    def _set_parameter(self, name: str, value: object) -> None:
        """Set an estimator parameter in `plan`. A default value is omitted, so reports list only the changes."""
        parameters = self.plan.parameters | {name: value}
        if value == self._default_parameters.get(name):
            del parameters[name]
        self.plan = replace(self.plan, parameters=parameters)


def _apply_changes(record: DatasetRecord, previous: Plan, current: Plan) -> DatasetRecord:
    """Return `record` with only the settings that differ between the plans, so that another tab's are kept."""
    defaults = _merge_changes(record.plan_defaults, previous.to_record(), current.to_record())
    stored_parameters = record.plan_defaults.get("parameters", {})
    defaults["parameters"] = _merge_changes(stored_parameters, previous.parameters, current.parameters)
    return replace(record, plan_defaults=defaults)


def _merge_changes(
    stored: dict[str, Any], previous: dict[str, Any], current: dict[str, Any]
) -> dict[str, Any]:
    """Return `stored` with the entries that were removed, added or changed from `previous` to `current`."""
    kept = {key: value for key, value in stored.items() if key in current or key not in previous}
    return kept | dict(item for item in current.items() if item not in previous.items())
