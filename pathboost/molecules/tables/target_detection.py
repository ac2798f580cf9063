"""Ranking of the columns that could be a target, and the distinction between numbers and class labels."""

import re
from collections.abc import Collection

import pandas as pd

from pathboost.molecules.tables.column_detection import ColumnRoles, normalize_title, score_id_title
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number

_MAX_CLASSES = 20
_SAMPLE_SIZE = 2000
_TARGET_TITLE = re.compile(r"\b(target|y|label|class|measured|observed|exp(t|erimental)?|activity|yield)\b")
_PROPERTY_TITLE = re.compile(
    r"gap|barrier|splitting|energy|solubility|potential|[ie]c50|shift|wavelength|emission|\blog ?[a-z]{1,2}\b"
)
_METADATA_TITLE = re.compile(
    r"\b(fold|split|subset|set|index|num|no|column \d+|unnamed|predicted|feature|meta|mnd|doi|year|notes?)\b"
    r"|^((total )?charge( class)?|solvent|temp(erature)?( [kc])?|ref(erence)?|source)$"
)
_NUMBER_PREFIX = re.compile(r"[^\w]*\d")


def rank_targets(table: pd.DataFrame, roles: ColumnRoles, bounded_titles: Collection[str]) -> list[str]:
    """Return the titles of the possible targets in `table`, most likely first."""
    excluded = {
        *roles.smiles,
        *roles.other_smiles,
        *roles.qualifiers,
        roles.id,
        roles.metal,
        roles.counterion,
    }
    sort_keys = {}
    for index, title in enumerate(table.columns):
        column = table[title].dropna()
        if title in excluded or column.nunique() < min(2, len(table)):
            continue
        is_numeric = is_mostly_numeric(column)
        if is_numeric or column.nunique() <= _MAX_CLASSES:
            sort_keys[title] = (
                -1 if title in roles.titles else score_target_title(title),
                2 * len(column) >= len(table),
                title in bounded_titles or not holds_classes(title, column),
                is_numeric,
                len(column),
                -index,
            )
    return sorted(sort_keys, key=sort_keys.__getitem__, reverse=True)


def score_target_title(title: str) -> int:
    """Score `title` as that of a target: -1 for an id or a condition, 0 for no evidence, and up to 3."""
    normalized = normalize_title(title)
    if score_id_title(title) or _METADATA_TITLE.search(normalized):
        return -1
    return 2 * bool(_TARGET_TITLE.search(normalized)) + bool(_PROPERTY_TITLE.search(normalized))


def holds_classes(title: str, column: pd.Series) -> bool:
    """Return whether `column`, which has no missing values, holds class labels."""
    if not is_mostly_numeric(column):
        return not has_nearly_unique_numbers(column)
    distinct = to_floats(column).dropna().unique()
    max_classes = _MAX_CLASSES if re.search(r"\b(class|label|category)\b", normalize_title(title)) else 2
    return len(distinct) <= min(max_classes, len(column) - 1) and bool((distinct % 1 == 0).all())


def has_nearly_unique_numbers(column: pd.Series, min_count: int = 3) -> bool:
    """Return whether most distinct values of `column`, at least `min_count`, are numbers that seldom repeat.

    A cell counts as a number if it starts with one, as "520 sh" and "10-20" do.
    """
    counts = column.iloc[:_SAMPLE_SIZE].map(cell_to_text).value_counts()
    number_counts = counts[[bool(_NUMBER_PREFIX.match(text)) for text in counts.index]]
    return len(number_counts) >= max(min_count, len(counts) / 2) and bool((number_counts == 1).mean() > 0.5)


def to_floats(column: pd.Series) -> pd.Series:
    """Convert `column` to float, with NaN for each cell that is not a number."""
    if column.dtype.kind in "iuf":
        return column.astype(float)
    # The reader has normalized every unambiguous number, so a remaining "1,234" or "3 eV" must not be parsed.
    texts = map(cell_to_text, column.tolist())
    numbers = [parse_number(text) if re.fullmatch(r"[-+.\deE]+", text) else None for text in texts]
    return pd.Series(numbers, index=column.index, dtype=float)


def is_mostly_numeric(column: pd.Series) -> bool:
    """Return whether at least half the cells of `column` are numbers."""
    return bool(to_floats(column.iloc[:_SAMPLE_SIZE]).notna().mean() >= 0.5)
