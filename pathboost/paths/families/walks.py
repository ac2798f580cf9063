"""Path families: paths that start at an anchor, and paths within the ligands."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pathboost.paths.graphs import Graphs
from pathboost.paths.labels import Labelling
from pathboost.paths.search import Label, PathRules, PathSearch
from pathboost.paths.terms import Family, TermKind

ANY_METAL = Label("M", "M")
_DESCRIPTIONS = {
    TermKind.METAL_PATH: "the path {} leaving the metal",
    TermKind.SHARED_PATH: "the path {} leaving any metal",
    TermKind.LIGAND_PATH: "the chain {} anywhere in a ligand",
}


def search_from_anchors(
    graphs: Graphs, labelling: Labelling, allowed_atoms: np.ndarray, max_length: int, shared: bool = False
) -> PathSearch:
    """Return a search for the paths that start at an anchor and continue through the mask `allowed_atoms`.

    If `shared`, paths start only at metals, and the first label is ANY_METAL.
    """
    head_codes = labelling.mask_codes(graphs.is_anchor)
    if shared:
        head_codes = np.where(
            graphs.is_anchor & graphs.is_metal, np.int32(len(labelling.labels)), np.int32(-1)
        )
    max_length = min(max_length, graphs.inputs.max_path_length)
    rules = PathRules(head_codes, labelling.mask_codes(allowed_atoms), max_length)
    return PathSearch(graphs.batch, [*labelling.labels, ANY_METAL], rules)


def search_within_ligands(graphs: Graphs, labelling: Labelling, max_length: int) -> PathSearch:
    """Return a search for the undirected paths through the skeleton atoms that are not anchors."""
    codes = labelling.mask_codes(graphs.is_skeleton & ~graphs.is_anchor)
    rules = PathRules(codes, codes, min(max_length, graphs.inputs.max_path_length), undirected=True)
    return PathSearch(graphs.batch, labelling.labels, rules)


def _search_element_paths(graphs: Graphs, shared: bool = False) -> PathSearch:
    all_atoms = np.ones_like(graphs.is_anchor)
    return search_from_anchors(graphs, graphs.elements, all_atoms, graphs.inputs.max_path_length, shared)


def _search_typed_paths(graphs: Graphs, max_length: int, shared: bool = False) -> PathSearch:
    return search_from_anchors(graphs, graphs.types, graphs.is_skeleton, max_length, shared)


def make_path_family(key: str, kind: TermKind, search: Callable[[Graphs], PathSearch]) -> Family:
    """Return a family of paths with names such as "Pt-N-C". `kind` is one of PATH_KINDS."""
    return Family(
        key=key,
        kind=kind,
        search=search,
        format_name="-".join,
        description=_DESCRIPTIONS[kind],
        has_scoped_effects=kind is TermKind.METAL_PATH,
        is_metal_specific=kind is TermKind.METAL_PATH,
    )


def _make_ligand_family(key: str, get_labelling: Callable[[Graphs], Labelling], max_length: int) -> Family:
    return make_path_family(
        key,
        TermKind.LIGAND_PATH,
        lambda graphs: search_within_ligands(graphs, get_labelling(graphs), max_length),
    )


ANCHORED = make_path_family(
    "anchored", TermKind.METAL_PATH, _search_element_paths
)  # the published algorithm's
FAMILIES = [
    ANCHORED,
    make_path_family("shared", TermKind.SHARED_PATH, partial(_search_element_paths, shared=True)),
    make_path_family("anchored typed", TermKind.METAL_PATH, partial(_search_typed_paths, max_length=5)),
    make_path_family(
        "shared typed", TermKind.SHARED_PATH, partial(_search_typed_paths, max_length=6, shared=True)
    ),
    _make_ligand_family("ligand", lambda graphs: graphs.elements, max_length=6),
    _make_ligand_family("ligand typed", lambda graphs: graphs.types, max_length=5),
    _make_ligand_family("ligand detailed", lambda graphs: graphs.detailed_types, max_length=3),
]
