"""Edmonds' blossom algorithm for maximum matching, compiled because networkx's is too slow to run per molecule."""

import numpy as np

from pathboost.jit import subroutine


@subroutine
def augment_matching(
    root: int, offsets: np.ndarray, neighbours: np.ndarray, partners: np.ndarray, allowed: np.ndarray
) -> None:
    """Match the free vertex `root` if an alternating path leads from it to a free vertex that is `allowed`.

    Vertex `v` is adjacent to `neighbours[offsets[v]:offsets[v + 1]]` (both int64). `partners`, int64 of shape
    (n_vertices,), holds each vertex's match or -1 and is updated in place; a matched vertex stays matched.
    `allowed` is bool of shape (n_vertices,).
    """
    has_matched_neighbour = False
    for other in neighbours[offsets[root] : offsets[root + 1]]:
        has_matched_neighbour |= partners[other] >= 0
        if partners[other] < 0 and allowed[other]:
            partners[root] = other
            partners[other] = root
            return
    if not has_matched_neighbour:
        return
    vertex_count = len(partners)
    parents = np.full(vertex_count, -1)
    bases = np.arange(vertex_count)
    queued = np.zeros(vertex_count, np.bool_)
    queue = np.full(vertex_count, root)
    tail = 1
    head = 0
    queued[root] = True
    while head < tail:
        vertex = queue[head]
        head += 1
        for other in neighbours[offsets[vertex] : offsets[vertex + 1]]:
            if bases[vertex] == bases[other] or partners[vertex] == other:
                continue
            if other == root or (partners[other] >= 0 and parents[partners[other]] >= 0):
                for member in _contract_blossom(vertex, other, partners, parents, bases):
                    if not queued[member]:
                        queued[member] = True
                        queue[tail] = member
                        tail += 1
            elif parents[other] < 0 and partners[other] >= 0:
                parents[other] = vertex
                queued[partners[other]] = True
                queue[tail] = partners[other]
                tail += 1
            elif parents[other] < 0 and allowed[other]:
                parents[other] = vertex
                # Flip the matched and unmatched edges along the augmenting path.
                while other >= 0:
                    previous = partners[parents[other]]
                    partners[other] = parents[other]
                    partners[parents[other]] = other
                    other = previous
                return


@subroutine
def _contract_blossom(
    a: int, b: int, partners: np.ndarray, parents: np.ndarray, bases: np.ndarray
) -> np.ndarray:
    """Contract the odd cycle that the edge a–b closes, and return its vertices.

    `parents` (the search tree) and `bases` (each vertex's blossom base) are int64 of shape (n_vertices,), and are
    updated in place.
    """
    marked = np.zeros(len(bases), np.bool_)
    base = bases[a]
    marked[base] = True
    while partners[base] >= 0:
        base = bases[parents[partners[base]]]
        marked[base] = True
    base = bases[b]
    while not marked[base]:
        base = bases[parents[partners[base]]]
    marked[:] = False
    for vertex, child in ((a, b), (b, a)):
        while bases[vertex] != base:
            marked[bases[vertex]] = marked[bases[partners[vertex]]] = True
            parents[vertex] = child
            child = partners[vertex]
            vertex = parents[child]
    members = np.flatnonzero(marked[bases])
    bases[members] = base
    return members
