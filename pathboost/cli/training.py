"""Training for `fit` and `report`: the options that define a plan, progress reporting and Ctrl+C handling."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pathboost.cli.console import ProgressReporter, print_diagnostic
from pathboost.cli.options import MISSING_METAL_HINT
from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import format_list, quote_value

if TYPE_CHECKING:
    from pathboost.boosting.training import Progress
    from pathboost.molecules.dataset import Dataset
    from pathboost.study.plan import Plan, Split
    from pathboost.study.run import Run

Target = Annotated[str | None, Option("--target", "-t", help="The column to learn.")]
Unit = Annotated[
    str,
    Option(
        help="The target's unit, such as eV. By default, the one that the table states.", show_default=False
    ),
]
Classes = Annotated[
    bool | None,
    Option("--classes/--numbers", help="What the target holds. By default, judged by its values."),
]
Recipe = Annotated[str, Option(help="enriched, classic, attributes or trees.")]
Seed = Annotated[int, Option(min=0, max=2**31, help="For the folds and the split.")]
TestShare = Annotated[float | None, Option(help="Hold out this share of the rows, such as 0.2.")]
TestColumn = Annotated[str | None, Option(help="Hold out the rows marked in this column.")]
TestValues = Annotated[
    list[str] | None, Option(help="The mark of a test row; 'test' by default. Repeatable.")
]


GroupBy = Annotated[
    str | None,
    Option(
        help="Hold out together the rows with the same value of this column, or the same 'ligand' or 'scaffold'; "
        "'none' for single molecules. By default a column of sources, such as DOI."
    ),
]
InputColumns = Annotated[
    list[str] | None,
    Option(help="Use this column as an input; '' for none. Repeatable. By default, the reactants' SMILES."),
]
TargetTransform = Annotated[str | None, Option(help="auto (the default), none, log or logit.")]


def resolve_target(data: Dataset, target: str | None, classes: bool | None, unit: str) -> dict[str, Any]:
    """Return the `target`, `classes` and `unit` arguments of `Plan`. The target column is never guessed."""
    from pathboost.molecules.tables.column_detection import require_column

    if target is None:
        columns = format_list([quote_value(title) for title in data.rank_target_columns()], 10)
        advice = f"It could be {columns}." if columns else "These files have no such column: add a table."
        raise InputError(f"Name the column to learn with --target. {advice}")
    target = require_column(target, list(data.table))
    classes = data.is_class_target(target) if classes is None else classes
    return {"target": target, "classes": classes, "unit": unit or data.get_unit(target)}


def resolve_split(
    data: Dataset,
    share: float | None,
    column: str | None,
    test_values: list[str] | None,
    default: Split = "none",
) -> dict[str, Any]:
    """Return the arguments of `Plan` for `--test-share`, or for `--test-column` and `--test-value`.

    `default` is the split if neither is given.
    """
    from pathboost.molecules.tables.column_detection import require_column
    from pathboost.study.grouping import to_labels

    if column is None:
        if test_values:
            raise InputError("--test-value needs --test-column.")
        return (
            {"split": "random", "test_share": share}
            if share
            else {"split": default if share is None else "none"}
        )
    if share:
        raise InputError("Give either --test-share or --test-column, not both.")
    column = require_column(column, list(data.table))
    labels = sorted(set(to_labels(data.table[column])))
    selected = []
    for value in test_values or ["test"]:
        matches = [label for label in labels if label.casefold() == value.strip().casefold()]
        if not matches:
            raise InputError(
                f"No row has {quote_value(value)} in the column {quote_value(column)}, which holds "
                f"{format_list(list(map(quote_value, labels)), 12)}. Name the test rows with --test-value."
            )
        selected += matches
    return {"split": "column", "split_column": column, "test_values": selected}


def resolve_groups(data: Dataset, group_by: str | None) -> dict[str, Any]:
    """Return the arguments of `Plan` for `--group-by`. A column's title takes precedence over a keyword."""
    from pathboost.molecules.tables.column_detection import find_column

    if group_by is None:
        return {}
    keyword = group_by.strip().lower() or "none"
    if keyword in ("auto", "none", "ligand", "scaffold") and not find_column(group_by, list(data.table)):
        return {"group_by": keyword}
    return {"group_by": "column", "group_column": group_by}


def build_input_parameters(columns: list[str] | None, target_transform: str | None) -> dict[str, Any]:
    """Return the estimator parameters for `--column` and `--target-transform`, where they were given."""
    parameters: dict[str, Any] = {"columns": [title for title in columns if title] or None} if columns else {}
    return parameters | ({"target_transform": target_transform.lower()} if target_transform else {})


def describe_column_roles(data: Dataset, plan: Plan) -> dict[str, str]:
    """Return the role that reading and `plan` give each column."""
    roles = data.describe_columns()
    used_titles = {*data.roles.titles, *data.roles.qualifiers, data.roles.id}
    roles |= dict.fromkeys(roles.keys() - used_titles, "not used")
    roles |= dict.fromkeys(plan.parameters.get("columns") or (), "input")
    training_roles = {
        plan.group_column: "groups for validation",
        plan.split_column: "marks the test rows",
        plan.weight_column: "weights",
        plan.target: "target",
    }
    return roles | {title: role for title, role in training_roles.items() if title}


def train_with_progress(data: Dataset, plan: Plan, report_progress: ProgressReporter) -> Run:
    """Print the column roles and the data warnings, and train. The first Ctrl+C keeps the partial model."""
    from pathboost.study.data_warnings import collect_warnings
    from pathboost.study.grouping import describe_grouping
    from pathboost.study.run import prepare_training, train
    from pathboost.study.splits import choose_test_rows

    usable, plan = prepare_training(data, plan)
    titles_by_role: dict[str, list[str]] = {}
    for title, role in describe_column_roles(usable, plan).items():
        titles_by_role.setdefault(role, []).append(quote_value(title))
    print_diagnostic("Columns:")
    for role, titles in titles_by_role.items():
        print_diagnostic(f"  {role}: {format_list(titles, 12)}")
    if data.needs_metal:
        print_diagnostic(MISSING_METAL_HINT)
    if grouping := describe_grouping(usable, plan):
        print_diagnostic(f"{grouping} Change this with --group-by.")
    is_test, moved_names = choose_test_rows(usable, plan)
    for warning in collect_warnings(usable, plan, moved_names):
        print_diagnostic(f"Warning: {warning.message}")

    def on_progress(progress: Progress) -> bool:
        if not progress.m_stop:
            report_progress("Finding terms")
        elif progress.fraction == 1 or interrupted.is_set():
            report_progress("Summing up")
        else:
            report_progress(
                f"Training. {progress.message}. Ctrl+C keeps the model so far.", progress.fraction
            )
        return interrupted.is_set()

    with _catch_first_interrupt() as interrupted:
        return train(data, plan, callback=on_progress, is_test=is_test)


@contextmanager
def _catch_first_interrupt() -> Iterator[Event]:
    """Yield an event that the first SIGINT sets. A second SIGINT raises KeyboardInterrupt."""
    interrupted = Event()

    def handle_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupted.set()
        print_diagnostic("Stopping, and keeping the model so far. Press Ctrl+C again to give it up.")

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous_handler)
