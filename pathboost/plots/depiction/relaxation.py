"""Compiled kernels for force-directed 2D layout.

Lengths are in units of one ordinary bond. `positions` and `forces` are float64 arrays of shape (points, 2).
"""

from typing import NamedTuple

import numpy as np

from pathboost.jit import kernel, subroutine

_METAL_BOND_CLEARANCE = 0.65  # minimum distance from an atom to a metal bond that it is not part of
_STRESS_EPOCHS = 20
_RELAXATION_ITERATIONS = 300
_ANGLE_STIFFNESS = 0.7
_MOMENTUM = 0.93


class Springs(NamedTuple):
    """Pairwise rest lengths and spring constants for force-directed layout."""

    rest_length: np.ndarray  # float64 (points, points)
    compression_stiffness: np.ndarray  # float64 (points, points): applies below the rest length
    extension_stiffness: np.ndarray  # float64 (points, points): applies above the rest length
    min_distance: np.ndarray  # float64 (points, points): closer points are penalised for overlapping
    bonds: np.ndarray  # int64 (bonds, 2), metal bonds first
    metal_bond_count: int
    # bool (metal bonds, points): the ends and the haptic ring of each metal bond, which need no clearance
    may_touch_bond: np.ndarray
    metal_angles: np.ndarray  # int64 (angles, 3): points (donor, metal, donor) of a known isomer
    min_angles: np.ndarray  # float64 (angles,): the lower bound of each, in radians


@kernel
def embed_distances(distances: np.ndarray, seed: int) -> np.ndarray:
    """Return positions that approximate `distances`, float64 (points, points), from a random start.

    Minimises the stress by stochastic gradient descent: Zheng, Pawar and Goodman,
    doi:10.1109/TVCG.2018.2859997.
    """
    np.random.seed(seed)
    positions = np.random.random((len(distances), 2))
    first_points, second_points = np.triu_indices(len(distances), 1)
    pair_order = np.random.permutation(len(first_points))
    learning_rate = distances.max() ** 2
    decay = (0.1 / learning_rate) ** (1 / _STRESS_EPOCHS)
    for _ in range(_STRESS_EPOCHS):
        for pair in pair_order:
            i = first_points[pair]
            j = second_points[pair]
            dx, dy = _subtract_points(positions, i, j)
            distance = np.sqrt(dx * dx + dy * dy) + 1e-9
            step_size = min(learning_rate / distances[i, j] ** 2, 1.0)
            scale = step_size * (distances[i, j] - distance) / (2 * distance)
            _add_scaled(positions, i, scale, dx, dy)
            _add_scaled(positions, j, -scale, dx, dy)
        learning_rate *= decay
    return positions


@kernel
def relax_positions(positions: np.ndarray, springs: Springs) -> float:
    """Update `positions` in place by gradient descent with momentum, and return the final energy."""
    velocities = np.zeros_like(positions)
    forces = np.zeros_like(positions)
    step_sizes = 0.5 / (1 + springs.compression_stiffness.sum(axis=1))
    buffer = np.empty((4, len(positions)))
    energy = 0.0
    for iteration in range(_RELAXATION_ITERATIONS):
        forces[:] = 0
        # Repulsion ramps up from 0, so that atoms can pass through each other while the rings form.
        repulsion = min(1.0, iteration / 100) ** 2
        if iteration == _RELAXATION_ITERATIONS - 1:
            energy = _compute_spring_energy(positions, springs)
        _add_spring_forces(positions, springs, repulsion, forces, buffer)
        energy += _add_clearance_forces(positions, springs, repulsion, forces)
        energy += _add_angle_forces(positions, springs, forces)
        for i in range(len(positions)):
            for axis in range(2):
                velocities[i, axis] = _MOMENTUM * velocities[i, axis] + step_sizes[i] * forces[i, axis]
                positions[i, axis] += velocities[i, axis]
    return energy


@kernel
def count_crossings(positions: np.ndarray, springs: Springs) -> float:
    """Count the pairs of bonds that intersect. A pair with a metal bond, which is drawn thin, counts 1/3."""
    total = 0.0
    for bond in range(len(springs.bonds)):
        a, b = springs.bonds[bond]
        is_metal_bond = bond < springs.metal_bond_count
        for other_bond in range(bond + 1, len(springs.bonds)):
            c, d = springs.bonds[other_bond]
            if c in (a, b) or d in (a, b):
                continue
            if is_metal_bond and springs.may_touch_bond[bond, c] and springs.may_touch_bond[bond, d]:
                continue
            if _is_separated_by_line(positions, a, b, c, d) and _is_separated_by_line(positions, c, d, a, b):
                total += 1 / 3 if is_metal_bond else 1
    return total


@subroutine
def _is_separated_by_line(positions: np.ndarray, start: int, end: int, first: int, second: int) -> bool:
    """Return whether points `first` and `second` are on opposite sides of the line from `start` to `end`."""
    line_x, line_y = _subtract_points(positions, end, start)
    first_x, first_y = _subtract_points(positions, first, start)
    second_x, second_y = _subtract_points(positions, second, start)
    return (line_x * first_y > line_y * first_x) != (line_x * second_y > line_y * second_x)


@subroutine
def _subtract_points(positions: np.ndarray, i: int, j: int) -> tuple[float, float]:
    """Return the vector from point `j` to point `i`, without allocating an array."""
    return positions[i, 0] - positions[j, 0], positions[i, 1] - positions[j, 1]


@subroutine
def _add_scaled(vectors: np.ndarray, row: int, scale: float, dx: float, dy: float) -> None:
    """Add `scale * (dx, dy)` to one row of `vectors`, float64 (points, 2)."""
    vectors[row, 0] += scale * dx
    vectors[row, 1] += scale * dy


@subroutine
def _compute_spring_energy(positions: np.ndarray, springs: Springs) -> float:
    """Return the spring energy and the overlap energy, summed over all pairs."""
    rest_length, compression_stiffness, extension_stiffness, min_distance = springs[:4]
    energy = 0.0
    for i in range(len(positions)):
        for j in range(i):
            dx, dy = _subtract_points(positions, i, j)
            distance = np.sqrt(dx * dx + dy * dy) + 1e-9
            compression = rest_length[i, j] - distance
            stiffness = compression_stiffness[i, j] if compression > 0 else extension_stiffness[i, j]
            energy += stiffness * compression**2 + 0.5 * max(min_distance[i, j] - distance, 0.0) ** 2
    return energy


@subroutine
def _add_spring_forces(
    positions: np.ndarray, springs: Springs, repulsion: float, forces: np.ndarray, buffer: np.ndarray
) -> None:
    """Add the spring force and the overlap force (times `repulsion`) of each pair. `buffer` is float64 (4, points)."""
    rest_length, compression_stiffness, extension_stiffness, min_distance = springs[:4]
    x, y, pair_x, pair_y = buffer[0], buffer[1], buffer[2], buffer[3]
    for i in range(len(positions)):
        x[i] = positions[i, 0]
        y[i] = positions[i, 1]
    for i in range(len(positions)):
        # This is the hot loop. It has contiguous arrays, no branch and no sum, so that it compiles to SIMD code.
        x_i = x[i]
        y_i = y[i]
        for j in range(i):
            dx = x_i - x[j]
            dy = y_i - y[j]
            distance = np.sqrt(dx * dx + dy * dy) + 1e-9
            compression = rest_length[i, j] - distance
            pushing = compression_stiffness[i, j]
            pulling = extension_stiffness[i, j]
            stiffness = pushing if compression > 0 else pulling
            overlap = max(min_distance[i, j] - distance, 0.0)
            scale = (stiffness * compression + 0.5 * repulsion * overlap) / distance
            pair_x[j] = scale * dx
            pair_y[j] = scale * dy
        force_x = forces[i, 0]
        force_y = forces[i, 1]
        for j in range(i):
            force_x += pair_x[j]
            force_y += pair_y[j]
            forces[j, 0] -= pair_x[j]
            forces[j, 1] -= pair_y[j]
        forces[i, 0] = force_x
        forces[i, 1] = force_y


@subroutine
def _add_clearance_forces(
    positions: np.ndarray, springs: Springs, repulsion: float, forces: np.ndarray
) -> float:
    """Add the forces (times `repulsion`) that keep atoms off the long metal bonds, and return the energy."""
    energy = 0.0
    for bond in range(springs.metal_bond_count):
        start, end = springs.bonds[bond]
        bond_x, bond_y = _subtract_points(positions, end, start)
        squared_length = bond_x * bond_x + bond_y * bond_y + 1e-9
        max_cross_product = 1.001 * _METAL_BOND_CLEARANCE * np.sqrt(squared_length)
        for i in range(len(positions)):
            dx = positions[i, 0] - positions[start, 0]
            dy = positions[i, 1] - positions[start, 1]
            if abs(dx * bond_y - dy * bond_x) > max_cross_product:  # most points are far from the bond's line
                continue
            # The projection of point i onto the bond: 0 at its start, 1 at its end.
            fraction = (dx * bond_x + dy * bond_y) / squared_length
            if springs.may_touch_bond[bond, i] or not 0 < fraction < 1:
                continue
            dx -= fraction * bond_x
            dy -= fraction * bond_y
            distance = np.sqrt(dx * dx + dy * dy) + 1e-9
            if distance < _METAL_BOND_CLEARANCE:
                energy += 0.3 * (_METAL_BOND_CLEARANCE - distance) ** 2
                scale = 0.3 * repulsion * (_METAL_BOND_CLEARANCE - distance) / distance
                _add_scaled(forces, i, scale, dx, dy)
                _add_scaled(forces, start, -scale * (1 - fraction), dx, dy)
                _add_scaled(forces, end, -scale * fraction, dx, dy)
    return energy


@subroutine
def _add_angle_forces(positions: np.ndarray, springs: Springs, forces: np.ndarray) -> float:
    """Add the forces that open each of `springs.metal_angles` to its lower bound, and return the energy."""
    energy = 0.0
    for index in range(len(springs.metal_angles)):
        metal = springs.metal_angles[index, 1]
        for side in range(2):
            donor = springs.metal_angles[index, 2 * side]
            x, y = _subtract_points(positions, donor, metal)
            other_x, other_y = _subtract_points(positions, springs.metal_angles[index, 2 - 2 * side], metal)
            angle = np.arctan2(y * other_x - x * other_y, x * other_x + y * other_y)  # signed, from the other
            deficit = max(springs.min_angles[index] - abs(angle), 0.0)
            energy += 0.5 * _ANGLE_STIFFNESS * deficit**2
            scale = _ANGLE_STIFFNESS * deficit * np.sign(angle) / max(x * x + y * y, 1.0)
            _add_scaled(forces, donor, scale, -y, x)
            _add_scaled(forces, metal, -scale, -y, x)
    return energy
