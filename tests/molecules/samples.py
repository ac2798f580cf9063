"""Sample structures and data set accessors shared by the molecule tests."""

from pathlib import Path

import numpy as np

from pathboost import read_dataset
from pathboost.molecules.batch import compute_graph_hashes

INPUTS = Path(__file__).resolve().parents[1] / "inputs"
AXES = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])
CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)


def read_sample(name):
    return read_dataset(INPUTS / name).molecules[0]


def list_atoms(molecule):
    return list(zip(molecule.elements, molecule.coordinates, strict=True))


def make_tetrahalide(metal="Ti", halogen="Cl", length=2.2):
    return [(metal, (0, 0, 0)), *((halogen, length * corner) for corner in CORNERS)]


def format_xyz(atoms, comment=""):
    lines = [f"{symbol} {x:.5f} {y:.5f} {z:.5f}" for symbol, (x, y, z) in atoms]
    return "\n".join([str(len(lines)), comment, *lines, ""])


def have_same_graph(*molecules):
    return len(set(compute_graph_hashes(molecules))) == 1


def list_formulas(data):
    return [molecule.formula for molecule in data]


def list_errors(data):
    return [str(problem) for problem in data.problems if problem.severity == "error"]


def list_warnings(data):
    return [str(problem) for problem in data.problems if problem.severity == "warning"]
