"""Charts of a design: the heat map of a substituent scan, and the Pareto front of two goals."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.theme import (
    ACCENT_COLOUR,
    DIVERGING_SCALE,
    MUTED_COLOUR,
    create_figure,
    escape_label,
)
from pathboost.study.scale import format_number, format_signed

_CELL_TEXT_COLOUR = "#1c2127"  # the cells are light in both themes
_MAX_COLOUR_INTENSITY = 0.75  # as in the drawings, and light enough for dark text
_ROW_HEIGHT = 28  # pixels


def plot_scan(table: pd.DataFrame, change_title: str) -> go.Figure:
    """Plot the `change` of a scan by position and group. A point's `customdata` is its row of `table`."""
    groups = table["group"].unique().tolist()
    labels = table.groupby("position")["ligand"].first()
    limit = table["change"].abs().max() or 1
    columns = table["group"].map(groups.index)
    rows = labels.index.get_indexer(table["position"])
    changes = table.assign(row=rows, column=columns).pivot(index="row", columns="column", values="change")
    figure = create_figure(height=70 + _ROW_HEIGHT * len(labels))
    bound = limit / _MAX_COLOUR_INTENSITY
    figure.add_heatmap(
        z=changes.to_numpy(), zmin=-bound, zmax=bound, colorscale=DIVERGING_SCALE, showscale=False
    )
    figure.update_traces(xgap=2, ygap=2, hoverinfo="skip")
    # A heat map reports no clicks, so transparent markers carry the numbers and receive them.
    figure.add_scatter(
        x=columns.tolist(),
        y=rows.tolist(),
        mode="markers+text",
        marker={"size": _ROW_HEIGHT, "symbol": "square", "color": "rgba(0,0,0,0)"},
        text=[
            format_signed(float(f"{change:.2g}") * (abs(change) > limit / 200)) + "*" * bool(flags)
            for change, flags in zip(table["change"], table["flags"], strict=True)
        ],
        textfont={"color": _CELL_TEXT_COLOUR, "size": 11},
        unselected={"textfont": {"color": _CELL_TEXT_COLOUR}},
        customdata=[[row] for row in table.index.tolist()],
        hovertext=[
            escape_label(
                f"{row.group} at position {row.position}: {format_number(row.change)} ({change_title})"
            )
            + f"<br>{escape_label(row.flags)}" * bool(row.flags)
            for row in table[["group", "position", "change", "flags"]].itertuples()
        ],
        hoverinfo="text",
        showlegend=False,
    )
    axis = {"showgrid": False, "zeroline": False, "fixedrange": True}
    figure.update_xaxes(
        axis,
        tickvals=list(range(len(groups))),
        ticktext=list(map(escape_label, groups)),
        range=[-0.5, len(groups) - 0.5],
        side="top",
    )
    return figure.update_yaxes(
        axis,
        tickvals=list(range(len(labels))),
        ticktext=[escape_label(f"{ligand}  {position}".strip()) for position, ligand in labels.items()],
        range=[len(labels) - 0.5, -0.5],
    )


def plot_pareto_front(
    table: pd.DataFrame, goal_names: Sequence[str], axis_titles: Sequence[str]
) -> go.Figure:
    """Plot the probabilities of two goals for each ranked candidate. A point's `customdata` is its row."""
    x_column, y_column = (f"{name} probability" for name in goal_names)
    figure = create_figure(axis_titles[0], axis_titles[1], height=430)
    is_optimal = table["is_pareto_optimal"].astype(bool)
    for rows, name, mode, colour, size in (
        (table[~is_optimal], "Other good candidates", "markers", MUTED_COLOUR, 5),
        (table[is_optimal].sort_values(x_column), "Pareto front", "markers+lines", ACCENT_COLOUR, 10),
    ):
        predictions = [
            rows[f"{goal} prediction"].map(
                lambda value: f"{value:.4g}" if isinstance(value, float) else value
            )
            for goal in goal_names
        ]
        figure.add_scatter(
            x=rows[x_column].tolist(),
            y=rows[y_column].tolist(),
            name=name,
            mode=mode,
            marker={"color": colour, "size": size, "opacity": 0.8},
            line={"color": colour, "width": 1},
            customdata=[[row] for row in rows.index.tolist()],
            hovertext=[
                f"<b>Rank {row + 1}</b>"
                + "".join(
                    f"<br>{escape_label(goal)}: {escape_label(values[row])}"
                    for goal, values in zip(goal_names, predictions, strict=True)
                )
                for row in rows.index
            ],
            hoverinfo="text",
        )
    return figure.update_xaxes(tickformat=".0%").update_yaxes(tickformat=".0%")
