"""The value axis of a chart of contributions, and the marks that show signed effects with their intervals."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pathboost.plots.charts.common import NO_SELECTION_FADE
from pathboost.plots.theme import MUTED_COLOUR, NEGATIVE_COLOUR, POSITIVE_COLOUR, escape_label
from pathboost.study.scale import EffectScale, format_number

INSIGNIFICANT_COLOUR = "rgba(138,146,156,0.38)"
_INTERVAL_COLOURS = ("#39424d", "#d3d9df")  # (light theme, dark theme)
_MAX_TICK_COUNT = 6
_MAX_LOGARITHM = 300  # exp() of a larger value is too near the overflow of a float


def build_effect_axis(
    scale: EffectScale, values: np.ndarray, padding: float, is_level: bool = False
) -> dict[str, Any]:
    """Return an axis that spans the finite `values` of the model's scale, plus the fraction `padding` at each end.

    Logarithms are labelled as factors or, with `is_level`, as values of the target.
    """
    finite = values[np.isfinite(values)]
    margin = padding * (np.ptp(finite) or 1)
    low = finite.min() - margin
    high = finite.max() + margin
    axis = {
        "title": {"text": escape_label(scale.level_title if is_level else scale.axis_title)},
        "range": [low, high],
        "showgrid": True,
        "zeroline": not is_level,
        "zerolinecolor": MUTED_COLOUR,
        "fixedrange": True,
        "automargin": True,
    }
    if scale.is_factor:
        ticks = _choose_logarithmic_ticks(*np.clip([low, high], -_MAX_LOGARITHM, _MAX_LOGARITHM))
        prefix = "" if is_level else "×"
        axis |= {"tickvals": np.log(ticks), "ticktext": [prefix + format_number(tick, 4) for tick in ticks]}
    return axis


def get_effect_colours(effects: pd.DataFrame) -> list[str]:
    """Return the colour of each row's sign, or grey unless it `is_significant`."""
    signed = np.where(effects["effect"] > 0, POSITIVE_COLOUR, NEGATIVE_COLOUR)
    return np.where(effects["is_significant"], signed, INSIGNIFICANT_COLOUR).tolist()


def build_error_bars(values: pd.Series, lows: pd.Series, highs: pd.Series, colour: str) -> dict[str, Any]:
    """Return plotly error bars from `lows` to `highs`."""
    return {
        "array": (highs - values).to_numpy(),
        "arrayminus": (values - lows).to_numpy(),
        "color": colour,
        "thickness": 1.3,
        "width": 3,
    }


def build_effect_bars(
    effects: pd.DataFrame, names: list[str], scale: EffectScale, dark: bool, **options: Any
) -> go.Bar:
    """Return a horizontal bar with an interval at y = i for row i of `effects`. `options` go to `go.Bar`."""
    hover_texts = [
        f"{escape_label(name)}: {escape_label(scale.format_amount(row.effect))}<br>"
        + (
            f"95% interval {interval}<br>"
            if (interval := scale.format_range(row.effect_low, row.effect_high))
            else ""
        )
        + f"support {row.support:,}{'' if row.is_significant else ', not significant'}"
        for name, row in zip(names, effects.fillna({"effect": 0}).itertuples(), strict=True)
    ]
    return go.Bar(
        x=effects["effect"].fillna(0),
        y=np.arange(len(effects)),
        orientation="h",
        marker_color=get_effect_colours(effects),
        error_x=build_error_bars(
            effects["effect"], effects["effect_low"], effects["effect_high"], _INTERVAL_COLOURS[dark]
        ),
        hovertext=hover_texts,
        hoverinfo="text",
        **NO_SELECTION_FADE,
        **options,
    )


def list_axis_values(effects: pd.DataFrame) -> np.ndarray:
    """Return the values that an axis must span: 0, all effects, and the intervals up to twice the largest effect."""
    limit = 2 * effects["effect"].abs().max()
    return np.append(effects[["effect", "effect_low", "effect_high"]].clip(-limit, limit).to_numpy(float), 0)


def _choose_logarithmic_ticks(low: float, high: float) -> np.ndarray:
    """Return round numbers whose natural logarithms lie between `low` and `high`."""
    start, stop = np.exp([low, high])
    if stop > 6 * start:
        decades = 10.0 ** np.arange(np.floor(np.log10(start)), np.ceil(np.log10(stop)) + 1)
        ticks = np.outer(decades, [1, 2, 5] if stop < 150 * start else [1]).ravel()
        ticks = ticks[(ticks >= start) & (ticks <= stop)]
        return ticks[:: len(ticks) // (_MAX_TICK_COUNT + 2) + 1]
    min_step = (stop - start) / _MAX_TICK_COUNT or 1
    steps = 10 ** np.floor(np.log10(min_step)) * np.array([1, 2, 5, 10])
    step = steps[steps >= min_step][0]
    return step * np.arange(np.ceil(start / step), np.floor(stop / step) + 1)
