"""How evenly the molecules of a clustering fill their chemical space."""

from dataclasses import dataclass

import numpy as np

from pathboost.space.clustering import Clustering

_RANGE_BIN_COUNT = 10
_MIN_MOLECULES_PER_CELL = 2
_SIMULATED_SET_COUNT = 50


@dataclass(frozen=True)
class Evenness:
    """The share of molecules in the fullest tenth of the cells, which are clusters or parts of one component."""

    share: float
    even_share: float  # the mean of `share` for as many molecules, spread over the cells at random
    fullest_count: int
    cell_count: int
    molecule_count: int
    has_one_component: bool

    @property
    def headline(self) -> str:
        """The verdict, without final punctuation."""
        if self.cell_count < 2 or self.molecule_count < _MIN_MOLECULES_PER_CELL * self.cell_count:
            return "These settings cannot tell whether your set is biased"
        if self.share < 1.5 * self.even_share:
            return "Your set is fairly even"
        return "Your set is somewhat biased" if self.share < 3 * self.even_share else "Your set is biased"

    @property
    def evidence(self) -> str:
        """The figures behind `headline`, as a clause that follows it."""
        if self.cell_count < 2:
            return "all molecules are in one cluster."
        cells = "parts of the component's range" if self.has_one_component else "clusters"
        if self.molecule_count < _MIN_MOLECULES_PER_CELL * self.cell_count:
            return f"{self.molecule_count:,} molecules are too few for {self.cell_count:,} {cells}."
        comparison = f"against {self.even_share:.0%} in an even set of this size."
        if self.has_one_component:
            return (
                f"{self.share:.0%} of its molecules lie in one tenth of the component's range, {comparison} "
                "With one component the clusters are cut to be equally full, so weights change little."
            )
        return (
            f"{self.share:.0%} of its molecules lie in the fullest {self.fullest_count:,} of its "
            f"{self.cell_count:,} clusters, {comparison}"
        )


def measure_evenness(clustering: Clustering) -> Evenness:
    """Compare the fullest tenth of the clusters with that of an even set.

    The clusters of a single component are equally full by construction, so equal parts of its range replace them.
    """
    has_one_component = clustering.model.n_components_ == 1
    if has_one_component:
        sizes = np.histogram(clustering.components.iloc[:, 0], _RANGE_BIN_COUNT)[0]
    else:
        sizes = clustering.codes.value_counts().to_numpy()
    molecule_count = int(sizes.sum())
    fullest_count = max(1, round(len(sizes) / 10))
    probabilities = np.full(len(sizes), 1 / len(sizes))
    even_sizes = np.random.default_rng(0).multinomial(molecule_count, probabilities, _SIMULATED_SET_COUNT)
    shares = np.sort(np.vstack([sizes, even_sizes]))[:, -fullest_count:].sum(axis=1) / molecule_count
    return Evenness(
        share=float(shares[0]),
        even_share=float(shares[1:].mean()),
        fullest_count=fullest_count,
        cell_count=len(sizes),
        molecule_count=molecule_count,
        has_one_component=has_one_component,
    )
