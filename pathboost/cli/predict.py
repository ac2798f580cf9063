"""`pathboost predict`: stream molecules through a saved model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from typer import Option

from pathboost.cli import console, options
from pathboost.cli.outputs import check_csv_output, open_output
from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import Problem

if TYPE_CHECKING:
    import pandas as pd

    from pathboost.molecules.dataset import Dataset

_MAX_PRINTED_ROW_ERRORS = 5


def predict(
    model: options.ModelFile,
    files: options.Files,
    output: Annotated[
        Path | None,
        Option("--output", "-o", dir_okay=False, help="The CSV file. By default, standard output."),
    ] = None,
    keep: Annotated[list[str] | None, Option(help="Copy this input column too. Repeatable.")] = None,
    coverage: Annotated[float, Option(help="Of the prediction intervals.")] = 0.9,
    as_json: Annotated[
        bool, Option("--json", help="Print a summary as JSON; without --output, the rows as well.")
    ] = False,
    chunk_size: Annotated[int, Option(min=1, help="Rows in memory at a time.")] = 10_000,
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
    strict: options.Strict = False,
    n_jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Predict new molecules: one output row for each input row, in constant memory."""
    output = check_csv_output(output, [model, *files])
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
    counts = _PredictionCounts()
    with console.show_progress(scheduler, n_jobs=n_jobs) as report_progress, open_output(output) as file:
        from pathboost import load_model
        from pathboost.molecules.reading import stream_dataset
        from pathboost.study.run import Run
        from pathboost.study.saved import get_prediction_read_options
        from pathboost.study.screening import screen_molecules
        from pathboost.study.verdict import describe_verdict

        estimator = load_model(model).set_params(n_jobs=n_jobs)
        read_options = get_prediction_read_options(estimator, read_options)
        verdict = describe_verdict(Run.from_model(estimator, model.stem))
        if verdict.is_failed:
            console.print_diagnostic(f"Warning: {verdict.headline} {verdict.detail}")

        def read_chunks() -> Iterator[Dataset]:
            report_progress("Reading")
            for data in stream_dataset(*files, chunk_size=chunk_size, n_jobs=n_jobs, **read_options):
                counts.add_chunk(data)
                report_progress(f"Predicting. {counts.predicted + counts.unreadable:,} rows read.")
                yield data
            if not counts.predicted:
                raise InputError("\n".join(["No molecule could be read.", *map(str, counts.problems)]))

        tables = counts.count_flags(screen_molecules(estimator, read_chunks(), coverage, keep or []))
        if as_json and not output:
            _write_json(tables, file, counts)
        else:
            _write_csv(tables, file)

    console.print_problems(counts.problems)
    console.print_diagnostic(
        "Predicted {predicted:,} of {rows:,} rows. Unreadable: {unreadable:,}. With flags: {flagged:,}. "
        "With warnings: {warned:,}.".format(**counts.to_summary())
    )
    if as_json and output:
        console.print_json({"output": str(output)} | counts.to_summary())
    if strict:
        console.exit_on_errors(counts.problems)


@dataclass
class _PredictionCounts:
    """Running counts of rows, and the problems to print: those of whole files and the first row errors."""

    predicted: int = 0
    unreadable: int = 0
    flagged: int = 0
    warned: int = 0
    problems: list[Problem] = field(default_factory=list)

    def add_chunk(self, data: Dataset) -> None:
        self.predicted += len(data)
        self.warned += len(
            {problem.position for problem in data.problems if problem.severity == "warning"} - {None}
        )
        for problem in data.problems:
            if problem.position is not None and problem.severity == "error":
                self._add_row_error(problem)
            elif problem.position is None and problem not in self.problems:
                self.problems.append(problem)

    def _add_row_error(self, problem: Problem) -> None:
        self.unreadable += 1
        if self.unreadable <= _MAX_PRINTED_ROW_ERRORS:
            self.problems.append(problem)

    def count_flags(self, tables: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Yield `tables` unchanged, counting the rows that have flags and those that the model refused."""
        for table in tables:
            for row in table[table["error"].notna() & table["formula"].notna()].itertuples():
                self.predicted -= 1
                self._add_row_error(Problem("error", row.error, row.file, row.row, row.name))
            self.flagged += int((table["flags"].fillna("") != "").sum())
            yield table

    def to_summary(self) -> dict[str, Any]:
        return {"rows": self.predicted + self.unreadable} | vars(self)


def _write_csv(tables: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    from pathboost.molecules.io.export import to_csv

    for index, table in enumerate(tables):
        file.write(to_csv(table, header=not index))
        file.flush()


def _write_json(tables: Iterable[pd.DataFrame], file: BinaryIO, counts: _PredictionCounts) -> None:
    """Stream one JSON object: the predictions as they arrive, then the final `counts`."""
    separator = '{"predictions": [\n'
    for table in tables:
        for row in table.to_dict("records"):
            file.write((separator + console.to_json(row)).encode())
            separator = ",\n"
    file.write(f"\n], {console.to_json(counts.to_summary())[1:]}\n".encode())
    file.flush()
