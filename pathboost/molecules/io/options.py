"""The options of one read, and the JSON record that lets a later read repeat its choices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from pathboost.exceptions import InputError
from pathboost.molecules.tables.column_detection import find_column, require_column

type Columns = dict[str, list[Any]]

_DELIMITERS_BY_NAME = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(kw_only=True)
class ReadOptions:
    """The parameters of `read_dataset`, and the settings detected so far, which all chunks share.

    For each column role, the value is a title, None to guess, or "" for no column.
    """

    smiles: str | Sequence[str] | None = None
    id: str | None = None
    charge: str | None = None
    multiplicity: str | None = None
    metal: str | None = None
    oxidation_state: str | None = None
    counterion: str | None = None
    donors: Mapping[str, Sequence[int]] | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    join_by_position: bool = False
    reading: Mapping[str, Any] | None = None

    resolved_smiles: tuple[str, ...] = field(default=(), init=False)
    resolved_other_smiles: tuple[str, ...] | None = field(default=None, init=False)
    resolved_id: str | None = field(default=None, init=False)
    resolved_metal: str = field(default="", init=False)  # given as a symbol, with any oxidation state
    resolved_metal_column: str | None = field(default=None, init=False)
    resolved_donors: dict[str, list[int]] = field(default_factory=dict, init=False)
    resolved_units: dict[str, str] = field(default_factory=dict, init=False)
    default_decimal_mark: str = field(default="", init=False)

    def __post_init__(self) -> None:
        self.delimiter = _DELIMITERS_BY_NAME.get(self.delimiter or "", self.delimiter) or None
        if self.delimiter and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"The delimiter must be one character, or 'tab', not {self.delimiter!r}.")
        if self.decimal not in (None, "", ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.header_row is not None:
            if not isinstance(self.header_row, Integral) or not 0 <= self.header_row < 10**9:
                raise InputError(
                    f"The header row must be a line number from 1, or 0 for none, not {self.header_row!r}."
                )
            self.header_row = int(self.header_row)
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"{self.encoding!r} is not a known encoding. Examples are utf-8, cp1252, cp932 and gbk."
            ) from error
        self.resolved_units = dict(self.get_recorded("units") or {})
        self.default_decimal_mark = self.get_recorded("decimal") or ""

    def get_recorded(self, key: str) -> Any:
        """Return the entry `key` of the `reading` record, or None."""
        return (self.reading or {}).get(key)

    def resolve_column(
        self, role: str, columns: Columns, guess_column: Callable[[Columns], str | None]
    ) -> str | None:
        """Return the title among `columns` for `role`: the requested one, else the recorded one, else a guess."""
        requested = getattr(self, role)
        if requested is not None:
            return require_column(requested, list(columns)) if requested else None
        recorded = self.get_recorded(role)
        if recorded == "":
            return None
        return find_column(recorded or "", list(columns)) or guess_column(columns)
