"""Columns that qualify another column's numbers: a relation such as ">", or a unit such as "nM"."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from pathboost.molecules.tables.column_detection import normalize_title
from pathboost.molecules.tables.number_parsing import CENSORING_BY_RELATION, cell_to_text
from pathboost.molecules.tables.target_detection import score_target_title
from pathboost.molecules.tables.units import normalize_characters, parse_unit

_RELATION_WORDS = {"lt": -1, "le": -1, "gt": 1, "ge": 1, "eq": 0}
_RELATION_TITLE = re.compile(r"\b(rel(ation)?|op(erator)?|qualifier|modifier|prefix|sign|censor\w*)\b")
_UNIT_TITLE = re.compile(r"\bunits?\b")
_SAMPLE_SIZE = 200


def parse_relation(cell: object) -> int | None:
    """Return the censoring that `cell` states, or None if it is no relation. ChEMBL's quotes are ignored."""
    text = normalize_characters(cell_to_text(cell)).strip("'\" ").lower()
    return CENSORING_BY_RELATION.get(text, _RELATION_WORDS.get(text))


def find_relation_columns(
    columns: Mapping[str, list[Any]], numeric_titles: Collection[str]
) -> dict[str, str]:
    """Return the title of the relation column for each of `numeric_titles` that has one."""

    def is_relation_column(title: str) -> bool:
        texts = _sample_texts(columns[title])
        if _RELATION_TITLE.search(normalize_title(title)):
            return 2 * sum(parse_relation(text) is not None for text in texts) >= len(texts)
        return bool(texts) and all(not text.isalpha() and parse_relation(text) is not None for text in texts)

    return _pair_columns(list(columns), numeric_titles, is_relation_column, _RELATION_TITLE, offset=1)


def find_unit_columns(columns: Mapping[str, list[Any]], numeric_titles: Collection[str]) -> dict[str, str]:
    """Return the title of the unit column for each of `numeric_titles` that has one."""

    def is_unit_column(title: str) -> bool:
        return bool(_UNIT_TITLE.search(normalize_title(title))) and any(
            map(parse_unit, _sample_texts(columns[title]))
        )

    return _pair_columns(list(columns), numeric_titles, is_unit_column, _UNIT_TITLE, offset=-1)


def _sample_texts(cells: list[Any]) -> set[str]:
    """Return the distinct texts among the first `_SAMPLE_SIZE` non-empty `cells`."""
    return set(map(cell_to_text, list(filter(None, cells))[:_SAMPLE_SIZE])) - {""}


def _pair_columns(
    titles: list[str],
    numeric_titles: Collection[str],
    is_qualifier: Callable[[str], bool],
    keyword: re.Pattern[str],
    offset: int,
) -> dict[str, str]:
    """Map numeric titles to the qualifier column that belongs to them.

    A qualifier belongs to the column that shares most of its title, else the likeliest target, else the nearest.
    `keyword` matches the words of a qualifier's title that are not compared. `offset` is the usual index
    of the numeric column relative to its qualifier.
    """
    pairs: dict[str, str] = {}
    for index, title in enumerate(titles):
        if title in numeric_titles or not is_qualifier(title):
            continue
        words = set(keyword.sub("", normalize_title(title)).split())
        scores = {}
        for other_index, other in enumerate(titles):
            if other in numeric_titles and other not in pairs:
                other_words = set(normalize_title(other).split())
                distance = abs(other_index - index - offset / 4)
                is_plain_value = other_words - words <= {"value"}
                scores[other] = len(words & other_words), is_plain_value, score_target_title(other), -distance
        if scores:
            pairs[max(scores, key=scores.__getitem__)] = title
    return pairs
