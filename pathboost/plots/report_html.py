"""Figures and tables as HTML fragments for the report."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from markupsafe import Markup

type Section = dict[str, object]  # the variables of one section of templates/report.html

# An exported chart cannot load a web font, and margins measured with one would clip its labels.
_FONT_FAMILY = "Arial, Helvetica, sans-serif"


def render_figure(figure: go.Figure, file_name: str = "chart") -> Markup:
    """Return `figure` as an HTML fragment, which relies on the page's one copy of plotly.js."""
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": file_name}}
    figure.update_layout(template="plotly_white", font_family=_FONT_FAMILY)
    return Markup(figure.to_html(include_plotlyjs=False, full_html=False, config=config))


def render_table(table: pd.DataFrame) -> Markup:
    formatters = {"Coverage": "{:.1%}".format} if table.dtypes.get("Coverage") == np.float64 else {}
    formats = {"na_rep": "–", "float_format": "{:#.4g}".format, "formatters": formatters}
    return Markup(table.to_html(index=False, border=0, escape=True, **formats))
