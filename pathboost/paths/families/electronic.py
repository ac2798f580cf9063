"""Electron counts at the metal, and the frontier orbitals of the conjugated systems."""

from dataclasses import replace
from math import isnan

import numpy as np

from pathboost.molecules.elements import GROUP, PERIOD
from pathboost.paths.families.occurrences import list_categories, list_quantities
from pathboost.paths.graphs import Graphs
from pathboost.paths.huckel import ConjugatedSystems, solve_conjugated_systems
from pathboost.paths.metal_centre import (
    compute_d_electron_counts,
    compute_ligand_charges,
    compute_oxidation_states,
    get_centre_values,
)
from pathboost.paths.search import OccurrenceList
from pathboost.paths.terms import Descriptor, Family, TermKind

_METAL_DESCRIPTIONS = {
    "group": "the metal's group in the periodic table",
    "period": "the metal's row in the periodic table",
    Descriptor.COORDINATION_NUMBER.label: "the number of atoms bonded to the metal",
    "ligand charge": "the summed charge of the ligands, each taken as a closed shell",
    Descriptor.OXIDATION_STATE.label: "the metal's formal oxidation state, from the charge and closed-shell ligands",
    Descriptor.D_ELECTRON_COUNT.label: "the metal's formal number of d electrons",
}
_EXTREMES = {
    "largest π system": "the number of atoms in the largest conjugated system",
    "highest π HOMO": "the highest filled Hückel level (in β) of any conjugated system",
    "lowest π* LUMO": "the lowest empty Hückel level (in β) of any conjugated system",
    "smallest π-π* gap": "the smallest Hückel gap (in β) within one conjugated system",
}
ORBITAL_DESCRIPTIONS = {
    **_EXTREMES,
    **{f"{name} on the metal": f"{text} that binds the metal" for name, text in _EXTREMES.items()},
    "π HOMO-LUMO gap": "the gap (in β) between the highest filled and lowest empty Hückel levels of all ligands",
    "π donation": "the density of the ligands' high filled π orbitals on the donor atoms",
    "π acceptance": "the density of the ligands' low empty π* orbitals on the donor atoms",
}


def _list_metal_properties(graphs: Graphs) -> OccurrenceList:
    """List the quantities in `_METAL_DESCRIPTIONS`, in that order. Each covers the principal metal."""
    values = (
        get_centre_values(graphs, GROUP[graphs.batch.numbers]),
        get_centre_values(graphs, PERIOD[graphs.batch.numbers]),
        get_centre_values(graphs, graphs.degrees),
        compute_ligand_charges(graphs),
        compute_oxidation_states(graphs),
        compute_d_electron_counts(graphs),
    )
    atoms = np.repeat(graphs.centres[:, None, None], len(values), axis=1)
    return list_quantities(graphs, dict(zip(_METAL_DESCRIPTIONS, values, strict=True)), atoms)


def list_configurations(graphs: Graphs, shapes: list[str]) -> OccurrenceList:
    """List each molecule's shape, alone and with its d count and multiplicity: "square planar d8", say.

    `shapes` has one name per molecule, or "" to list nothing for it.
    """
    d_counts = compute_d_electron_counts(graphs).tolist()
    categories = []
    for shape, d_count, multiplicity in zip(shapes, d_counts, graphs.multiplicities.tolist(), strict=True):
        names = [shape] if shape else []
        if shape and not isnan(d_count):
            names.append(f"{shape} d{d_count:.0f}")
        if not isnan(multiplicity):
            names += [f"{name}, multiplicity {multiplicity:.0f}" for name in names]
        categories.append(names)
    return list_categories(graphs, categories, graphs.centres[:, None])


def _list_coordination_configurations(graphs: Graphs) -> OccurrenceList:
    """List configurations with the coordination number as the shape, such as "4-coordinate d8"."""
    degrees = get_centre_values(graphs, graphs.degrees).tolist()
    return list_configurations(graphs, ["" if isnan(n) else f"{n:.0f}-coordinate" for n in degrees])


def list_frontier_orbitals(graphs: Graphs, coupling: np.ndarray) -> OccurrenceList:
    """Do `list_extreme_orbitals` without inductive effects. `coupling` is as in `solve_conjugated_systems`."""
    systems = solve_conjugated_systems(graphs.batch, graphs.atoms, graphs.lewis, coupling, np.empty(0))
    return list_extreme_orbitals(graphs, systems)


def list_extreme_orbitals(graphs: Graphs, systems: ConjugatedSystems) -> OccurrenceList:
    """List the quantities in `ORBITAL_DESCRIPTIONS`, in that order. Each covers the systems that determine it."""
    sizes = np.diff(systems.starts)
    rows = graphs.molecule_indices[systems.members[systems.starts[:-1]]]
    # A sign of 1 takes each molecule's maximum, and -1 its minimum.
    extremes = [(sizes, 1), (systems.homo, 1), (systems.lumo, -1), (systems.lumo - systems.homo, -1)]
    columns = []
    system_masks = []
    for is_eligible in (np.ones(len(sizes), bool), systems.has_donor):
        for values, sign in extremes:
            signed = np.where(is_eligible, sign * np.round(values, 5), np.nan)
            maxima = np.full(len(graphs), np.nan)
            np.fmax.at(maxima, rows, signed)
            columns.append(sign * maxima)
            system_masks.append(signed == maxima[rows])
    columns.append(columns[2] - columns[1])  # the lowest LUMO minus the highest HOMO
    system_masks.append(system_masks[1] | system_masks[2])
    for values in (systems.donation, systems.acceptance):
        totals = np.bincount(rows, np.nan_to_num(values), len(graphs))
        columns.append(np.where(graphs.centres >= 0, np.round(totals, 5), np.nan))
        system_masks.append(systems.has_donor)
    occurrences = list_quantities(graphs, dict(zip(ORBITAL_DESCRIPTIONS, columns, strict=True)))

    def get_atom_weights() -> np.ndarray:
        weights = np.zeros((len(system_masks), len(graphs.is_metal)))
        weights[:, systems.members] = np.repeat(np.array(system_masks), sizes, axis=1)
        return weights

    return replace(occurrences, get_atom_weights=get_atom_weights, atom_offsets=graphs.batch.atom_offsets)


FAMILIES = [
    Family(
        key="metal",
        kind=TermKind.METAL_PROPERTY,
        search=_list_metal_properties,
        description=lambda names: _METAL_DESCRIPTIONS[names[0]],
        measurement="value",
    ),
    Family(
        key="configuration",
        kind=TermKind.METAL_PROPERTY,
        search=_list_coordination_configurations,
        description="a metal that is {}",
    ),
    Family(
        key="huckel",
        kind=TermKind.PI_SYSTEM,
        search=lambda graphs: list_frontier_orbitals(graphs, coupling=np.empty(0)),
        description=lambda names: ORBITAL_DESCRIPTIONS[names[0]],
        measurement="Hückel value",
    ),
]
