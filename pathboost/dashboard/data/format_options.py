"""Controls that override the detected encoding, delimiter, decimal mark and header row of a table."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

_AUTOMATIC = "Automatic"
# Keyword of `read_dataset` -> (label, option labels by value).
_CHOICES = {
    "encoding": (
        "Encoding",
        {
            "utf-8": "UTF-8",
            "utf-16": "UTF-16",
            "cp1252": "Western European (cp1252)",
            "cp1250": "Central European (cp1250)",
            "cp1251": "Cyrillic (cp1251)",
            "cp1253": "Greek (cp1253)",
            "cp1254": "Turkish (cp1254)",
            "cp1255": "Hebrew (cp1255)",
            "cp1256": "Arabic (cp1256)",
            "cp1257": "Baltic (cp1257)",
            "cp874": "Thai (cp874)",
            "cp932": "Japanese (cp932)",
            "gbk": "Simplified Chinese (gbk)",
            "cp950": "Traditional Chinese (cp950)",
            "cp949": "Korean (cp949)",
            "macroman": "Mac Roman",
        },
    ),
    "delimiter": (
        "Delimiter",
        {",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Space", "|": "Vertical bar"},
    ),
    "decimal": ("Decimal mark", {".": "Point (1.5)", ",": "Comma (1,5)"}),
}


def choose_format_options(current: Mapping[str, Any], key: str, disabled: bool = False) -> dict[str, Any]:
    """Show the controls, set to the `read_dataset` keywords `current`. Return the keywords that differ."""
    selected: dict[str, Any] = {}
    with st.grid(4, min_column_width=170):
        for keyword, (label, option_labels) in _CHOICES.items():
            labels = {_AUTOMATIC: None} | {text: value for value, text in option_labels.items()}
            values = list(labels.values())
            index = values.index(current.get(keyword)) if current.get(keyword) in values else 0
            selected[keyword] = labels[
                st.selectbox(label, list(labels), index, key=f"{keyword}-{key}", disabled=disabled)
            ]
        selected["header_row"] = st.number_input(
            "Header row",
            min_value=0,
            max_value=1_000_000,
            value=current.get("header_row"),
            placeholder=_AUTOMATIC,
            key=f"header-row-{key}",
            disabled=disabled,
            help="The line with the column titles, counted from 1. Enter 0 if the table has none.",
        )
    return {keyword: value for keyword, value in selected.items() if value != current.get(keyword)}
