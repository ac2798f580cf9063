"""An unoptimised reference implementation of the classic recipe, following the paper."""

from collections import Counter

import networkx as nx
import numpy as np


def count_paths(molecule, max_length):
    graph = molecule.to_networkx()
    elements = molecule.elements
    return Counter(
        tuple(elements[atom] for atom in path)
        for metal in molecule.metal_atoms.tolist()
        for path in nx.all_simple_paths(graph, metal, list(graph), cutoff=max_length - 1)
    )


class SubModel:
    def __init__(self, metal, counts, y, weights, initial_score):
        rows = [row for row, each in enumerate(counts) if each[(metal,)]]
        self.metal = metal
        self.counts = [counts[row] for row in rows]
        self.weights = weights[rows]
        self.residuals = y[rows] - initial_score
        self.candidates = [(metal,)]
        self.expanded = set()
        self.stumps = []

    def get_column(self, path):
        return np.array([each[path] for each in self.counts])

    def compute_mean_residual(self, rows):
        return np.average(self.residuals[rows], weights=self.weights[rows])

    def find_best_stump(self, path):
        """Return the gain, threshold, left value and right value of the best stump on `path`."""
        column = self.get_column(path)
        best = (0.0, 0.0, 0.0, 0.0)
        values = np.unique(column)
        for threshold in (values[1:] + values[:-1]) / 2:
            left = self.compute_mean_residual(column < threshold)
            right = self.compute_mean_residual(column > threshold)
            fitted = np.where(column > threshold, right, left)
            gain = self.weights @ (self.residuals**2 - (self.residuals - fitted) ** 2)
            if gain > best[0] * (1 + 1e-9):
                best = (gain, threshold, left, right)
        return best

    def propose_step(self, learning_rate):
        """Set `proposal` to the next step's gain, path, stump and fraction of gain that no second_gain path has."""
        if not self.stumps:
            mean = self.compute_mean_residual(slice(None))
            self.proposal = (self.weights.sum() * mean**2, (self.metal,), (0, mean, mean), 1.0)
            return
        stumps = {path: self.find_best_stump(path) for path in self.candidates}
        best_gain = max(stump[0] for stump in stumps.values())
        path = next(path for path in self.candidates if stumps[path][0] >= best_gain / (1 + 1e-9))
        gain, threshold, left, right = stumps.pop(path)
        second_gain = max((stump[0] for stump in stumps.values()), default=0)
        self.proposal = (
            gain,
            path,
            (threshold, learning_rate * left, learning_rate * right),
            1 - second_gain / (gain or 1),
        )

    def take_step(self):
        _, path, (threshold, left, right), unique_fraction = self.proposal
        before = self.weights @ self.residuals**2
        self.residuals = self.residuals - np.where(self.get_column(path) > threshold, right, left)
        self.stumps.append((path, threshold, left, right))
        queue = [path]
        for prefix in queue:
            if prefix not in self.expanded:
                self.expanded.add(prefix)
                extensions = sorted(
                    {each for counts in self.counts for each in counts if each[:-1] == prefix}
                )
                self.candidates += extensions
                queue += [each for each in extensions if np.ptp(self.get_column(each)) == 0]
        reduction = before - self.weights @ self.residuals**2
        return path, reduction, reduction * unique_fraction

    def predict(self, counts):
        return sum(
            right if counts[path] > threshold else left for path, threshold, left, right in self.stumps
        )


class ReferenceClassic:
    def __init__(self, molecules, y, weights, steps, learning_rate=0.3, max_length=6):
        counts = [count_paths(molecule, max_length) for molecule in molecules]
        weights = weights / weights.mean()
        self.max_length = max_length
        self.initial_score = np.average(y, weights=weights)
        metals = sorted({metal for molecule in molecules for metal in molecule.metals})
        self.models = {metal: SubModel(metal, counts, y, weights, self.initial_score) for metal in metals}
        self.steps = []
        self.absolute = Counter()
        self.relative = Counter()
        for model in self.models.values():
            model.propose_step(learning_rate)
        for _ in range(steps):
            model = max(self.models.values(), key=lambda each: (not each.stumps, each.proposal[0]))
            path, absolute, relative = model.take_step()
            model.propose_step(learning_rate)
            self.steps.append("-".join(path))
            self.absolute[self.steps[-1]] += absolute
            self.relative[self.steps[-1]] += relative

    def predict(self, molecules):
        predictions = []
        for molecule in molecules:
            counts = count_paths(molecule, self.max_length)
            known_metals = set(molecule.metals) & set(self.models)
            predictions.append(
                self.initial_score
                + np.mean([self.models[metal].predict(counts) for metal in known_metals] or [0])
            )
        return np.array(predictions)
