"""`pathboost cluster`: QuaSAR-Cluster codes, weights and a diverse subset."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pathboost.cli import options
from pathboost.cli.console import print_diagnostic, print_json, print_problems, show_progress
from pathboost.cli.outputs import check_csv_output, write_output
from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from pathboost.molecules.dataset import Dataset


class Source(StrEnum):
    """The values of `--descriptors`."""

    computed = "computed"
    table = "table"
    paths = "paths"


def cluster(
    files: options.Files,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="The CSV for the extended table.")
    ] = None,
    descriptors: Annotated[
        list[Source] | None, Option(help="Repeatable. By default computed, or table if --field is given.")
    ] = None,
    field: Annotated[list[str] | None, Option(help="Use only this descriptor. Repeatable.")] = None,
    target: Annotated[
        str | None,
        Option(
            help="The column to leave out, with any that reveal it. By default the likeliest; '' for none."
        ),
    ] = None,
    weight_field: Annotated[str | None, Option(help="A column of row weights.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE,...", help="Cluster only such rows. Repeatable.")
    ] = None,
    maxcomp: Annotated[int, Option(help="The most components; 0 for no limit.")] = 3,
    maxcond: Annotated[float, Option(help="The limit on largest over smallest eigenvalue.")] = 1e6,
    swidth: Annotated[float, Option(help="The smoothing width, in whitened units.")] = 0.1,
    ncodes: Annotated[int, Option(help="The bins per component.")] = 4,
    standardize: Annotated[bool, Option(help="Give each descriptor unit variance first.")] = True,
    prefix: Annotated[str, Option(help="For the component columns; '' leaves them out.")] = "PCA",
    code_name: Annotated[str, Option(help="The code's column; '' leaves it out.")] = "cluster",
    weight_name: Annotated[str, Option(help="The weight's column; '' leaves it out.")] = "cluster_weight",
    split: Annotated[
        float | None, Option(help="Add a column cluster_split that tests on this share, in whole clusters.")
    ] = None,
    diverse: Annotated[int | None, Option(help="Keep only a diverse subset of this many rows.")] = None,
    seed: Annotated[int, Option(min=0, help="For the split.")] = 0,
    as_json: options.AsJson = False,
    smiles: options.Smiles = None,
    id: options.Id = None,
    charge: options.Charge = None,
    multiplicity: options.Multiplicity = None,
    metal: options.Metal = None,
    oxidation_state: options.OxidationState = None,
    counterion: options.Counterion = None,
    donors: options.Donors = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    header_row: options.HeaderRow = None,
    join_by_position: options.JoinByPosition = False,
    n_jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Cluster molecules by their descriptors. Without --output, the table goes to standard output."""
    output = check_csv_output(output, files)
    read_options = options.build_read_options(
        smiles,
        id,
        charge,
        multiplicity,
        join_by_position,
        metal=metal,
        oxidation_state=oxidation_state,
        counterion=counterion,
        donors=donors,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        header_row=header_row,
    )
    with show_progress(scheduler) as report_progress:
        from pathboost import QuasarCluster, read_dataset
        from pathboost.molecules.io.export import to_csv
        from pathboost.space import clustering
        from pathboost.space.evenness import measure_evenness
        from pathboost.study.scale import format_count

        report_progress("Reading")
        data = read_dataset(*files, n_jobs=n_jobs, **read_options)
        print_problems(data.problems)
        report_progress("Clustering")
        sources = descriptors or [Source.table if field else Source.computed]
        descriptor_table, notes = _collect_descriptors(data, sources, field or [], target, weight_field)
        model = QuasarCluster(maxcomp, maxcond, swidth, ncodes, standardize=standardize)
        rows = _select_rows(data, where or [])
        result = clustering.cluster_dataset(data, descriptor_table, model, weight_field, rows)

    is_test = None if split is None else result.split_by_cluster(split, seed)
    table = result.build_table(prefix, code_name, weight_name, is_test)
    table = table if diverse is None else result.build_diverse_table(table, diverse)
    renaming = result.describe_renaming(prefix, code_name, weight_name, is_test)
    notes = list(filter(None, [*notes, *result.list_notes(), renaming]))
    if output or not as_json:
        write_output(output, to_csv(table))
    if as_json:
        counts = {"clusters": result.codes.nunique(), "components": model.n_components_}
        print_json(counts | {"notes": notes, "rows": table, "problems": data.problems})
    summary = (
        f"{len(result.codes):,} molecules fall into {format_count(result.codes.nunique(), 'cluster')}, by "
        f"{format_count(model.n_components_, 'component')} of "
        f"{format_count(descriptor_table.shape[1], 'descriptor')}."
    )
    evenness = measure_evenness(result)
    print_diagnostic("\n".join([*notes, summary, f"{evenness.headline}: {evenness.evidence}"]))


def _collect_descriptors(
    data: Dataset, sources: list[Source], fields: list[str], target: str | None, weight_field: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """Join the descriptors of all `sources`: only `fields` if given, else all but the excluded table columns.

    Also return notes on the excluded columns and on any dependence on the target.
    """
    import pandas as pd

    from pathboost.molecules.tables.column_detection import require_column
    from pathboost.space.descriptors import STRUCTURE_DESCRIPTORS, select_table_descriptors
    from pathboost.space.excluded_columns import find_excluded_columns

    target = next(iter(data.rank_target_columns()), None) if target is None else target
    target = require_column(target, list(data.table)) if target else None
    weight_field = require_column(weight_field, list(data.table)) if weight_field else None
    excluded = find_excluded_columns(data, target, target is not None and data.is_class_target(target))
    frames = {
        source: select_table_descriptors(data, [] if fields else [*excluded.titles, weight_field])
        if source == Source.table
        else STRUCTURE_DESCRIPTORS[source](data.molecules)
        for source in dict.fromkeys(sources)
    }
    frame = pd.concat(frames.values(), axis=1)
    notes = []
    if fields:
        frame = frame[[require_column(title, list(frame)) for title in fields]]
    elif Source.table in sources:
        if titles := list(filter(None, [target, weight_field])):
            notes.append(f"Left out, as the target or the weights: {', '.join(titles)}.")
        notes += excluded.list_notes()
    table_fields = [title for title in frames.get(Source.table, ()) if title in frame]
    if leak := excluded.describe_leak([*table_fields, weight_field]):
        notes.append(f"Warning: {leak}")
    return frame, notes


def _select_rows(data: Dataset, conditions: list[str]) -> np.ndarray:
    """Return the indices of the rows that satisfy every `--where` condition."""
    import numpy as np

    from pathboost.molecules.tables.column_detection import find_column, require_column
    from pathboost.study.grouping import to_labels
    from pathboost.study.splits import get_principal_metals

    table = data.table
    is_selected = np.ones(len(data), bool)
    if not find_column("metal", list(table)):
        table = table.assign(metal=get_principal_metals(data.molecules))
    for condition in conditions:
        title, separator, values = condition.partition("=")
        if not separator:
            raise InputError(
                f"--where takes COLUMN=VALUE, such as metal=Ni,Pd, not {quote_value(condition)}."
            )
        labels = to_labels(table[require_column(title, list(table))]).str.casefold()
        for value in (values_to_keep := [value.strip().casefold() for value in values.split(",")]):
            if value not in labels.array:
                raise InputError(f"No row has {quote_value(value)} in the column {quote_value(title)}.")
        is_selected &= labels.isin(values_to_keep).to_numpy()
    return np.flatnonzero(is_selected)
