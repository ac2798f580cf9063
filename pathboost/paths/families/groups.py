"""Groups of atoms other than paths: rings, an atom with its neighbours, and pairs of donors."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from pathboost.paths.families.occurrences import find_donor_pairs, find_neighbourhoods, list_atom_groups
from pathboost.paths.families.walks import ANY_METAL
from pathboost.paths.graphs import Graphs
from pathboost.paths.labels import Labelling, build_labelling
from pathboost.paths.rings import canonicalize_rings
from pathboost.paths.search import Label, OccurrenceList
from pathboost.paths.terms import Family, TermKind
from pathboost.paths.trie import create_trie, decode_sequences, find_nodes

_MAX_ENVIRONMENT_DEGREE = 4  # an atom with more neighbours is in a cluster, whose environments rarely recur


def merge_metal_labels(graphs: Graphs, labelling: Labelling) -> Labelling:
    """Return `labelling` with the label ANY_METAL for every metal."""
    codes = np.where(graphs.is_metal, np.int32(len(labelling.labels)), labelling.codes)
    return Labelling(codes, [*labelling.labels, ANY_METAL])


def _list_rings(graphs: Graphs, chelate: bool) -> OccurrenceList:
    """List the rings without a metal or, if `chelate`, the rings of four or more atoms that start at one."""
    rings = graphs.rings[graphs.rings[:, 3] >= 0] if chelate else graphs.rings
    has_metal = np.append(graphs.is_metal, False)[rings].any(axis=1)  # False for padding
    codes, labels = merge_metal_labels(graphs, graphs.types)
    sequences, atoms = canonicalize_rings(rings[has_metal == chelate], codes, graphs.is_metal == chelate)
    return list_atom_groups(graphs, labels, sequences, atoms)


def _list_environments(graphs: Graphs) -> OccurrenceList:
    """List each ligand atom that has three or four neighbours, with the types of those neighbours."""
    codes, labels = merge_metal_labels(graphs, graphs.types)
    is_branch = (graphs.degrees > 2) & (graphs.degrees <= _MAX_ENVIRONMENT_DEGREE)
    centres = np.flatnonzero(graphs.is_skeleton & ~graphs.is_metal & is_branch)
    return list_atom_groups(graphs, labels, *find_neighbourhoods(graphs, centres, codes))


def _list_donor_sets(graphs: Graphs) -> OccurrenceList:
    """List each metal with the elements of its neighbours."""
    codes, labels = merge_metal_labels(graphs, graphs.elements)
    return list_atom_groups(
        graphs, labels, *find_neighbourhoods(graphs, np.flatnonzero(graphs.is_metal), codes)
    )


def _label_donors_by_substituents(graphs: Graphs) -> Labelling:
    """Label each end-on donor with its type and its ligand neighbours', such as P(III){C(ar)×3}; others get -1."""
    donors = np.flatnonzero(graphs.atoms.is_donor & ~graphs.atoms.is_side_on)
    sequences, _ = find_neighbourhoods(graphs, donors, graphs.types.mask_codes(~graphs.is_metal))
    trie = create_trie(2 * sequences.size)
    nodes, keys = np.unique(find_nodes(trie, sequences, insert=True), return_inverse=True)
    distinct_sequences = decode_sequences(trie, nodes, sequences.shape[1]).tolist()

    def make_label(key: int) -> Label:
        donor, *neighbours = (graphs.types.labels[code] for code in distinct_sequences[key] if code >= 0)
        substituents = format_counts([neighbour.name for neighbour in neighbours]) or "bare"
        return Label(f"{donor.name}{{{substituents}}}", donor.element)

    donor_labelling = build_labelling(keys, make_label)
    codes = np.full(len(graphs.is_metal), -1, np.int32)
    codes[donors] = donor_labelling.codes
    return Labelling(codes, donor_labelling.labels)


def _list_donor_pairs(graphs: Graphs, labelling: Labelling) -> OccurrenceList:
    """List every two donors of one metal, labelled by `labelling`."""
    atoms = find_donor_pairs(graphs, labelling.codes)
    return list_atom_groups(graphs, labelling.labels, labelling.codes[atoms[:, ::2]], atoms)


def format_counts(names: Sequence[str]) -> str:
    """Format ["Cl", "Cl", "N"] as "Cl×2, N"."""
    return ", ".join(name + (f"×{count}" if count > 1 else "") for name, count in Counter(names).items())


_make_pair_family = partial(
    Family,
    kind=TermKind.DONOR_PAIR,
    format_name="donors {0[0]} and {0[1]}".format,
    description="the {} on one metal",
)

FAMILIES = [
    Family(
        key="ring",
        kind=TermKind.RING,
        search=partial(_list_rings, chelate=False),
        format_name=lambda names: f"ring {'-'.join(names)}",
        description="the {}",
    ),
    Family(
        key="chelate",
        kind=TermKind.CHELATE_RING,
        search=partial(_list_rings, chelate=True),
        format_name=lambda names: f"chelate {'-'.join(names)}",
        description=lambda names: f"the {len(names)}-membered chelate ring {'-'.join(names)}",
    ),
    Family(
        key="environment",
        kind=TermKind.ATOM_ENVIRONMENT,
        search=_list_environments,
        format_name=lambda names: f"{names[0]} bonded to {format_counts(names[1:])}",
        description="an atom {}",
    ),
    Family(
        key="donor set",
        kind=TermKind.DONOR_SET,
        search=_list_donor_sets,
        format_name=lambda names: f"donor set {format_counts(names[1:]) or 'none'}",
        description="a metal with exactly the {}",
    ),
    _make_pair_family(key="donor pair", search=lambda graphs: _list_donor_pairs(graphs, graphs.types)),
    _make_pair_family(
        key="arm pair", search=lambda graphs: _list_donor_pairs(graphs, _label_donors_by_substituents(graphs))
    ),
]
