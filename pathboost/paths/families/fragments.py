"""Atom environments of radius 2: a centre atom, its neighbours and theirs, read as a fragment.

A term's first label is the centre. Each other label is a branch: a neighbour, followed by its own other neighbours
in square brackets, such as "C[F][F][F]". A metal is a leaf, so a fragment stays within one ligand.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathboost.paths.families.groups import format_counts
from pathboost.paths.families.occurrences import find_neighbourhoods
from pathboost.paths.families.walks import ANY_METAL
from pathboost.paths.graphs import Graphs
from pathboost.paths.labels import Labelling, build_labelling
from pathboost.paths.search import Label, OccurrenceList
from pathboost.paths.terms import Family, Term, TermKind

_MAX_CENTRE_DEGREE = 4  # an atom with more skeleton neighbours is in a cluster, whose fragments rarely recur
_HALOGENS = frozenset({"F", "Cl", "Br", "I"})
_IMPLIED_SUFFIX = re.compile(r"\((sp3|III|planar|ar|ar,3 bonds)\)")


class FragmentGraph(NamedTuple):
    """A fragment as a tree whose root, atom 0, is the centre."""

    labels: list[str]  # such as "CH3"; lower case is aromatic, and * marks a donor
    elements: list[str]
    parents: list[int]  # -1 for the centre


def get_fragment_graph(term: Term) -> FragmentGraph | None:
    """Return the atoms and bonds of a fragment term, or None for a term of any other family."""
    if term.family.key != FRAGMENT.key:
        return None
    labels = [term.labels[0].name]
    parents = [-1]
    for branch in term.labels[1:]:
        head, *leaves = _split_branch(branch.name)
        parents += [0] + [len(labels)] * len(leaves)
        labels += [head, *leaves]
    elements = [re.findall("[A-Za-z][a-z]?", label)[0].capitalize() for label in labels]
    return FragmentGraph(labels, elements, parents)


def _split_branch(branch: str) -> list[str]:
    """Split "C[F][F][F]" into its atom labels."""
    return branch.replace("]", "").split("[")


def _format_branch(branch: str) -> str:
    """Format a branch label as a condensed formula, such as "O-CH3", "CF3" or "N[CH3]2"."""
    head, *leaves = _split_branch(branch)
    if len(leaves) <= 1:
        return "-".join([head, *leaves])
    return head + "".join(
        (leaf if leaf in _HALOGENS else f"[{leaf}]") + (str(count) if count > 1 else "")
        for leaf, count in Counter(leaves).items()
    )


def _format_fragment(names: Sequence[str]) -> str:
    return f"{names[0]} bearing {format_counts([_format_branch(name) for name in names[1:]])}"


def _label_atoms(graphs: Graphs) -> Labelling:
    """Label atoms as in a condensed formula, such as "CH3" or "n*". Atoms outside a molecule's skeleton get -1."""
    codes, detailed_labels = graphs.detailed_types

    def make_label(key: int) -> Label:
        if key == len(detailed_labels):
            return ANY_METAL
        name, element = detailed_labels[key]
        text = _IMPLIED_SUFFIX.sub("", name[1:-1])
        return Label(text[0].lower() + text[1:] if "(ar" in name else text, element)

    labelling = build_labelling(np.where(graphs.is_metal, len(detailed_labels), codes), make_label)
    return Labelling(labelling.mask_codes(graphs.is_skeleton & (graphs.batch.numbers > 0)), labelling.labels)


def _list_fragments(graphs: Graphs) -> OccurrenceList:
    """List the environment of every ligand atom that has 1 to `_MAX_CENTRE_DEGREE` skeleton neighbours."""
    codes, labels = _label_atoms(graphs)
    skeleton = np.flatnonzero((codes >= 0) & ~graphs.is_metal)
    sequences, neighbourhoods = find_neighbourhoods(graphs, skeleton, codes)
    degrees = (sequences[:, 1:] >= 0).sum(axis=1)
    row_of = np.full(len(codes), -1)  # in `sequences`; -1 for a metal
    row_of[skeleton] = np.arange(len(skeleton))
    is_centre = (degrees > 0) & (degrees <= _MAX_CENTRE_DEGREE)
    stars = neighbourhoods[is_centre, : _MAX_CENTRE_DEGREE + 1]

    # A branch is determined by the neighbour's own neighbourhood and the centre's code. Each distinct one is
    # identified by a sum of random integers, and is named once.
    head_keys, leaf_keys = np.random.default_rng(0).integers(2**56, size=(2, len(labels) + 1))
    leaf_keys[-1] = 0  # for padding
    atom_keys = head_keys[codes]
    atom_keys[skeleton] += leaf_keys[sequences[:, 1:]].sum(axis=1)
    star_indices, slots = np.nonzero(stars[:, 1:] >= 0)
    centres = stars[star_indices, 0]
    heads = stars[star_indices, slots + 1]
    branches, distinct_keys = pd.factorize(
        atom_keys[heads] - leaf_keys[codes[centres]] * ~graphs.is_metal[heads]
    )
    examples = np.empty(len(distinct_keys), int)
    examples[branches] = np.arange(len(branches))

    def make_label(key: int) -> Label:
        if key < len(labels):
            return labels[key]
        example = examples[key - len(labels)]
        head = heads[example]
        if row_of[head] < 0:
            return ANY_METAL
        head_code, *leaf_codes = (code for code in sequences[row_of[head]].tolist() if code >= 0)
        leaf_codes.remove(int(codes[centres[example]]))
        name, element = labels[head_code]
        return Label(name + "".join(f"[{labels[code].name}]" for code in leaf_codes), element)

    merged = build_labelling(np.concatenate([codes[stars[:, 0]], len(labels) + branches]), make_label)
    padding = len(merged.labels)  # sorts last
    terms = np.full(stars.shape, padding, np.int32)
    terms[:, 0] = merged.codes[: len(stars)]
    terms[star_indices, slots + 1] = merged.codes[len(stars) :]
    terms[:, 1:].sort(axis=1)
    terms[terms == padding] = -1
    get_atoms = partial(_find_fragment_atoms, stars, neighbourhoods, row_of)
    return OccurrenceList(len(graphs), merged.labels, graphs.molecule_indices[stars[:, 0]], terms, get_atoms)


def _find_fragment_atoms(stars: np.ndarray, neighbourhoods: np.ndarray, row_of: np.ndarray) -> np.ndarray:
    """Return each fragment's centre and then its other atoms once each, padded with -1."""
    heads = stars[:, 1:]
    rows = np.where(heads >= 0, row_of[heads], -1)
    leaves = np.where(rows[:, :, None] >= 0, neighbourhoods[rows, 1:], -1)
    others = np.column_stack((heads, *leaves.transpose(1, 0, 2)))
    others[others == stars[:, :1]] = -1
    others.sort(axis=1)
    others[:, 1:][others[:, 1:] == others[:, :-1]] = -1  # an atom of a small ring is reached twice
    return np.column_stack((stars[:, 0], np.sort(others, axis=1)[:, ::-1]))


FRAGMENT = Family(
    key="fragment",
    kind=TermKind.ATOM_ENVIRONMENT,
    search=_list_fragments,
    format_name=_format_fragment,
    description="the fragment {} (lower case is aromatic, * binds the metal)",
    has_scoped_effects=False,
)
FAMILIES = [FRAGMENT]
