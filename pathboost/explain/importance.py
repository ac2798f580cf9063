"""The tables of term and path importance, overall or for one metal."""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import special

from pathboost.boosting.recipes import Recipe
from pathboost.explain.fitted_model import FittedModel, describe_terms
from pathboost.molecules.elements import IS_METAL, SYMBOLS
from pathboost.paths.terms import Term

_METAL_SYMBOLS = [SYMBOLS[number] for number in np.flatnonzero(IS_METAL)]


def has_path_terms_only(recipe: Recipe) -> bool:
    """Return whether each term of `recipe` is a function of one element path's count, as in the paper."""
    return recipe.additive and recipe.needs_anchors


def ranks_terms_by_final_model(recipe: Recipe) -> bool:
    """Return whether `recipe` refits interchangeable terms, whose loss reductions depend on their order of entry."""
    return recipe.additive and not recipe.needs_anchors


def build_path_importance_table(
    paths: pd.DataFrame, *, kind: str, bare_metals: bool, term_table: pd.DataFrame | None
) -> pd.DataFrame:
    """Rank the rows of `PathStatistics.build_table`, or else take the rows and figures of `term_table`."""
    effect_defaults = {"effect": 0.0, "effect_low": np.nan, "effect_high": np.nan, "is_significant": False}
    if term_table is not None:
        table = term_table.set_index("path").filter(["raw", "own", "elements", "support"])
    else:
        table = paths[["elements", "support"]].assign(raw=paths["absolute" if kind == "subtree" else kind])
        if kind == "subtree":
            table = _sum_over_path_prefixes(table)
        table = table[bare_metals | ~table.index.isin(_METAL_SYMBOLS)]
    table = table.assign(
        importance=100 * (table["raw"] / (table["raw"].max() or 1)),
        length=np.array([len(elements) for elements in table["elements"]], int),
        parent=pd.Series(["-".join(elements[:-1]) for elements in table["elements"]], table.index, str),
        **{
            name: paths[name].reindex(table.index, fill_value=value)
            for name, value in effect_defaults.items()
        },
    )
    columns = ["importance", "effect", "effect_low", "effect_high", "support", "is_significant", "raw"]
    table = table.sort_values("raw", ascending=False, kind="stable")
    return table.filter([*columns, "own", "length", "elements", "parent"]).reset_index()


def _sum_over_path_prefixes(table: pd.DataFrame) -> pd.DataFrame:
    """Add each path's extensions to its `raw`, and keep the old value as `own`. Unlisted prefixes get a row."""
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    for elements, raw in zip(table["elements"], table["raw"], strict=True):
        for length in range(1, len(elements) + 1):
            totals[elements[:length]] += raw
    index = pd.Index(list(map("-".join, totals)), dtype=str, name="path")
    table = table[["support", "raw"]].reindex(index, fill_value=0).rename(columns={"raw": "own"})
    return table.assign(raw=np.array(list(totals.values())), elements=pd.Series(list(totals), index, object))


def build_importance_table(
    fitted: FittedModel,
    *,
    kind: str,
    metal: str | None,
    bare_metals: bool,
    nesting: bool,
    from_final_model: bool,
) -> pd.DataFrame:
    """Return a row per term that training updated, most important first. See the estimators' `importance`."""
    terms = fitted.model.vocabulary.terms
    statistics = fitted.statistics
    metal_mask = np.array([metal in (None, name) for name in statistics.metals], bool)
    reductions = (statistics.relative if kind == "relative" else statistics.absolute)[:, :, metal_mask].sum(
        axis=2
    )
    update_counts = statistics.update_counts[:, metal_mask].max(axis=1, initial=0)
    if not metal:
        # A step is recorded under one term, but a tree's splits update many, so take the larger count.
        update_counts = np.maximum(np.bincount(statistics.step_terms, minlength=len(terms)), update_counts)
    raw = reductions[0]
    stability = _compute_stability(reductions)
    support = fitted.effect_curves.count_support(len(terms), metal)
    is_listed = update_counts > 0
    if (
        from_final_model and fitted.summary
    ):  # a model in file format 1 keeps the figures that it was saved with
        summary = fitted.summary.get_summary()
        squares = fitted.effect_curves.compute_centred_squares(len(terms), metal)
        raw = squares * summary.term_unique_fractions if kind == "relative" else squares
        noise_variance = (
            summary.noise.pooled_variance if metal is None else summary.noise.get_variances([metal])[0]
        )
        stability = _estimate_stability(
            unique_squares=squares * summary.term_unique_fractions,
            noise_variance=noise_variance,
            support=support,
            base_term_count=fitted.model.vocabulary.base_term_count,
        )
        is_listed = (squares > 0) | (is_listed if metal else True)
    if kind == "contribution":
        raw = fitted.effect_curves.compute_standard_deviations(len(terms), metal)
    if nesting:
        raw = _add_prefix_importance(raw, terms, fitted.prefix_correlations)
    table = fitted.term_table.assign(
        raw=raw, support=support, stability=stability, updates=update_counts, same_as=fitted.term_aliases
    )
    table = table[is_listed & (bare_metals | ~fitted.is_bare_metal)]
    if kind == "subtree":
        table = _sum_over_subtrees(table, [terms[index] for index in table.index])
    table = table.sort_values("raw", ascending=False, kind="stable", ignore_index=True)
    table.insert(1, "importance", 100 * (table["raw"] / (table["raw"].max() or 1)))
    return table


def _compute_stability(reductions: np.ndarray) -> np.ndarray:
    """Return the fraction of folds in which a term reduces the loss at least half as much as in the final model.

    `reductions` has shape (1 + folds, terms), with the final model first. The threshold is scaled to the training
    set of a fold: (k - 1) / k of the rows with k folds, and half of them with a single split.
    """
    fold_count = len(reductions) - 1
    if not fold_count:
        return np.full(reductions.shape[1], np.nan)
    k = max(fold_count, 2)
    return (reductions[1:] >= 0.5 * reductions[0] * (k - 1) / k).mean(axis=0)


def _estimate_stability(
    unique_squares: np.ndarray, noise_variance: float, support: np.ndarray, base_term_count: int
) -> np.ndarray:
    """Return the probability that a fit to as many other molecules gives a term at least half its importance.

    Folds share most of their rows, so their agreement would overstate it. This is a logistic model, calibrated on
    pairs of fits to disjoint halves of real, planted and shuffled targets; `benchmarks.explanations` checks it.
    A term repeats if no other could replace it well beyond the noise, if many molecules have it, and if the model
    spreads its weight over many terms. A pair's thresholds are seldom chosen twice.
    """
    floor = max(np.finfo(float).eps * unique_squares.sum(), np.finfo(float).tiny)
    z_scores = np.sqrt(unique_squares / max(noise_variance, floor))
    is_pair = np.arange(len(support)) >= base_term_count
    log_odds = 0.24 * np.maximum(z_scores - 6, 0) + 0.32 * np.log1p(support) + 0.19 * np.log1p(len(support))
    return special.expit(log_odds - 4.9 * is_pair - 3.33).round(2)


def _add_prefix_importance(raw: np.ndarray, terms: list[Term], correlations: np.ndarray) -> np.ndarray:
    """Add to each path the importance of each of its prefixes, times the correlation of their counts."""
    raw_by_labels = {term.labels: value for term, value in zip(terms, raw, strict=True)}
    inherited = [
        sum(raw_by_labels.get(term.labels[:length], 0.0) * value for length, value in enumerate(row, start=1))
        for term, row in zip(terms, correlations, strict=True)
    ]
    return np.maximum(raw + inherited, 0)


def _sum_over_subtrees(table: pd.DataFrame, terms: list[Term]) -> pd.DataFrame:
    """Add each path's extensions to its `raw`, and keep the old value as `own`. Unused prefixes get a row."""
    totals: dict[str, float] = defaultdict(float)
    prefixes: dict[str, Term] = {}
    for term, raw in zip(terms, table["raw"], strict=True):
        for prefix in term.prefixes:
            totals[prefix.name] += raw
            prefixes[prefix.name] = prefix
    used = set(table["path"])
    unused = describe_terms([term for name, term in prefixes.items() if name not in used])
    if len(unused):
        unused = unused.assign(raw=0.0, support=0, stability=np.nan, updates=0, same_as=[()] * len(unused))
        table = pd.concat([table, unused], ignore_index=True)
    return table.assign(own=table["raw"], raw=table["path"].map(totals).astype(float))
