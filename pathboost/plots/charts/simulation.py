"""Charts of simulation results. `fits` and `curves` are the tables of `simulation.summary.Results`."""

import pandas as pd
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb

from pathboost.plots.theme import CATEGORY_COLOURS, GUIDE_LINE, MUTED_COLOUR, create_figure
from pathboost.simulation.replications import SIMULATED_RECIPES

_RECIPE_COLOURS = dict(zip(SIMULATED_RECIPES, CATEGORY_COLOURS, strict=False))
_HEIGHT = 310


def plot_recovery(curves: pd.DataFrame, fits: pd.DataFrame, measure: str) -> go.Figure:
    """Plot `measure` (precision or recall) against steps, with a diamond at each recipe's mean m_stop."""
    figure = create_figure("Step", measure.capitalize(), _HEIGHT)
    mean_stops = _select_lowest_noise(fits).groupby("recipe")["m_stop"].mean()
    for recipe, rows in curves[curves["measure"] == measure].groupby("recipe"):
        _add_mean_and_range(figure, recipe, rows.set_index("step"), "lines")
        stop_row = rows[rows["step"] == round(mean_stops[recipe])]
        marker = {"color": _RECIPE_COLOURS[recipe], "size": 11, "symbol": "diamond"}
        point = {"x": stop_row["step"], "y": stop_row["mean"], "mode": "markers", "marker": marker}
        figure.add_scatter(**point, showlegend=False, hovertemplate="mean stopping step: %{x}<extra></extra>")
    return figure.update_yaxes(range=[0, 1.04], tickformat=".0%").update_layout(showlegend=True)


def plot_test_error(fits: pd.DataFrame) -> go.Figure:
    """Plot the test error against the noise variance, or as box plots if there is one noise level."""
    min_noise = fits["noise"].min()
    max_noise = fits["noise"].max()
    if min_noise == max_noise:
        figure = _plot_boxes(fits, "test_mse", "Test mean squared error")
        return figure.add_vline(
            min_noise, line=GUIDE_LINE, annotation_text="noise", annotation_font_color=MUTED_COLOUR
        )
    figure = create_figure("Noise variance", "Test mean squared error", _HEIGHT)
    for recipe, rows in fits.groupby("recipe"):
        errors = rows.groupby("noise")["test_mse"].agg(["mean", "min", "max"])
        _add_mean_and_range(figure, recipe, errors, "lines+markers")
    noise_range = [min_noise, max_noise]
    figure.add_scatter(x=noise_range, y=noise_range, mode="lines", line=GUIDE_LINE, name="noise alone")
    return figure.update_yaxes(rangemode="tozero")


def plot_stopping_steps(fits: pd.DataFrame) -> go.Figure:
    """Plot the m_stop of each replication at the lowest noise level, as one box per recipe."""
    return _plot_boxes(_select_lowest_noise(fits), "m_stop", "Stopping step")


def _select_lowest_noise(fits: pd.DataFrame) -> pd.DataFrame:
    return fits[fits["noise"] == fits["noise"].min()]


def _add_mean_and_range(figure: go.Figure, recipe: str, rows: pd.DataFrame, mode: str) -> None:
    """Add a line at the `mean` column of `rows` and a band from `min` to `max`. The index is x."""
    colour = _RECIPE_COLOURS[recipe]
    figure.add_scatter(
        x=[*rows.index, *rows.index[::-1]],
        y=[*rows["max"], *rows["min"][::-1]],
        mode="none",
        fill="toself",
        fillcolor="rgba({}, {}, {}, 0.18)".format(*hex_to_rgb(colour)),
        hoverinfo="skip",
        legendgroup=recipe,
        showlegend=False,
    )
    figure.add_scatter(
        x=rows.index,
        y=rows["mean"],
        mode=mode,
        line={"color": colour, "width": 2.5},
        name=recipe.capitalize(),
        legendgroup=recipe,
        customdata=rows[["min", "max"]],
        hovertemplate="%{x}: mean %{y:.2f}, from %{customdata[0]:.2f} to %{customdata[1]:.2f}",
    )


def _plot_boxes(fits: pd.DataFrame, measure: str, title: str) -> go.Figure:
    """Plot the column `measure` as one box per recipe, with a point per replication."""
    figure = create_figure(title, "", _HEIGHT)
    for recipe, rows in fits.groupby("recipe"):
        marker = {"color": _RECIPE_COLOURS[recipe], "size": 5, "opacity": 0.7}
        figure.add_box(
            x=rows[measure], name=recipe.capitalize(), marker=marker, boxpoints="all", jitter=0.5, pointpos=0
        )
    figure.update_traces(hoveron="points", line_width=1.2, showlegend=False)
    return figure.update_xaxes(rangemode="tozero").update_yaxes(autorange="reversed")
