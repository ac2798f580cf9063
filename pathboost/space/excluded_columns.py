"""Table columns that are no descriptors by default: outputs of a clustering, and those that reveal the target."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import format_list
from pathboost.molecules.tables.target_detection import to_floats
from pathboost.space.descriptors import select_table_descriptors

_MAX_UNEXPLAINED = 0.05  # of the target's variance, or of the majority class's errors
_MAX_SUM_UNEXPLAINED = 0.001  # for three or more columns, which must give the target almost exactly
_MAX_CHANCE_PROBABILITY = 0.01  # that unrelated columns fit as well, over all that are tried
_MAX_ROWS = 2000
_MAX_SUM_COLUMNS = 60
_COPY_SUFFIX = r"(?: \(\d+\)| \d+)?"
_WEIGHT_TITLE = re.compile(rf"(?:cluster_weight|bias-removing weight){_COPY_SUFFIX}")


@dataclass(frozen=True)
class ExcludedColumns:
    """The numeric columns of a table that are left out of the default descriptors, by reason."""

    target: str | None
    revealing: list[str]  # the target follows from them
    generated: list[str]  # written by an earlier clustering

    @property
    def titles(self) -> list[str]:
        return [*filter(None, [self.target]), *self.revealing, *self.generated]

    def list_notes(self) -> list[str]:
        """Return a sentence each on the revealing and the generated columns, if there are any."""
        findings = {
            f"Left out, as {self.target} follows from them": self.revealing,
            "Left out, as an earlier clustering made them": self.generated,
        }
        return [f"{finding}: {format_list(titles, 12)}." for finding, titles in findings.items() if titles]

    def describe_leak(self, used_titles: Collection[str | None]) -> str:
        """Return a warning if clusters made from the columns `used_titles` depend on the target, or else ""."""
        if self.target is not None and self.target in used_titles:
            cause = f"the target, {self.target}"
        elif used := [title for title in self.revealing if title in used_titles]:
            cause = (
                f"{format_list(used, 12)}, and {self.target} follows from {format_list(self.revealing, 12)}"
            )
        else:
            return ""
        return (
            f"These clusters depend on {cause}. Their weights and their split would carry the target into "
            "training, and distort the test error."
        )


def find_excluded_columns(
    data: Dataset, target: str | None, is_classification: bool = False, added_columns: Collection[str] = ()
) -> ExcludedColumns:
    """Find the columns of `data` to leave out. `added_columns` are known to come from a clustering."""
    numeric = select_table_descriptors(data, [target])
    detected = _find_generated_columns(data.table)
    generated = [title for title in numeric if title in detected or title in added_columns]
    if target is None or target not in data.table:
        return ExcludedColumns(None, [], generated)
    numeric = numeric.drop(columns=generated)
    revealing = _find_revealing_columns(numeric, data.table[target], is_classification)
    return ExcludedColumns(target, [title for title in numeric if title in revealing], generated)


def _find_generated_columns(table: pd.DataFrame) -> set[str]:
    """Return the weight and component columns that `Clustering.build_table` wrote, under any names."""
    numeric = table.select_dtypes("float")
    weights = {title for title in numeric if _WEIGHT_TITLE.fullmatch(title) or _is_weight(numeric[title])}
    generated = set(weights)
    titles = list(table)
    for start, title in enumerate(titles):
        if not (match := re.fullmatch(rf"(.*\D)1{_COPY_SUFFIX}", title)):
            continue
        components: list[str] = []
        for candidate in titles[start:]:
            pattern = rf"{re.escape(match[1])}{len(components) + 1}{_COPY_SUFFIX}"
            if candidate not in numeric or not re.fullmatch(pattern, candidate):
                break
            components.append(candidate)
        # Components from other software are valid descriptors. Those of a clustering precede its codes or weights.
        following = titles[start + len(components) :][:1]
        if components and any(
            each in weights or _is_code(table[each], len(components)) for each in following
        ):
            generated.update(components)
    return generated


def _is_weight(column: pd.Series) -> bool:
    """Return whether each value is 1 / the size of a cluster, for clusters of at least three different sizes."""
    counts = column.value_counts()
    cluster_counts = counts.to_numpy() * counts.index.to_numpy(float)
    if len(counts) < 3 or not 0 < counts.index.min() <= counts.index.max() <= 1:
        return False
    return bool(np.allclose(cluster_counts, np.maximum(cluster_counts.round(), 1), atol=1e-3))


def _is_code(column: pd.Series, length: int) -> bool:
    """Return whether the cells are codes of `length` letters that use the alphabet from "a" without a gap."""
    codes = column.dropna().astype(str).drop_duplicates()
    if codes.empty or not codes.str.fullmatch(f"[a-z]{{{length}}}").all():
        return False
    letters = set("".join(codes))
    return ord(max(letters)) - ord("a") < len(letters) or str(column.name).startswith("cluster")


def _find_revealing_columns(columns: pd.DataFrame, target: pd.Series, is_classification: bool) -> set[str]:
    """Return the columns from which `target` follows: alone, in a pair, or in a sum of several."""
    target = target if is_classification else to_floats(target).replace([-np.inf, np.inf], np.nan)
    target = target.dropna()
    target = target.sample(min(len(target), _MAX_ROWS), random_state=0)
    columns = columns.loc[target.index].replace([-np.inf, np.inf], np.nan)
    columns = columns.loc[:, columns.nunique() > 1]
    if target.nunique() < 2 or columns.empty:
        return set()
    if is_classification:
        labels = pd.Series(pd.factorize(target)[0], target.index)
        return {title for title in columns if _separates_classes(columns[title], labels)}
    revealing = {title for title in columns if _is_monotonic(columns[title], target, columns.shape[1])}
    columns = columns.drop(columns=list(revealing))
    for values, response in _iter_scales(columns, target):
        revealing.update(_find_revealing_pairs(values, response))
    return revealing | _find_revealing_sum(columns.drop(columns=list(revealing), errors="ignore"), target)


def _separates_classes(column: pd.Series, labels: pd.Series) -> bool:
    """Return whether one interval of `column` per class reproduces `labels`."""
    labels = labels[column.notna()]
    baseline_errors = len(labels) - labels.value_counts().max()
    if baseline_errors < 3 * labels.nunique():
        return False
    ranks = column.dropna().rank().to_frame().to_numpy()
    tree = DecisionTreeClassifier(max_leaf_nodes=labels.nunique(), random_state=0).fit(ranks, labels)
    return bool((tree.predict(ranks) != labels).sum() <= _MAX_UNEXPLAINED * baseline_errors)


def _is_monotonic(column: pd.Series, target: pd.Series, trial_count: int) -> bool:
    """Return whether `target` rises or falls with `column`, as it does with a copy in another unit."""
    pair = pd.DataFrame({"column": column, "target": target}).dropna()
    correlation = np.fmax(*(abs(pair.corr(method).iloc[0, 1]) for method in ("pearson", "spearman")))
    return len(pair) >= 8 and bool(_is_explained(1 - correlation**2, len(pair) - 2, trial_count))


def _iter_scales(columns: pd.DataFrame, target: pd.Series) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    """Yield the scales on which a difference, its reciprocal or exponential, or a ratio of columns is linear."""
    yield columns, target
    if (target > 0).all():
        yield columns, 1 / target
        yield columns, np.log(target)
        yield np.log(columns.loc[:, ~(columns <= 0).any()]), np.log(target)


def _find_revealing_pairs(columns: pd.DataFrame, target: pd.Series) -> list[str]:
    """Regress `target` on every pair of columns, over the rows that have both, and return those that fit."""
    known = columns.notna().to_numpy(float)
    x = ((columns - columns.mean()) / columns.std()).fillna(0).to_numpy(float)
    y = ((target - target.mean()) / target.std()).to_numpy()[:, None]
    # Entry (i, j) is a centred sum for column i, over the rows in which columns i and j are both known.
    counts = known.T @ known
    with np.errstate(divide="ignore", invalid="ignore"):
        x_sums = x.T @ known
        y_sums = (known * y).T @ known
        xx = (x**2).T @ known - x_sums**2 / counts
        yy = (known * y**2).T @ known - y_sums**2 / counts
        xy = ((x * y).T @ known - x_sums * y_sums / counts) / np.sqrt(xx * yy)
        between = (x.T @ x - x_sums * x_sums.T / counts) / np.sqrt(xx * xx.T)
        unexplained = 1 - (xy**2 + xy.T**2 - 2 * xy * xy.T * between) / (1 - between**2)
    # Each member must remove most of the variance that the other leaves.
    needs_both = (unexplained < 0.25 * (1 - np.maximum(xy**2, xy.T**2))) & (1 - between**2 > 1e-12)
    is_revealing = needs_both & _is_explained(unexplained, counts - 3, counts.size)
    return columns.columns[is_revealing.any(axis=1)].tolist()


def _find_revealing_sum(columns: pd.DataFrame, target: pd.Series) -> set[str]:
    """Return the columns of a linear combination that equals `target`, found by backward elimination."""
    columns = columns.loc[:, columns.notna().mean() > 0.9].dropna()
    target = target[columns.index]
    if not 3 <= columns.shape[1] <= min(_MAX_SUM_COLUMNS, len(columns) // 2 - 2) or target.nunique() < 2:
        return set()
    x = (columns - columns.mean()) / columns.std().replace(0, 1)
    y = ((target - target.mean()) / target.std()).to_numpy()

    def is_sufficient(titles: list[str]) -> bool:
        values = x[titles].to_numpy()
        return bool(np.mean((values @ np.linalg.lstsq(values, y)[0] - y) ** 2) <= _MAX_SUM_UNEXPLAINED)

    required = list(x)
    if not is_sufficient(required):
        return set()
    for title in x:
        if is_sufficient(others := [other for other in required if other != title]):
            required = others
    return set(required)


def _is_explained(
    unexplained: np.ndarray, degrees_of_freedom: np.ndarray | int, trial_count: int
) -> np.ndarray:
    """Return whether each fraction of `unexplained` variance is small, and too small to be chance."""
    probabilities = np.clip(unexplained, 1e-12, 1) ** (np.maximum(degrees_of_freedom, 0) / 2)
    return (unexplained <= _MAX_UNEXPLAINED) & (trial_count * probabilities <= _MAX_CHANCE_PROBABILITY)
