"""Charts of a classifier's performance. `rows` is a subset of `Run.predictions`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from sklearn import metrics
from sklearn.calibration import calibration_curve

from pathboost.plots.charts.common import add_molecule_points
from pathboost.plots.theme import GUIDE_LINE, create_figure, escape_label, get_category_colour
from pathboost.study.metrics import get_observed_probability, get_probabilities


def plot_roc_curves(rows: pd.DataFrame) -> go.Figure:
    """Plot the true against the false positive rate, for each class against the rest."""
    figure = _create_unit_square_figure("False positive rate", "True positive rate")
    for label, is_member, probability, line in _iter_one_vs_rest(rows):
        x, y, _ = metrics.roc_curve(is_member, probability)
        figure.add_scatter(x=x, y=y, name=f"{label} (AUC {metrics.auc(x, y):.3f})", mode="lines", line=line)
    return figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=GUIDE_LINE)


def plot_precision_recall_curves(rows: pd.DataFrame) -> go.Figure:
    """Plot precision against recall. A dotted line marks each class's prevalence, the chance level."""
    figure = _create_unit_square_figure("Recall", "Precision")
    for label, is_member, probability, line in _iter_one_vs_rest(rows):
        y, x, _ = metrics.precision_recall_curve(is_member, probability)
        name = f"{label} (average precision {metrics.average_precision_score(is_member, probability):.3f})"
        figure.add_scatter(x=x, y=y, name=name, mode="lines", line=line | {"shape": "hv"})
        chance_line = line | {"dash": "dot", "width": 1}
        figure.add_shape(type="line", x0=0, x1=1, y0=is_member.mean(), y1=is_member.mean(), line=chance_line)
    return figure


def plot_calibration(rows: pd.DataFrame) -> go.Figure:
    """Plot each class's observed frequency against its predicted probability, in quantile bins."""
    figure = _create_unit_square_figure("Predicted probability", "Observed share")
    bin_count = int(np.clip(len(rows) // 20, 2, 10))
    for label, is_member, probability, line in _iter_one_vs_rest(rows):
        y, x = calibration_curve(is_member, probability, n_bins=bin_count, strategy="quantile")
        figure.add_scatter(x=x, y=y, name=label, mode="lines+markers", line=line)
    return figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=GUIDE_LINE)


def plot_confusion_matrix(rows: pd.DataFrame) -> go.Figure:
    """Plot the counts of observed against predicted classes, shaded by their fraction of the row."""
    classes = sorted({*get_probabilities(rows).columns, *rows["observed"]})
    counts = pd.crosstab(rows["observed"], rows["prediction"]).reindex(classes, columns=classes, fill_value=0)
    labels = [escape_label(label) for label in classes]
    figure = create_figure("Predicted class", "Observed class", height=470)
    figure.add_heatmap(
        x=labels,
        y=labels,
        z=counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy(),
        text=counts.to_numpy().tolist(),
        texttemplate="%{text}",
        textfont={"size": 16 if len(classes) < 8 else 11, "color": "#1f2933"},
        hovertemplate="%{z:.0%} of observed %{y} are predicted %{x}<extra></extra>",
        colorscale=[[0, "#eef4f4"], [1, "#4dbdb1"]],
        zmin=0,
        zmax=1,
        xgap=3,
        ygap=3,
        showscale=False,
    )
    figure.update_xaxes(type="category")
    return figure.update_yaxes(type="category", autorange="reversed", showgrid=False)


def plot_confidence(rows: pd.DataFrame, *, thins: bool = False) -> go.Figure:
    """Plot the probability that each molecule got for its observed class, in one strip per class."""
    codes, classes = pd.factorize(rows["observed"], sort=True)
    jittered_codes = pd.Series(codes + np.random.default_rng(0).uniform(-0.33, 0.33, len(rows)))
    figure = create_figure("Probability given to the observed class", "Observed class", height=470)
    probabilities = pd.Series(get_observed_probability(rows))
    add_molecule_points(figure, rows, probabilities, jittered_codes, "probability %{x:.3f}", thins=thins)
    ticks = {"tickvals": list(range(len(classes))), "ticktext": [escape_label(label) for label in classes]}
    figure.update_xaxes(range=[-0.02, 1.02])
    return figure.update_yaxes(autorange="reversed", zeroline=False, **ticks)


def _create_unit_square_figure(x_title: str, y_title: str) -> go.Figure:
    """Create an empty figure whose axes both run from 0 to 1."""
    figure = create_figure(x_title, y_title, height=340).update_layout(showlegend=True)
    axis = {"range": [-0.02, 1.02], "hoverformat": ".3f"}
    return figure.update_xaxes(**axis).update_yaxes(**axis)


def _iter_one_vs_rest(rows: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray, dict[str, str]]]:
    """Yield (legend label, membership mask, probabilities, line style) for each class against the rest.

    Skips a class that all or none of `rows` have, and the first of two classes, which is redundant.
    """
    probabilities = get_probabilities(rows)
    classes = probabilities.columns
    for index, label in enumerate(classes[1:] if len(classes) == 2 else classes):
        is_member = (rows["observed"] == label).to_numpy()
        if 0 < is_member.sum() < len(is_member):
            line = {"color": get_category_colour(index)}
            yield f"Class {escape_label(label)}", is_member, probabilities[label].to_numpy(), line
