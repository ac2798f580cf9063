"""Detection of the columns that hold the id, the charge, the multiplicity and the counter-ions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number

SMILES_TITLE = re.compile(r"smiles?|\bsmi\b|\binchi\b(?! key)")
_ID_TITLES = [  # most specific first
    re.compile(r"id|identifier|(csd |ccdc )?(ref ?)?code|(mol(ecule)?|compound|complex|structure|csd) ?id"),
    re.compile(r"((mol(ecule)?|compound|complex|structure|xyz) ?)?(name|file( ?name)?)|title"),
    re.compile(r".* id|id .*|mol(ecule)?|compound|complex|catalyst|structure|entry|cas|.* name"),
]
_CHARGE_TITLE = re.compile(
    r"((total|tot|net|overall|formal|mol(ecular)?|complex|feature) ?)?(charge|chrg|chg)( e)?|q"
)
_MULTIPLICITY_TITLE = re.compile(r"((spin|feature) ?)?(multiplicity|multi?)( 2s 1)?|2s 1")
_OXIDATION_STATE_TITLE = re.compile(
    r"((metal|formal|m) ?)?(ox(id(ation)?)?|oxi) ?(state|number|no)|metal (os|charge|valence)|oxidation"
)
_COUNTERION_TITLE = re.compile(r"(smiles )?counter ?(an|cat)?ions?( ?smiles)?")
_SPIN_STATES = ["singlet", "doublet", "triplet", "quartet", "quintet", "sextet", "septet", "octet"]


@dataclass(frozen=True)
class ColumnRoles:
    """The title of the column that has each role. `smiles` has several titles when each ligand has a column."""

    smiles: tuple[str, ...] = ()
    id: str | None = None
    charge: str | None = None
    multiplicity: str | None = None
    metal: str | None = None
    oxidation_state: str | None = None
    counterion: str | None = None
    other_smiles: tuple[str, ...] = ()  # SMILES columns that are not part of the molecule
    qualifiers: tuple[str, ...] = ()  # columns that give the relation or the unit of another column

    @property
    def titles(self) -> list[str]:
        """The titles of the columns from which the molecule is built."""
        optional = self.metal, self.oxidation_state, self.counterion, self.charge, self.multiplicity
        return [*self.smiles, *filter(None, optional)]


def normalize_title(title: str) -> str:
    """Lowercase `title` and replace each run of punctuation or whitespace with one space."""
    return re.sub(r"[\W_]+", " ", title).strip().lower()


def is_role_title(title: str) -> bool:
    """Return whether `title` names a SMILES or id column, which identifies a header row."""
    normalized = normalize_title(title)
    is_short = normalized.count(" ") <= 2 and not re.search(r"[,;:\t|]", title)
    return is_short and (bool(SMILES_TITLE.search(normalized)) or score_id_title(title) >= 2)


def find_column(requested: str, titles: Sequence[str]) -> str | None:
    """Return the title equal to `requested`, else its first case-insensitive match, else None."""
    if requested in titles:
        return requested
    return next((title for title in titles if title.casefold() == requested.strip().casefold()), None)


def require_column(requested: str, titles: Sequence[str]) -> str:
    """Return the result of `find_column`, or raise an `InputError` that lists the available titles."""
    title = find_column(requested, titles)
    if title is None:
        available = format_list([quote_value(title) for title in titles], 20) or "none"
        raise InputError(f"There is no column {quote_value(requested)}. The columns are: {available}.")
    return title


def score_id_title(title: str) -> int:
    """Score `title` as an id column: 3 for "id", 2 for "name", 1 for "compound", 0 for no match."""
    normalized = normalize_title(title)
    return next(
        (
            len(_ID_TITLES) - index
            for index, pattern in enumerate(_ID_TITLES)
            if pattern.fullmatch(normalized)
        ),
        0,
    )


def guess_id(columns: Mapping[str, list[Any]]) -> str | None:
    """Return the best-scoring id title, or else the first column's if it holds distinct non-numeric text."""
    scores = {}
    for index, (title, cells) in enumerate(columns.items()):
        score = score_id_title(title)
        texts = [text for text in map(cell_to_text, cells[:1000]) if text] if score or index == 0 else []
        distinct_count = len(set(texts))
        if texts and (score > 1 or (score and distinct_count > len(texts) / 2)):
            scores[title] = score
        elif distinct_count == len(texts) > 1 and all(parse_number(text) is None for text in texts):
            scores[title] = 0
    return max(scores, key=scores.__getitem__, default=None)


@lru_cache(maxsize=256)
def _parse_small_integer(text: str) -> int | None:
    number = parse_number(re.sub(r"^(\d+)([+-])$", r"\2\1", text))
    return int(number) if number is not None and number.is_integer() and abs(number) <= 50 else None


def parse_charge(cell: object) -> int | None:
    """Parse a charge such as "-1" or "2+", or return None."""
    return _parse_small_integer(cell_to_text(cell))


def parse_multiplicity(cell: object) -> int | None:
    """Parse a spin multiplicity such as "3" or "triplet", or return None."""
    text = cell_to_text(cell).lower()
    number = _SPIN_STATES.index(text) + 1 if text in _SPIN_STATES else parse_charge(text)
    return number if number is not None and number >= 1 else None


def guess_charge(columns: Mapping[str, list[Any]]) -> str | None:
    """Return the title of the total charge column. Requiring integers excludes partial charges."""
    return _find_integer_column(columns, _CHARGE_TITLE, parse_charge)


def guess_oxidation_state(columns: Mapping[str, list[Any]]) -> str | None:
    """Return the title of the column that holds the metal's oxidation state."""
    return next(
        (title for title in columns if _OXIDATION_STATE_TITLE.fullmatch(normalize_title(title))), None
    )


def guess_counterion(columns: Mapping[str, list[Any]]) -> str | None:
    """Return the title of the counter-ion column."""
    return next((title for title in columns if _COUNTERION_TITLE.fullmatch(normalize_title(title))), None)


def guess_multiplicity(columns: Mapping[str, list[Any]]) -> str | None:
    """Return the title of the multiplicity column. "spin" alone is not accepted, as it may be S or 2S."""
    return _find_integer_column(columns, _MULTIPLICITY_TITLE, parse_multiplicity)


def _find_integer_column(
    columns: Mapping[str, list[Any]], pattern: re.Pattern[str], parse: Callable[[object], int | None]
) -> str | None:
    """Return the first title that matches `pattern` and for which `parse` accepts at least half the cells.

    A one-letter title comes last, and `parse` must accept all its cells.
    """
    titles = [title for title in columns if pattern.fullmatch(normalize_title(title))]
    for title in sorted(titles, key=lambda title: len(title) == 1):
        non_blank = [cell for cell in columns[title][:1000] if cell_to_text(cell)]
        required_count = len(non_blank) if len(title) == 1 else len(non_blank) / 2
        if sum(parse(cell) is not None for cell in non_blank) >= required_count:
            return title
    return None
