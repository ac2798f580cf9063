"""Reader for the TUDataset format, which stores a set of graphs in DS_A.txt, DS_graph_indicator.txt and more."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pathboost.exceptions import InputError
from pathboost.molecules.io.limits import check_size
from pathboost.molecules.io.records import Record
from pathboost.molecules.io.sources import Source
from pathboost.molecules.molecule import Molecule

_FILE_NAME = re.compile(
    r"(.*)_(A|graph_indicator|(?:graph|node|edge)_(?:labels|attributes)|label_readme)\.txt(\.\w+)?"
)

type FilesByPart = dict[str, Source]


def group_dataset_files(files: list[Source]) -> dict[str, FilesByPart]:
    """Group TU files by data set name, and then by part, such as "A" or "node_labels"."""
    datasets: dict[str, FilesByPart] = defaultdict(dict)
    for source in files:
        if match := _FILE_NAME.fullmatch(source.name):
            datasets[match[1]][match[2]] = source
    # "ligands_A.txt" by itself is more likely a table.
    return {name: parts for name, parts in datasets.items() if len(parts) > 1 or "A" not in parts}


def read_records(name: str, parts: FilesByPart) -> Iterator[Record]:
    """Yield one record per graph. Node labels are kept as strings, even if they resemble atomic numbers."""
    for part in ("A", "graph_indicator"):
        if part not in parts:
            raise InputError(f"the TU data set lacks its file {name}_{part}.txt")
    graph_ids = _load_matrix(parts["graph_indicator"], np.int64)[:, 0]
    edges = _load_matrix(parts["A"], np.int64) - 1
    if edges.shape[1] != 2 or edges.min() < 0 or edges.max() >= len(graph_ids):
        raise InputError(
            f"each line of {parts['A'].name} must be two node numbers from 1 to {len(graph_ids):,}"
        )
    if (graph_ids[edges[:, 0]] != graph_ids[edges[:, 1]]).any():
        raise InputError(f"an edge in {parts['A'].name} joins two different graphs")
    if graph_ids.min() < 1 or graph_ids.max() > len(graph_ids):
        raise InputError(f"{parts['graph_indicator'].name} must number the graphs from 1")
    node_columns = _load_attribute_columns(parts, "node", len(graph_ids))
    edge_columns = _load_attribute_columns(parts, "edge", len(edges))
    graph_columns = _load_attribute_columns(parts, "graph", graph_ids.max())
    labels = next(
        (column for key, column in node_columns.items() if key.startswith("label")),
        np.full(len(graph_ids), "node"),
    )

    # Each edge is listed in both directions.
    edges = np.sort(edges, axis=1)
    unique_edges = np.unique(edges[:, 0] * len(graph_ids) + edges[:, 1], return_index=True)[1]
    unique_edges = unique_edges[edges[unique_edges, 0] != edges[unique_edges, 1]]
    groups = zip(
        _group_by_graph(graph_ids, graph_ids.max()),
        _group_by_graph(graph_ids[edges[unique_edges, 0]], graph_ids.max()),
        strict=True,
    )
    for number, (nodes, graph_edges) in enumerate(groups, 1):
        record = Record(row=f"graph {number}", name=f"{name.rpartition('/')[2]}_{number}", title=str(number))
        record.fields = {
            key.replace("attribute", "target"): column.item(number - 1)
            for key, column in graph_columns.items()
        }
        record.parser = _get_validated_molecule
        record.content = Molecule(
            np.zeros(len(nodes), np.uint8),
            np.searchsorted(nodes, edges[unique_edges[graph_edges]]).astype(np.int32),
            labels=tuple(labels[nodes].tolist()),
            node_attributes={key: column[nodes] for key, column in node_columns.items()},
            edge_attributes={key: column[unique_edges[graph_edges]] for key, column in edge_columns.items()},
        )
        yield record


def _get_validated_molecule(record: Record) -> Molecule:
    """Return the molecule in `record.content` after checking it against the size limits."""
    check_size(record.content.n_atoms, len(record.content.bonds))
    return record.content


def _group_by_graph(graph_ids: np.ndarray, n_graphs: int) -> list[np.ndarray]:
    """Return, for each graph id from 1 to `n_graphs`, the indices at which `graph_ids` has it."""
    order = np.argsort(graph_ids, kind="stable")
    return [order[a:b] for a, b in pairwise(np.searchsorted(graph_ids[order], np.arange(1, n_graphs + 2)))]


def _load_matrix(source: Source, dtype: type) -> np.ndarray:
    lines = [line.replace(",", " ") for line in source.iter_lines() if line.strip(", \t\n")]
    if not lines:
        raise InputError(f"{source.name} is empty")
    try:
        return np.loadtxt(lines, dtype, ndmin=2, comments=None)
    except ValueError as error:
        raise InputError(
            f"{source.name} must hold the same count of numbers on each line ({error})"
        ) from error


def _load_attribute_columns(parts: FilesByPart, level: str, row_count: int) -> dict[str, np.ndarray]:
    """Return the label and attribute columns of `level`, which is "node", "edge" or "graph"."""
    columns = {}
    for kind, dtype in (("label", str), ("attribute", float)):
        if source := parts.get(f"{level}_{kind}s"):
            values = _load_matrix(source, dtype)
            if len(values) != row_count:
                raise InputError(f"{source.name} has {len(values):,} lines for {row_count:,} {level}s")
            for index, column in enumerate(values.T):
                columns[kind if values.shape[1] == 1 else f"{kind}_{index}"] = column
    return columns
