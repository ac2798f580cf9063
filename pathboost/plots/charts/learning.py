"""Charts of training: the error against boosting steps, patience, model size and the training data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.theme import (
    ACCENT_COLOUR,
    CATEGORY_COLOURS,
    MUTED_COLOUR,
    append_unit,
    create_figure,
    escape_label,
    get_category_colour,
)

METRIC_NAMES = {"rmse": "RMSE", "mae": "MAE", "log_loss": "Log loss", "error_rate": "Error rate"}
_SPLIT_NAMES = {"train": "Training", "cv": "Cross-validation", "test": "Test"}
_SPLIT_COLOURS = {"train": MUTED_COLOUR, "cv": ACCENT_COLOUR}
_MAX_CURVE_POINTS = 600
_HEIGHT = 330
_BASELINE_LINE = {"color": CATEGORY_COLOURS[2], "dash": "dash", "width": 1.5}
_MIN_AXIS_STEPS = 10
_STEP_ZERO_POSITION = 0.4  # on a logarithmic axis; hover labels round it to 0


def _format_metric_title(metric: str, unit: str) -> str:
    """Return the axis title of the history column `metric`, such as "MAE / eV"."""
    return append_unit(METRIC_NAMES[metric], unit if metric in ("rmse", "mae") else "")


def plot_learning_curves(
    history: pd.DataFrame,
    metric: str,
    unit: str = "",
    m_stop: int | None = None,
    baseline: float | None = None,
    *,
    baseline_label: str = "Metal-only",
    is_log_axis: bool = True,
    shown_step: int | None = None,
) -> go.Figure:
    """Plot the training, cross-validation and test error of one stage of a model's `history_`, which may be empty.

    `m_stop` adds a vertical line at the selected step, and `baseline` a horizontal one at the baseline's error.
    `shown_step` ends the curves there, on the axes of the whole history.
    """
    figure = create_figure("Boosting step", _format_metric_title(metric, unit), _HEIGHT)
    last_step = int(history["step"].to_numpy().max(initial=_MIN_AXIS_STEPS))
    shown = history if shown_step is None else history[history["step"] <= shown_step]
    for split, curve in shown.groupby("rows", sort=False):
        colour = _SPLIT_COLOURS.get(str(split), CATEGORY_COLOURS[1])
        name = _SPLIT_NAMES.get(str(split), str(split))
        figure.add_trace(_build_curve_trace(curve, metric, name, colour, is_log_axis))
    if baseline is not None:
        figure.add_scatter(
            x=_to_positions(np.array([0, last_step]), is_log_axis),
            y=[baseline] * 2,
            name=f"{baseline_label} baseline",
            mode="lines",
            line=_BASELINE_LINE,
        )
    if m_stop is not None:
        _add_stop_marker(figure, m_stop, last_step, is_log_axis)
    _set_step_axis(figure, last_step, is_log_axis)
    # A constant `uirevision` keeps the user's hidden curves while new points arrive.
    figure.update_layout(hovermode="x unified", uirevision=f"{metric} {is_log_axis}", showlegend=True)
    if shown_step is not None:
        figure.update_yaxes(range=[0, 1.05 * history[metric].max()])
    return figure.update_yaxes(hoverformat=".4g", rangemode="tozero")


def plot_compared_curves(curves: Mapping[str, pd.DataFrame], metric: str, unit: str = "") -> go.Figure:
    """Plot one line per item of `curves`, whose tables have the columns "step" and `metric`."""
    figure = create_figure("Boosting step", _format_metric_title(metric, unit), _HEIGHT)
    for index, (name, curve) in enumerate(curves.items()):
        colour = get_category_colour(index)
        figure.add_trace(_build_curve_trace(curve, metric, escape_label(name), colour, is_log_axis=True))
    last_step = max(_MIN_AXIS_STEPS, *(curve["step"].max() for curve in curves.values()))
    _set_step_axis(figure, last_step, is_log_axis=True)
    return figure.update_layout(showlegend=True, yaxis={"hoverformat": ".4g"})


def plot_error_by_molecule_count(curve: pd.DataFrame, error_title: str, baseline_label: str) -> go.Figure:
    """Plot the held-out error against the number of training molecules, from `compute_learning_curve`."""
    figure = create_figure("Training molecules", error_title, _HEIGHT)
    figure.add_scatter(
        x=curve["molecules"],
        y=curve["error"],
        error_y={"array": curve["standard_error"], "thickness": 1},
        name="PathBoost",
        mode="lines+markers",
        line={"color": ACCENT_COLOUR},
    )
    figure.add_scatter(
        x=curve["molecules"],
        y=curve["baseline_error"],
        name=f"{baseline_label} baseline",
        mode="lines",
        line=_BASELINE_LINE,
    )
    figure.update_xaxes(type="log", tickvals=curve["molecules"], tickformat=",d")
    return figure.update_yaxes(rangemode="tozero", hoverformat=".3g")


def plot_error_by_grouping(table: pd.DataFrame, error_title: str) -> go.Figure:
    """Plot the cross-validated error for each kind of held-out group, from `compare_groupings`."""
    figure = create_figure(error_title, height=110 + 40 * len(table))
    figure.add_bar(
        x=table.iloc[:, 1],
        y=[escape_label(label) for label in table["held_out"]],
        error_x={"array": table["standard_error"], "thickness": 1, "color": MUTED_COLOUR},
        orientation="h",
        marker_color=ACCENT_COLOUR,
        hovertemplate="%{y}: %{x:.3g}<extra></extra>",
    )
    return figure.update_yaxes(autorange="reversed", type="category")


def plot_shuffled_errors(error: float, shuffled_errors: list[float], error_title: str) -> go.Figure:
    """Plot a run's cross-validated `error` beside those of its fits to shuffled targets."""
    figure = create_figure(error_title, height=190)
    for label, errors, colour in (
        ("Real target", [error], ACCENT_COLOUR),
        ("Shuffled", shuffled_errors, MUTED_COLOUR),
    ):
        figure.add_scatter(
            x=errors,
            y=[label] * len(errors),
            mode="markers",
            marker={"color": colour, "size": 11, "opacity": 0.75},
            hovertemplate="%{y}: %{x:.3g}<extra></extra>",
        )
    figure.update_yaxes(type="category", range=[1.6, -0.6])
    return figure.update_layout(showlegend=False, xaxis={"rangemode": "tozero"})


def plot_elbow(elbow: pd.DataFrame, metric: str, unit: str = "") -> go.Figure:
    """Plot the cross-validated error at which each patience would stop, for one stage of `elbow()`."""
    figure = create_figure("Patience / steps", _format_metric_title(metric, unit), _HEIGHT)
    return figure.add_scatter(
        x=elbow["patience"],
        y=elbow["error"],
        customdata=elbow["m_stop"],
        mode="lines",
        line={"color": ACCENT_COLOUR, "shape": "hv"},
        hovertemplate="Patience %{x} stops at step %{customdata:,}<br>error %{y:.4g}<extra></extra>",
    )


def plot_error_by_size(curve: pd.DataFrame, metric: str, unit: str = "") -> go.Figure:
    """Plot the cross-validated error against the number of terms, from `compact_curve()`."""
    curve = curve[curve["terms"] > 0]
    figure = create_figure("Terms in the model", _format_metric_title(metric, unit), _HEIGHT)
    figure.add_scatter(
        x=curve["terms"],
        y=curve["error"],
        mode="lines",
        line={"color": ACCENT_COLOUR},
        hovertemplate="terms: %{x:,}<br>error %{y:.4g}<extra></extra>",
    )
    return figure.update_xaxes(type="log", dtick="D2" if curve["terms"].max() < 100 else 1)


def _to_positions(steps: np.ndarray, is_log_axis: bool) -> np.ndarray:
    return np.maximum(steps, _STEP_ZERO_POSITION) if is_log_axis else steps


def _set_step_axis(figure: go.Figure, last_step: int, is_log_axis: bool) -> None:
    """Make the x axis span the steps from 0 to `last_step`."""
    if not is_log_axis:
        figure.update_xaxes(type="linear", range=[0, 1.02 * last_step])
        return
    ticks = [10**exponent for exponent in range(len(str(last_step)))]
    figure.update_xaxes(
        type="log",
        range=np.log10([_STEP_ZERO_POSITION, 1.15 * last_step]),
        tickvals=[_STEP_ZERO_POSITION, *ticks],
        ticktext=[f"{tick:,}" for tick in (0, *ticks)],
        hoverformat=",.0f",
    )


def _build_curve_trace(
    curve: pd.DataFrame, metric: str, name: str, colour: str, is_log_axis: bool
) -> go.Scatter:
    """Return a line of at most `_MAX_CURVE_POINTS` points, densest where the error falls fastest."""
    indices = np.unique(np.round(np.linspace(0, 1, _MAX_CURVE_POINTS) ** 3 * (len(curve) - 1)).astype(int))
    sample = curve if len(curve) <= _MAX_CURVE_POINTS else curve.iloc[indices]
    return go.Scatter(
        x=_to_positions(sample["step"].to_numpy(), is_log_axis),
        y=sample[metric],
        name=name,
        mode="lines" if len(sample) > 1 else "markers",
        line={"color": colour},
    )


def _add_stop_marker(figure: go.Figure, m_stop: int, last_step: int, is_log_axis: bool) -> None:
    """Add a vertical line at `m_stop`, with its label on the side that has more space."""
    position = float(_to_positions(np.array(m_stop), is_log_axis))
    line = {"color": MUTED_COLOUR, "dash": "dot", "width": 1.5}
    figure.add_shape(type="line", x0=position, x1=position, y0=0, y1=1, yref="paper", line=line)
    middle = np.sqrt(last_step) if is_log_axis else last_step / 2
    figure.add_annotation(
        x=np.log10(position) if is_log_axis else position,  # unlike shapes, annotations take the exponent
        y=0.75,
        yref="paper",
        text=f"m<sub>stop</sub> = {m_stop:,}",
        showarrow=False,
        xanchor="right" if m_stop > middle else "left",
    )
