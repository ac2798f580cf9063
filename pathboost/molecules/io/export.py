"""CSV export with protection against spreadsheet formula injection."""

import re

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(frame: pd.DataFrame, header: bool = True) -> bytes:
    """Encode `frame` as UTF-8 CSV without its index, prefixing formula-like text with an apostrophe.

    Pass `header=False` to append to the output of an earlier call.
    """
    escaped = frame.copy(deep=False)
    for index, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            escaped.isetitem(index, frame.iloc[:, index].astype(object).map(_escape_formula))
    escaped.columns = pd.Index([_escape_formula(title) for title in frame.columns])
    # With RFC 4180's CRLF terminator, the writer quotes every cell that contains CR or LF.
    return escaped.to_csv(index=False, header=header, lineterminator="\r\n").encode("utf-8", "replace")


def _escape_formula(cell: object) -> object:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
