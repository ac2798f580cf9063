"""Terms that need coordinates: bond lengths, angles, cis and trans pairs, and length-dependent Hückel orbitals."""

from functools import partial

import numpy as np

from pathboost.paths.families.electronic import ORBITAL_DESCRIPTIONS, list_frontier_orbitals
from pathboost.paths.families.groups import merge_metal_labels
from pathboost.paths.families.occurrences import find_donor_pairs, list_atom_groups
from pathboost.paths.geometry_measures import list_bonds_from, measure_angles, measure_bonds
from pathboost.paths.graphs import Graphs
from pathboost.paths.labels import Labelling
from pathboost.paths.search import OccurrenceList
from pathboost.paths.terms import Family, TermKind

MIN_TRANS_ANGLE = 150.0  # degrees; two donors at a smaller angle are cis
_AROMATIC_LENGTH_RATIO = 0.915  # the length of an aromatic bond over the sum of the covalent radii


def _list_metal_distances(graphs: Graphs, labelling: Labelling) -> OccurrenceList:
    """List the length of every bond from a metal, labelled by `labelling`."""
    bonds = measure_bonds(graphs, list_bonds_from(graphs, graphs.is_metal))
    return list_atom_groups(graphs, labelling.labels, labelling.codes[bonds.ends], bonds.ends, bonds.lengths)


def _list_elongations(graphs: Graphs) -> OccurrenceList:
    """List the length of every bond from a metal, minus the sum of the covalent radii."""
    bonds = measure_bonds(graphs, list_bonds_from(graphs, graphs.is_metal))
    codes, labels = merge_metal_labels(graphs, graphs.elements)
    elongations = bonds.lengths - bonds.reference_lengths
    return list_atom_groups(graphs, labels, codes[bonds.ends], bonds.ends, elongations)


def _list_ligand_distances(graphs: Graphs) -> OccurrenceList:
    """List the length of every skeleton bond within a ligand once, with the lower atom type first."""
    codes, labels = graphs.types
    in_ligand = graphs.is_skeleton & ~graphs.is_metal
    ends = list_bonds_from(graphs, in_ligand)
    first, second = ends.T
    is_forward = np.where(codes[first] == codes[second], first < second, codes[first] < codes[second])
    bonds = measure_bonds(graphs, ends[in_ligand[second] & is_forward])
    return list_atom_groups(graphs, labels, codes[bonds.ends], bonds.ends, bonds.lengths)


def _list_cis_or_trans_pairs(graphs: Graphs, trans: bool) -> OccurrenceList:
    """List the pairs of donors that are trans to each other, or else those that are cis."""
    codes, labels = graphs.types
    pairs = find_donor_pairs(graphs, codes)
    angles = measure_angles(graphs, pairs)
    pairs = pairs[angles >= MIN_TRANS_ANGLE if trans else angles < MIN_TRANS_ANGLE]  # NaN is neither
    return list_atom_groups(graphs, labels, codes[pairs[:, ::2]], pairs)


def _list_cis_angles(graphs: Graphs) -> OccurrenceList:
    """List the angle at the metal between every two cis donors."""
    codes, labels = graphs.elements
    pairs = find_donor_pairs(graphs, codes)
    angles = measure_angles(graphs, pairs)
    cis_angles = np.where(angles < MIN_TRANS_ANGLE, angles, np.nan)
    return list_atom_groups(graphs, labels, codes[pairs[:, ::2]], pairs, cis_angles)


def _list_scaled_orbitals(graphs: Graphs) -> OccurrenceList:
    """List the Hückel quantities with a β that decays exponentially with the length of each bond."""
    is_conjugated = graphs.atoms.is_conjugated
    bonds = measure_bonds(graphs, list_bonds_from(graphs, is_conjugated))
    factors = np.exp(-4 * (bonds.lengths / bonds.reference_lengths - _AROMATIC_LENGTH_RATIO))
    coupling = np.ones(len(graphs.batch.neighbours))
    coupling[np.repeat(is_conjugated, graphs.degrees)] = np.nan_to_num(factors, nan=1.0)
    return list_frontier_orbitals(graphs, coupling)


_make_length_family = partial(
    Family,
    kind=TermKind.BOND_LENGTH,
    format_name="{0[0]}-{0[1]} distance".format,
    description="the mean {}",
    measurement="length / Å",
    has_scoped_effects=False,
    needs_coordinates=True,
)
_make_pair_family = partial(
    Family, kind=TermKind.DONOR_PAIR, description="a donor {}", needs_coordinates=True
)

FAMILIES = [
    _make_length_family(
        key="distance",
        search=lambda graphs: _list_metal_distances(graphs, graphs.elements),
        is_metal_specific=True,
    ),
    _make_length_family(
        key="distance typed",
        search=lambda graphs: _list_metal_distances(graphs, graphs.types),
        is_metal_specific=True,
    ),
    _make_length_family(
        key="elongation",
        search=_list_elongations,
        format_name="{0[0]}-{0[1]} elongation".format,
        description="the mean {} beyond the sum of the covalent radii",
    ),
    _make_length_family(
        key="ligand bond", search=_list_ligand_distances, description="the mean {} in the ligands"
    ),
    _make_pair_family(
        key="trans", search=partial(_list_cis_or_trans_pairs, trans=True), format_name=" trans to ".join
    ),
    _make_pair_family(
        key="cis", search=partial(_list_cis_or_trans_pairs, trans=False), format_name=" cis to ".join
    ),
    Family(
        key="cis angle",
        kind=TermKind.ANGLE,
        search=_list_cis_angles,
        format_name="{0[0]}-M-{0[1]} angle".format,
        description="the mean {} between cis donors",
        measurement="angle / °",
        needs_coordinates=True,
    ),
    Family(
        key="huckel 3d",
        kind=TermKind.PI_SYSTEM,
        search=_list_scaled_orbitals,
        format_name="{0[0]} (3D)".format,
        description=lambda names: f"{ORBITAL_DESCRIPTIONS[names[0]]}, with the real bond lengths",
        measurement="Hückel value",
        needs_coordinates=True,
    ),
]
