"""Conversion of columns of cells to a typed table, with the bounds and the unit of each numeric column."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.formats.smiles import is_smiles
from pathboost.molecules.tables.number_parsing import (
    Measurement,
    cell_to_text,
    is_blank,
    match_measurement,
    parse_plain_numbers,
)
from pathboost.molecules.tables.qualifiers import find_relation_columns, find_unit_columns, parse_relation
from pathboost.molecules.tables.units import find_converter, find_title_unit, parse_unit

# In a column of text these may be real values: "Na" is sodium, and "none" may be a class.
_MISSING_NUMBER = re.compile(r"n[./]?[ad]\.?|nan|null|none|missing|[-–—?.]+|#[a-z/0]+[!?]?", re.I)
_MAX_CATEGORIES = 100  # a text column with more distinct values holds names, whose letter case is kept


@dataclass
class TypedTable:
    """The result of `build_typed_table`."""

    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    bounds: dict[str, np.ndarray] = field(default_factory=dict)  # as `Dataset.bounds`
    units: dict[str, str] = field(default_factory=dict)  # those stated in cells or in a unit column
    relation_columns: dict[str, str] = field(default_factory=dict)  # by the title of the numeric column
    unit_columns: dict[str, str] = field(default_factory=dict)  # likewise
    warnings: list[str] = field(default_factory=list)  # about whole columns
    cell_warnings: list[tuple[int, str]] = field(default_factory=list)  # a row index and a message


def build_typed_table(
    columns: Mapping[str, list[Any]],
    text_titles: Collection[str],
    decimal_mark: str = "",
    default_mark: str = "",
    default_units: Mapping[str, str] | None = None,
) -> TypedTable:
    """Infer the dtype of each of `columns`, other than those in `text_titles`.

    The decimal mark for text such as "1,234" is `decimal_mark`, else that of the same column, else that of
    the other columns, else `default_mark`. A column whose title has no unit is converted to its entry in
    `default_units`, if there is one.
    """
    titles = [title for title in columns if title not in text_titles]
    plain = {title: values for title in titles if (values := parse_plain_numbers(columns[title])) is not None}
    matches = {title: _match_cells(columns[title]) for title in titles if title not in plain}
    matches = {title: found for title, found in matches.items() if _is_numeric(columns[title], found)}
    numeric_titles = {*plain, *(title for title in matches if not all(map(is_blank, columns[title])))}
    result = TypedTable(
        relation_columns=find_relation_columns(columns, numeric_titles),
        unit_columns=find_unit_columns(columns, numeric_titles),
    )
    # Plain numbers need no further parsing, unless their points may separate thousands or another column applies.
    has_commas = decimal_mark == "," or any("," in text for found in matches.values() for text in found)
    for title in plain:
        if has_commas or title in result.relation_columns or title in result.unit_columns:
            matches[title] = _match_cells(columns[title])
    marks = dict.fromkeys(matches, decimal_mark) if decimal_mark else _choose_marks(matches, default_mark)
    typed_columns: dict[str, np.ndarray | pd.Series] = {}
    for title, cells in columns.items():
        if title in matches:
            column = _NumericColumn(title, cells, matches[title], marks[title], result)
            column.read_bounds(columns.get(result.relation_columns.get(title, "")))
            declared_unit = find_title_unit(title) or (default_units or {}).get(title, "")
            column.unify_units(declared_unit, columns.get(result.unit_columns.get(title, "")))
            typed_columns[title] = column.to_array()
        elif title in plain:
            typed_columns[title] = _narrow_to_integers(plain[title])
        elif title in text_titles or title in result.unit_columns.values():
            typed_columns[title] = _build_text_column(cells)
        else:
            typed_columns[title] = _merge_spellings(title, _build_text_column(cells), result.warnings)
    result.frame = pd.DataFrame(typed_columns)
    return result


def find_case_variants(labels: Iterable[str]) -> dict[str, str]:
    """Map each of `labels` that differs only in letter case from a more frequent one to that spelling."""
    spellings: dict[str, str] = {}
    counts = Counter(labels).most_common()
    preferred = {label: spellings.setdefault(label.casefold(), label) for label, _ in counts}
    return {label: spelling for label, spelling in preferred.items() if label != spelling}


def describe_case_variants(title: str, variants: Mapping[str, str]) -> str:
    """Return the warning that the keys of `variants` were replaced by its values in column `title`."""
    changes = [f"{quote_value(label)} as {quote_value(spelling)}" for label, spelling in variants.items()]
    return f"in column {quote_value(title)}, letter case is ignored, which reads {format_list(changes)}"


class _NumericColumn:
    """One mostly numeric column during conversion. It adds its bounds, unit and warnings to `result`."""

    def __init__(
        self, title: str, cells: list[Any], matches: Mapping[str, Measurement], mark: str, result: TypedTable
    ) -> None:
        self.title = title
        self.cells = list(cells)
        self.matches = matches
        self.result = result
        numbers = {text: match.to_float(mark) for text, match in matches.items()}
        self.values = [numbers.get(cell) if isinstance(cell, str) else _to_float(cell) for cell in cells]
        ambiguous = [text for text in numbers if numbers[text] is None and matches[text].to_float()]
        if ambiguous:
            result.warnings.append(
                f"in column {quote_value(title)}, {quote_value(ambiguous[0])} may have a decimal mark or a "
                "thousands separator, so such values are kept as text with a '?'; set the decimal mark"
            )
            marked = {text: f"{text}?" for text in ambiguous}
            self.cells = [marked.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]

    def read_bounds(self, relations: list[Any] | None) -> None:
        """Record the censoring that the cells state, or else the relation column `relations`."""
        if relations is None and not any(match.censoring for match in self.matches.values()):
            return
        censoring = np.zeros(len(self.values), np.int8)
        for row in self._list_numeric_rows():
            relation = cell_to_text(relations[row]) if relations else ""
            sign = parse_relation(relation) if relation.strip("-") else 0
            if sign is None:
                self._reject_cell(row, f"has the unknown relation {quote_value(relation)}")
            else:
                censoring[row] = self._get_match(row).censoring or sign
        if censoring.any():
            self.result.bounds[self.title] = censoring
            counts = {"lower (>)": (censoring > 0).sum(), "upper (<)": (censoring < 0).sum()}
            summary = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
            self.result.warnings.append(
                f"column {quote_value(self.title)} has bounds, which are not taken for exact values: {summary}"
            )

    def unify_units(self, declared_unit: str, unit_cells: list[Any] | None) -> None:
        """Convert the values to `declared_unit`, or else to the most frequent unit. Reject those that fail."""
        if unit_cells is None and not any(match.unit for match in self.matches.values()):
            return
        rows_by_unit: dict[str, list[int]] = defaultdict(list)
        for row in self._list_numeric_rows():
            text = cell_to_text(unit_cells[row]) if unit_cells else ""
            rows_by_unit[self._get_match(row).unit or parse_unit(text) or text].append(row)
        if not rows_by_unit:
            return
        common_unit = max(rows_by_unit, key=lambda unit: (len(rows_by_unit[unit]), bool(unit)))
        column_unit = declared_unit or common_unit
        if column_unit:
            self.result.units[self.title] = column_unit
        common_values = [self.values[row] or 0.0 for row in rows_by_unit[common_unit]]
        for unit, rows in rows_by_unit.items():
            if unit == column_unit or (declared_unit and not unit):
                continue
            if not unit:
                self._check_bare_numbers(rows, column_unit, min(common_values), max(common_values))
            elif column_unit:
                self._convert_rows(rows, unit, column_unit)
            elif unit != "%" or max(common_values) <= 1.5:  # larger bare numbers are percentages too
                for row in rows:
                    self._reject_cell(row, f"is in {unit}, but the rest of the column states no unit")

    def to_array(self) -> np.ndarray | pd.Series:
        """Return int64 or float64 values, or text if any cell is neither a number nor a missing value."""
        pairs = list(zip(self.cells, self.values, strict=True))
        texts = {cell_to_text(cell) for cell, value in pairs if value is None} - {""}
        if all(map(_MISSING_NUMBER.fullmatch, texts)):
            return _narrow_to_integers(np.array(self.values, dtype=float))
        # Preserve text such as "failed" among numbers, so that `Dataset.with_target` can report it.
        return _build_text_column([cell if value is None else value for cell, value in pairs])

    def _list_numeric_rows(self) -> list[int]:
        return [row for row, value in enumerate(self.values) if value is not None]

    def _get_match(self, row: int) -> Measurement:
        return self.matches.get(self.cells[row]) or Measurement("", "")

    def _convert_rows(self, rows: list[int], unit: str, column_unit: str) -> None:
        convert = find_converter(unit, column_unit) if parse_unit(unit) and parse_unit(column_unit) else None
        for row in rows:
            if convert:
                self.values[row] = convert(self.values[row] or 0.0)
            else:
                self._reject_cell(row, f"is in {unit}, which cannot be converted to {column_unit}")
        if convert and convert is not float:
            self.result.warnings.append(
                f"in column {quote_value(self.title)}, values in {unit} are converted to {column_unit}: "
                f"{len(rows):,}, such as {quote_value(self.cells[rows[0]])} to {self.values[rows[0]]:.4g}"
            )

    def _check_bare_numbers(self, rows: list[int], unit: str, minimum: float, maximum: float) -> None:
        """Accept numbers without a unit only if they are 0 or within a factor of 2 of the other values."""
        for row in rows:
            value = self.values[row]
            if value and not minimum - abs(minimum) / 2 <= value <= maximum + abs(maximum):
                self._reject_cell(row, f"states no unit, and is far from the values in {unit}")
            elif value:
                self._warn(row, f"states no unit, and is taken to be in {unit}")

    def _reject_cell(self, row: int, cause: str) -> None:
        self._warn(row, f"{cause}, so it is kept as text with a '?'")
        self.cells[row] = f"{cell_to_text(self.cells[row])}?"
        self.values[row] = None
        if self.title in self.result.bounds:
            self.result.bounds[self.title][row] = 0

    def _warn(self, row: int, cause: str) -> None:
        location = f"{quote_value(cell_to_text(self.cells[row]))} in column {quote_value(self.title)}"
        self.result.cell_warnings.append((row, f"{location} {cause}"))


def _match_cells(cells: list[Any]) -> dict[str, Measurement]:
    """Map each distinct string cell that looks like a number to its parts."""
    texts = dict.fromkeys(cell for cell in cells if isinstance(cell, str))
    return {text: match for text in texts if (match := match_measurement(text))}


def _is_numeric(cells: list[Any], matches: Mapping[str, Measurement]) -> bool:
    """Return whether `cells` hold at least as many numbers as distinct other texts, or are all blank."""
    others = [cell for cell in cells if not (cell in matches if isinstance(cell, str) else _is_number(cell))]
    texts = set(map(cell_to_text, others)) - {""}
    number_count = len(cells) - len(others)
    if len(matches) > 1 and all(match.censoring for match in matches.values()):
        return any(map(_is_number, cells))  # "<10" and ">10" alone are class labels
    return number_count >= len(texts) or (number_count > 0 and all(map(_MISSING_NUMBER.fullmatch, texts)))


def _choose_marks(matches: Mapping[str, Mapping[str, Measurement]], default_mark: str) -> dict[str, str]:
    """Return each column's decimal mark, or "" if it is ambiguous.

    The other columns can confirm a separator as a decimal mark, but never as a thousands separator.
    """
    comma_titles = {title for title, found in matches.items() if any("," in text for text in found)}
    if not comma_titles:
        return dict.fromkeys(matches, ".")
    marks = {
        title: {match.decimal_mark for match in found.values()} - {""} for title, found in matches.items()
    }
    table_marks = set().union(*marks.values()) or set(default_mark)

    def choose_mark(title: str) -> str:
        if marks[title]:
            return min(marks[title]) if len(marks[title]) == 1 else ""
        if title in comma_titles:
            return "," if table_marks == {","} else ""
        return "" if table_marks == {","} else "."

    return {title: choose_mark(title) for title in matches}


def _merge_spellings(title: str, column: pd.Series, warnings: list[str]) -> pd.Series:
    """Merge categories that differ only in letter case, except in symbols and SMILES, where case matters."""
    if column.nunique() > _MAX_CATEGORIES:
        return column
    variants = {
        label: spelling
        for label, spelling in find_case_variants(column.dropna()).items()
        if len(label) > 2 and not re.search(r"\d", label) and not (is_smiles(label) and is_smiles(spelling))
    }
    if variants:
        warnings.append(describe_case_variants(title, variants))
    return column.replace(variants) if variants else column


def _narrow_to_integers(values: np.ndarray) -> np.ndarray:
    """Return the floats `values` as int64 if that loses nothing."""
    is_integral = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if is_integral else values


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float | np.number) and not isinstance(cell, bool) and not is_blank(cell)


def _to_float(cell: Any) -> float | None:
    return float(cell) if _is_number(cell) else None


def _build_text_column(cells: list[Any]) -> pd.Series:
    return pd.Series([cell_to_text(cell) or None for cell in cells], dtype=object).infer_objects()
