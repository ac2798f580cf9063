"""Hückel levels with the inductive effects of substituents and of the metal: overall, and by kind of ligand."""

from functools import partial

import numpy as np

from pathboost.molecules.elements import SYMBOLS
from pathboost.paths.families.electronic import ORBITAL_DESCRIPTIONS, list_extreme_orbitals
from pathboost.paths.graphs import Graphs
from pathboost.paths.huckel import ConjugatedSystems
from pathboost.paths.labels import build_labelling
from pathboost.paths.search import Label, OccurrenceList
from pathboost.paths.terms import Family, TermKind

_DONOR_ELEMENTS = ("C", "N", "O", "P", "S")
_QUANTITIES = [Label(name) for name in ("π HOMO", "π* LUMO", "π-π* gap", "π donation", "π acceptance")]


def _name_donor_set(key: int) -> Label:
    """Name the conjugated systems whose donors are the `_DONOR_ELEMENTS` at the set bits of `key`."""
    donors = ",".join(symbol for bit, symbol in enumerate(_DONOR_ELEMENTS) if key >> bit & 1)
    return Label(f"{donors}-bound ligands" if donors else "other π systems")


def _list_ligand_orbitals(graphs: Graphs) -> OccurrenceList:
    """List the `_QUANTITIES` of each conjugated system, labelled by the elements through which it binds."""
    systems = graphs.polar_systems
    sizes = np.diff(systems.starts)
    system_indices = np.repeat(np.arange(len(sizes)), sizes)
    donor_numbers = (graphs.batch.numbers * graphs.atoms.is_donor)[systems.members]
    keys = np.zeros(len(sizes), int)
    for bit, symbol in enumerate(_DONOR_ELEMENTS):
        keys[system_indices[donor_numbers == SYMBOLS.index(symbol)]] |= 1 << bit
    codes, labels = build_labelling(keys, _name_donor_set)
    values = np.column_stack(
        (systems.homo, systems.lumo, systems.lumo - systems.homo, systems.donation, systems.acceptance)
    )
    indices, quantities = np.nonzero(np.isfinite(values))
    return OccurrenceList(
        molecule_count=len(graphs),
        labels=[*labels, *_QUANTITIES],
        rows=graphs.molecule_indices[systems.members[systems.starts[indices]]],
        sequences=np.column_stack((len(labels) + quantities, codes[indices])),
        atoms=partial(_get_system_atoms, systems, indices),
        values=values[indices, quantities].round(5),
    )


def _get_system_atoms(systems: ConjugatedSystems, indices: np.ndarray) -> np.ndarray:
    """Return the atoms of each of the systems `indices`, padded with -1."""
    positions = systems.starts[indices, None] + np.arange(np.diff(systems.starts)[indices].max(initial=0))
    return np.where(
        positions < systems.starts[indices + 1, None], systems.members.take(positions, mode="clip"), -1
    )


_make_family = partial(Family, kind=TermKind.PI_SYSTEM, measurement="Hückel value")

FAMILIES = [
    _make_family(
        key="polar huckel",
        search=lambda graphs: list_extreme_orbitals(graphs, graphs.polar_systems),
        format_name="{0[0]} (with substituents)".format,
        description=lambda names: f"{ORBITAL_DESCRIPTIONS[names[0]]}, with inductive effects",
    ),
    _make_family(
        key="ligand huckel",
        search=_list_ligand_orbitals,
        format_name=" of ".join,
        description="the mean {}, from Hückel theory with inductive effects",
    ),
]
