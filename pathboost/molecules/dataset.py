"""`Dataset`: molecules, their table of values, and the problems found while reading them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import Origin, Problem, ProblemKind, Severity, quote_value
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables import target_detection
from pathboost.molecules.tables.column_detection import ColumnRoles, require_column
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.molecules.tables.structure_columns import suggest_inputs
from pathboost.molecules.tables.typed_table import describe_case_variants, find_case_variants
from pathboost.molecules.tables.units import find_title_unit

_RELATION_BY_CENSORING = {-1: "<", 0: "", 1: ">"}


@dataclass(eq=False, repr=False)
class Dataset:
    """Molecules with one table row each, as `read_dataset` returns them.

    `len(data)` counts the molecules and iteration yields them, so a data set can be an estimator's `X`.

    Attributes
    ----------
    molecules : list of Molecule
        The molecules that were read successfully.
    table : DataFrame
        One row per molecule, in the same order.
    problems : list of Problem
        An error for each dropped row, and warnings about retained rows.
    roles : ColumnRoles
        The columns that supplied the SMILES, id, metal, charge and multiplicity.
    origins : list of Origin
        For each molecule, its position among the input rows, its file and its row.
    table_order : list of int
        For each input row, its row index in the joined table. Empty except in a chunk of
        `stream_dataset` that is joined by id.
    bounds : dict of str to int8 array
        For each column that has a bound such as ">100", the result of `get_censoring`.
    reading : dict
        A JSON record of how the input was read. Pass it as `reading` to `read_dataset` to read new
        input in the same way.
    needs_metal : bool
        Whether ligand columns came with no metal, so that the ligands are unbound.

    Examples
    --------
    >>> from pathboost import load_example
    >>> data = load_example()
    >>> len(data) == len(data.molecules) == len(data.table)
    True
    >>> "gap" in data.table
    True
    """

    molecules: list[Molecule]
    table: pd.DataFrame
    problems: list[Problem] = field(default_factory=list)
    roles: ColumnRoles = field(default_factory=ColumnRoles)
    origins: list[Origin] = field(default_factory=list)
    table_order: list[int] = field(default_factory=list)
    bounds: dict[str, np.ndarray] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.origins = self.origins or [Origin(row) for row in range(len(self))]

    def __len__(self) -> int:
        return len(self.molecules)

    def __iter__(self) -> Iterator[Molecule]:
        return iter(self.molecules)

    def __repr__(self) -> str:
        row_count, column_count = self.table.shape
        return f"Dataset({row_count:,} molecules, {column_count} columns, {len(self.problems):,} problems)"

    @property
    def needs_metal(self) -> bool:
        """Whether ligand columns came with no metal, so that the ligands are unbound."""
        return any(problem.kind is ProblemKind.MISSING_METAL for problem in self.problems)

    def subset(self, rows: Sequence[int] | np.ndarray | pd.Series | slice) -> Dataset:
        """Select molecules and their table rows.

        Parameters
        ----------
        rows : sequence of int, boolean mask or slice
            The positions to select.

        Returns
        -------
        Dataset
            The selected rows, reindexed from 0, with all of this data set's `problems`.

        Examples
        --------
        >>> from pathboost import load_example
        >>> len(load_example().subset(slice(0, 100)))
        100
        """
        indices = np.arange(len(self))[rows].tolist()
        return Dataset(
            molecules=[self.molecules[index] for index in indices],
            table=self.table.iloc[indices].reset_index(drop=True),
            problems=list(self.problems),
            roles=self.roles,
            origins=[self.origins[index] for index in indices],
            bounds={title: censoring[indices] for title, censoring in self.bounds.items()},
            reading=self.reading,
        )

    def get_censoring(self, column: str) -> np.ndarray:
        """Return which values of a column are bounds. `table` holds a bound as a plain number.

        Parameters
        ----------
        column : str
            The column title, in any letter case.

        Returns
        -------
        ndarray of int8
            For each row, -1 for "<", +1 for ">", and otherwise 0: the `censoring` of a regressor's `fit`.

        Examples
        --------
        >>> from pathboost.molecules.reading import read_rows
        >>> data = read_rows([{"smiles": "CCO", "IC50": ">100"}, {"smiles": "CCN", "IC50": "7.5"}])
        >>> data.table["IC50"].tolist(), data.get_censoring("IC50").tolist()
        ([100.0, 7.5], [1, 0])
        """
        return self.bounds.get(require_column(column, list(self.table)), np.zeros(len(self), np.int8))

    def get_unit(self, column: str) -> str:
        """Return the unit of a column, as its cells, its unit column or its title state it.

        Parameters
        ----------
        column : str
            The column title, in any letter case.

        Returns
        -------
        str
            The unit of the values in `table`, or "" if none is stated.

        Examples
        --------
        >>> from pathboost.molecules.reading import read_rows
        >>> read_rows([{"smiles": "CCO", "gap": "7.5 eV"}]).get_unit("gap")
        'eV'
        """
        title = require_column(column, list(self.table))
        return self.reading.get("units", {}).get(title) or find_title_unit(title)

    def format_table(self) -> pd.DataFrame:
        """Return `table` for display or export, with each bound written as text such as ">100".

        Returns
        -------
        DataFrame
            A copy of `table`, in which only the columns of `bounds` differ.

        Examples
        --------
        >>> from pathboost.molecules.reading import read_rows
        >>> data = read_rows([{"smiles": "CCO", "IC50": ">100"}, {"smiles": "CCN", "IC50": "7.5"}])
        >>> data.format_table()["IC50"].tolist()
        ['>100', '7.5']
        """
        table = self.table.copy(deep=False)
        for title in self.bounds.keys() & set(table):
            pairs = zip(self.bounds[title].tolist(), table[title].tolist(), strict=True)
            table[title] = [_RELATION_BY_CENSORING[sign] + cell_to_text(cell) or None for sign, cell in pairs]
        return table

    def suggest_input_columns(self) -> list[str]:
        """List the other SMILES columns that a model should read, such as substrates and solvents.

        Returns
        -------
        list of str
            Titles for an estimator's `columns`. Products, scaffolds and constant columns are left out.

        Examples
        --------
        >>> from pathboost.molecules.reading import read_rows
        >>> rows = [{"smiles": "CCO", "solvent SMILES": solvent} for solvent in ("O", "CC#N")]
        >>> read_rows(rows).suggest_input_columns()
        ['solvent SMILES']
        """
        return suggest_inputs(self.table, self.roles.smiles, self.roles.other_smiles)

    def describe_columns(self) -> dict[str, str]:
        """Describe the role of each column in words.

        Returns
        -------
        dict of str to str
            The description for each title of `table`.

        Examples
        --------
        >>> from pathboost.molecules.reading import read_rows
        >>> read_rows([{"name": "ethanol", "smiles": "CCO", "gap": "7.5 eV"}]).describe_columns()
        {'name': 'id', 'smiles': 'molecule', 'gap': 'numbers in eV'}
        """
        roles = self.roles
        is_ligands = len(roles.smiles) > 1 or roles.metal or self.reading.get("metal") or self.needs_metal
        descriptions: dict[str | None, str] = {
            **dict.fromkeys(roles.qualifiers, "relation or unit of another column"),
            **dict.fromkeys(roles.other_smiles, "SMILES, not used by default"),
            **dict.fromkeys(self.suggest_input_columns(), "SMILES, an input by default"),
            roles.id: "id",
            roles.charge: "charge",
            roles.multiplicity: "multiplicity",
            roles.metal: "metal",
            roles.oxidation_state: "oxidation state",
            roles.counterion: "counter-ion",
            **dict.fromkeys(roles.smiles, "ligand" if is_ligands else "molecule"),
        }
        return {title: descriptions.get(title) or self._describe_values(title) for title in self.table}

    def _describe_values(self, title: str) -> str:
        column = self.table[title].dropna()
        if column.empty:
            return "empty"
        if not target_detection.is_mostly_numeric(column):
            return "text"
        unit = self.get_unit(title)
        bound_count = np.count_nonzero(self.bounds.get(title, ()))
        return (
            "numbers"
            + (f" in {unit}" if unit else "")
            + (f" (bounds: {bound_count:,})" if bound_count else "")
        )

    def count_duplicates(self, target: str) -> tuple[int, int]:
        """Count the rows that repeat an earlier molecule.

        Parameters
        ----------
        target : str
            The title of the column in which repeats are compared.

        Returns
        -------
        repeat_count, conflict_count : int
            The number of such rows, and the number of those whose `target` differs from the earlier row's.

        Examples
        --------
        >>> from pathlib import Path
        >>> from pathboost import read_dataset
        >>> _ = Path("gaps.csv").write_text("smiles,gap,year\\nCCO,1.5,2001\\nOCC,1.5,2002\\n")
        >>> read_dataset("gaps.csv").count_duplicates("gap")
        (1, 0)
        """
        title = require_column(target, list(self.table))
        positions = {origin.position for origin in self.origins}
        repeats = [each for each in self.problems if each.is_duplicate and each.position in positions]
        return len(repeats), sum(title in problem.columns for problem in repeats)

    def make_problem(
        self, row: int, severity: Severity, cause: str, kind: ProblemKind = ProblemKind.OTHER
    ) -> Problem:
        """Create a `Problem` that carries the input location and name of one molecule.

        Parameters
        ----------
        row : int
            The index of the molecule.
        severity : {"error", "warning"}
            Whether the row is dropped or retained.
        cause : str
            The message.
        kind : ProblemKind, default=ProblemKind.OTHER
            The category of the problem.

        Returns
        -------
        Problem
            The new problem. It is not appended to `problems`.

        Examples
        --------
        >>> from pathboost import load_example
        >>> print(load_example().make_problem(0, "warning", "the gap is an outlier"))
        properties.csv, data row 1 (file line 2), ...: the gap is an outlier
        """
        origin = self.origins[row]
        name = self.molecules[row].name
        return Problem(severity, cause, origin.file, origin.row, name, position=origin.position, kind=kind)

    def tabulate_problems(self) -> pd.DataFrame:
        """Convert `problems` to a table.

        Returns
        -------
        DataFrame
            One row per problem, errors first, with the columns severity, file, row, name and cause.

        Examples
        --------
        >>> from pathlib import Path
        >>> from pathboost import read_dataset
        >>> _ = Path("gaps.csv").write_text("name,smiles\\nethanol,CCO\\nopen ring,C1CC\\n")
        >>> read_dataset("gaps.csv").tabulate_problems()[["severity", "name"]]
          severity       name
        0    error  open ring
        """
        problems = sorted(self.problems, key=lambda problem: problem.severity)
        rows = [(each.severity, each.file, each.row, each.name, each.cause) for each in problems]
        return pd.DataFrame(rows, columns=["severity", "file", "row", "name", "cause"])

    def rank_target_columns(self) -> list[str]:
        """Rank the columns that could be a regression or classification target.

        Returns
        -------
        list of str
            Column titles, most likely target first, judged by title, completeness and type.

        Examples
        --------
        >>> from pathboost import load_example
        >>> load_example().rank_target_columns()[0]
        'gap'
        """
        return target_detection.rank_targets(self.table, self.roles, self.bounds)

    def is_class_target(self, column: str) -> bool:
        """Guess whether a column holds class labels.

        Parameters
        ----------
        column : str
            The column title, in any letter case.

        Returns
        -------
        bool
            True for text, for at most 2 distinct integers, and for at most 20 distinct integers under a
            title that contains "class", "label" or "category". Never for nearly unique numbers, or for bounds.

        Examples
        --------
        >>> from pathboost import load_example
        >>> load_example().is_class_target("gap")
        False
        """
        title = require_column(column, list(self.table.columns))
        return title not in self.bounds and target_detection.holds_classes(title, self.table[title].dropna())

    def with_target(self, column: str, classes: bool = False) -> Dataset:
        """Select the rows that have a usable target value.

        Parameters
        ----------
        column : str
            The title of the target column, in any letter case.
        classes : bool, default=False
            Whether the column holds class labels, whose letter case is ignored. If False, it is converted
            to finite floats.

        Returns
        -------
        Dataset
            The usable rows, with an error in `problems` for each dropped row.

        Raises
        ------
        InputError
            If the column does not exist, has no usable value, or has nearly unique numbers for classes.

        Examples
        --------
        >>> from pathlib import Path
        >>> from pathboost import read_dataset
        >>> _ = Path("gaps.csv").write_text("smiles,gap\\nCCO,1.5\\nCCN,failed\\n")
        >>> data = read_dataset("gaps.csv").with_target("gap")
        >>> data.table["gap"].tolist()
        [1.5]
        >>> data.problems[0].cause
        "the target 'gap' is 'failed', which is not a number"
        """
        title = require_column(column, list(self.table.columns))
        cells = self.table[title]
        if classes and target_detection.has_nearly_unique_numbers(cells.dropna(), min_count=10):
            raise InputError(
                f"Column {quote_value(title)} holds nearly unique numbers, which are not classes."
            )
        values = self.format_table()[title] if classes else target_detection.to_floats(cells)
        is_usable = (values.notna() if classes else np.isfinite(values)).to_numpy()
        if not is_usable.any():
            example = f", such as {quote_value(cells.dropna().iloc[0])}" if cells.notna().any() else ""
            expected = "values" if classes else "numbers"
            raise InputError(f"Column {quote_value(title)} has no {expected}{example}.")
        data = self.subset(is_usable)
        for row in np.flatnonzero(~is_usable).tolist():
            text = cell_to_text(cells.iloc[row])
            cause = f"is {quote_value(text)}, which is not a number" if text else "is missing"
            data.problems.append(self.make_problem(row, "error", f"the target {quote_value(title)} {cause}"))
        values = values[is_usable].reset_index(drop=True)
        if classes and values.dtype.kind == "f" and (values % 1 == 0).all():
            values = values.astype(np.int64)  # missing values had forced integer labels to float
        if classes and (variants := find_case_variants(each for each in values if isinstance(each, str))):
            values = values.replace(variants)
            data.problems.append(Problem("warning", describe_case_variants(title, variants)))
        if classes:
            data.bounds.pop(title, None)  # they are part of the labels
        data.table[title] = values
        if cells.dtype.kind not in "if" or title in self.bounds:
            data.molecules = attach_table_rows(data.molecules, data.table)
        return data


def table_to_dicts(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return each row as a dict of Python values. Unlike `to_dict`, keep the rows of a zero-column table."""
    titles = list(table.columns)
    rows = zip(*(table[title].tolist() for title in titles), strict=True) if titles else [()] * len(table)
    return [dict(zip(titles, row, strict=True)) for row in rows]


def attach_table_rows(molecules: Sequence[Molecule], table: pd.DataFrame) -> list[Molecule]:
    """Return copies of `molecules` whose `values` are the corresponding rows of `table`."""
    rows = table_to_dicts(table)
    return [replace(molecule, values=row) for molecule, row in zip(molecules, rows, strict=True)]
