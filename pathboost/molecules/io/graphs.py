"""Conversion of attributed graphs to `Molecule`, with detection of element and label attributes."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.fragments import remove_counterions_and_solvent
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import NUMBER_OF
from pathboost.molecules.formats.symbols import parse_atomic_number
from pathboost.molecules.io.limits import MAX_COLUMNS, check_size
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.normalization import (
    add_hydrogens,
    build_rdkit_mol,
    count_missing_hydrogens,
    is_geometry,
)
from pathboost.molecules.tables.column_detection import normalize_title
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number

if TYPE_CHECKING:
    import networkx as nx

type Attributes = Mapping[Any, Any]
type Columns = dict[str, np.ndarray]

_ELEMENT_NAME = re.compile(r"(atom(ic)? ?)?(element|elem|symbol)|atomic ?(number|num|no)|proton number")
_LABEL_NAME = re.compile(r"(node |atom )?(label|type|name|kind|category|colou?r)|atom|species")
_HYDROGEN_COUNT_NAME = re.compile(
    r"h ?count|hydrogen count|(n|num|total|implicit|total num|num implicit) ?(hs?|hydrogens)|hydrogens"
)
_BOND_ORDER_NAME = re.compile(r"(bond ?)?(order|type)|label")
_FORMAL_CHARGE_NAME = re.compile(r"(formal ?)?charge")
_POSITION_NAME = re.compile(r"(node )?(pos|position|coords?|coordinates|xyz) 0")
# Names, SMILES symbols, and the numeric codes of molfiles and RDKit.
_BOND_ORDERS = {
    **dict.fromkeys(("dative", "coordinate", "0", "9"), 0),
    **dict.fromkeys(("single", "-", "1"), 1),
    **dict.fromkeys(("aromatic", "ar", ":", "1.5", "4", "12"), 1.5),
    **dict.fromkeys(("double", "=", "2"), 2),
    **dict.fromkeys(("triple", "#", "3"), 3),
}


def from_networkx(graph: nx.Graph, notes: list[str]) -> Molecule:
    """Convert any kind of networkx graph. Direction, loops and parallel edges are dropped."""
    nodes = list(graph.nodes(data=True))
    molecule = from_graph(nodes, list(graph.edges(data=True)), notes)
    values = dict(flatten_attributes(graph.graph))
    return replace(molecule, name=cell_to_text(values.get("name")), values=values)


def from_graph(
    nodes: Sequence[tuple[Any, Attributes]], edges: Sequence[tuple[Any, Any, Attributes]], notes: list[str]
) -> Molecule:
    """Build a molecule if the nodes have elements, or else a graph labelled by a categorical attribute.

    `nodes` holds (id, attributes) and `edges` holds (id, id, attributes). Warnings are appended to `notes`.
    """
    check_size(len(nodes), len(edges))
    node_indices = {node: index for index, (node, _) in enumerate(nodes)}
    if len(node_indices) < len(nodes):
        raise InputError("two nodes have the same id")
    attributes_by_bond: dict[tuple[int, int], Attributes] = {}
    for first, second, attributes in edges:
        if first not in node_indices or second not in node_indices:
            raise InputError(
                f"the edge from {quote_value(first)} to {quote_value(second)} names a node that is not listed"
            )
        lower, upper = sorted((node_indices[first], node_indices[second]))
        if lower != upper:
            attributes_by_bond.setdefault((lower, upper), attributes)
    bonds = np.array(list(attributes_by_bond), np.int32).reshape(-1, 2)
    node_columns = _build_attribute_columns([attributes for _, attributes in nodes])
    edge_columns = _build_attribute_columns(list(attributes_by_bond.values()))
    graph = Molecule(
        np.zeros(len(nodes), np.uint8), bonds, node_attributes=node_columns, edge_attributes=edge_columns
    )
    numbers = _detect_atomic_numbers(node_columns)
    if numbers is None:
        return replace(graph, labels=_choose_node_labels(node_columns, nodes[0][1]))
    if "label" in node_columns and _is_enumeration(node_columns["label"]):
        del node_columns["label"]
    coordinates = _pop_coordinates(node_columns)
    if coordinates is not None and not is_geometry(numbers, bonds, coordinates, 1 not in numbers):
        coordinates = None
    molecule = replace(graph, numbers=numbers, coordinates=coordinates)
    molecule = add_hydrogens(molecule, _count_implicit_hydrogens(molecule, notes))
    return remove_counterions_and_solvent(molecule, notes)


def flatten_attributes(attributes: Attributes, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield (name, scalar) pairs, naming nested mapping items `outer.inner` and list items `name_0`."""
    for key, value in attributes.items():
        if isinstance(value, str | float | int):
            yield f"{prefix}{key}", value
        elif depth > 3:
            continue
        elif isinstance(value, Mapping):
            yield from flatten_attributes(value, f"{prefix}{key}.", depth + 1)
        elif isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
            yield from flatten_attributes(dict(enumerate(value)), f"{prefix}{key}_", depth + 1)
        elif value is not None:
            yield f"{prefix}{key}", value.item() if isinstance(value, np.generic | np.ndarray) else str(value)


def _build_attribute_columns(items: list[Attributes]) -> Columns:
    """Convert per-node or per-edge attributes to one float or string array per attribute name."""
    rows = [dict(flatten_attributes(item)) for item in items]
    names = dict.fromkeys(chain.from_iterable(rows))
    if len(names) > MAX_COLUMNS or len(names) * len(rows) > 1000 * MAX_COLUMNS:
        raise InputError(f"the graph has too many different attributes ({len(names):,})")
    columns = {}
    for name in map(sys.intern, names):  # one string for all graphs, which saves memory and comparisons
        cells = [row.get(name) for row in rows]
        try:
            columns[name] = np.array(cells, float) if str not in map(type, cells) else _to_categorical(cells)
        except ValueError, OverflowError:
            columns[name] = _to_categorical(cells)
    return columns


def _to_categorical(cells: list[Any]) -> np.ndarray:
    return np.array([cell[:200] if isinstance(cell, str) else cell_to_text(cell) for cell in cells], str)


def _to_texts(column: np.ndarray) -> list[str]:
    return column.tolist() if column.dtype.kind == "U" else list(map(cell_to_text, column.tolist()))


@lru_cache(maxsize=4096)
def _normalize_attribute_name(name: str) -> str:
    return normalize_title(name).removeprefix("feature ")


def _match_attribute_names(columns: Mapping[str, np.ndarray], pattern: re.Pattern[str]) -> list[str]:
    return [name for name in columns if pattern.fullmatch(_normalize_attribute_name(name))]


def _detect_atomic_numbers(columns: Columns) -> np.ndarray | None:
    """Return uint8 atomic numbers from the first attribute that holds elements, or None if none does."""
    element_names = _match_attribute_names(columns, _ELEMENT_NAME)
    z_names = [name for name in ("Z", "z") if name in columns and not {"x", "X"} & set(columns)]
    for name in element_names + z_names:
        numbers = [parse_atomic_number(text.strip()) for text in _to_texts(columns[name])]
        if all(numbers):
            return np.array(numbers, np.uint8)
        if any(numbers) and name in element_names and _normalize_attribute_name(name) != "symbol":
            unknown_value = _to_texts(columns[name])[numbers.index(0)]
            raise InputError(f"node {numbers.index(0)} has the unknown {name} {quote_value(unknown_value)}")
    # A generic label must be a symbol, not a number. Labels drawn only from "B", "C" and "F" are categories.
    for name in _match_attribute_names(columns, _LABEL_NAME):
        symbols = [re.sub(r"\d+$|\..*", "", text.strip()) for text in _to_texts(columns[name])]
        symbols = [symbol.capitalize() if symbol.isupper() else symbol for symbol in symbols]
        is_generic = set(symbols) <= set("BCF")
        if NUMBER_OF.keys() >= set(symbols) and not (is_generic or _is_enumeration(columns[name])):
            return np.array([NUMBER_OF[symbol] for symbol in symbols], np.uint8)
    return None


def _is_enumeration(column: np.ndarray) -> bool:
    """Return whether the values merely enumerate the nodes, as "0", "1", "2" or "n1", "n2", "n3" do."""
    texts = _to_texts(column)
    is_numbered = len({text.rstrip("0123456789") for text in texts}) == 1 and texts[0][-1:].isdigit()
    return is_numbered and len(set(texts)) == len(texts) >= (2 if column.dtype.kind == "U" else 8)


def _choose_node_labels(columns: Columns, first_node: Attributes) -> tuple[str, ...]:
    """Return the values of the best categorical attribute as node labels.

    Attributes are ranked by name and dtype, not by value, so all graphs of a data set use the same one.
    """
    integer_names = {name for name, value in flatten_attributes(first_node) if isinstance(value, int)}
    label_names = _match_attribute_names(columns, _LABEL_NAME)
    label_names += _match_attribute_names(columns, _ELEMENT_NAME)
    discrete_names = {*integer_names, *label_names}
    names = [name for name, column in columns.items() if column.dtype.kind == "U" or name in discrete_names]
    names = [name for name in names if not _is_enumeration(columns[name])]
    if not names:
        raise InputError("the nodes have no element or atomic number, and no other label than their indices")
    best_name = min(names, key=lambda name: (name not in label_names, columns[name].dtype.kind != "U", name))
    return tuple(_to_texts(columns[best_name]))


def _pop_coordinates(columns: Columns) -> np.ndarray | None:
    """Remove the x, y and z attributes from `columns` and return them with shape (nodes, 3), or None."""
    prefixes = [name[:-1] for name in _match_attribute_names(columns, _POSITION_NAME)]
    candidate_names = [[f"{prefix}{axis}" for axis in range(3)] for prefix in prefixes]
    for names in (*candidate_names, list("xyz"), list("XYZ")):
        if all(name in columns and columns[name].dtype.kind == "f" for name in names):
            return np.column_stack([columns.pop(name) for name in names])
    return None


def _find_integer_attribute(columns: Mapping[str, np.ndarray], pattern: re.Pattern[str]) -> np.ndarray | None:
    """Return the first column whose name matches `pattern` and whose values are integers in [-12, 12]."""
    for name in _match_attribute_names(columns, pattern):
        values = np.array([parse_number(text) if text else 0 for text in _to_texts(columns[name])], float)
        if (np.abs(values) <= 12).all() and (values % 1 == 0).all():
            return values.astype(int)
    return None


def _count_implicit_hydrogens(molecule: Molecule, notes: list[str]) -> np.ndarray:
    """Return each atom's number of implicit hydrogens, from a count attribute or else from bond orders."""
    numbers = molecule.numbers
    bonds = molecule.bonds
    hydrogen_neighbours = bonds[numbers[bonds[:, ::-1]] == 1]
    if (counts := _find_integer_attribute(molecule.node_attributes, _HYDROGEN_COUNT_NAME)) is not None:
        return np.maximum(0, counts - np.bincount(hydrogen_neighbours, minlength=len(numbers)))
    zero_counts = np.zeros(len(numbers), int)
    if 6 in numbers[hydrogen_neighbours]:  # one explicit C-H bond implies that all hydrogens are explicit
        return zero_counts
    for name in _match_attribute_names(molecule.edge_attributes, _BOND_ORDER_NAME):
        orders = [_BOND_ORDERS.get(text.lower(), -1) for text in _to_texts(molecule.edge_attributes[name])]
        if -1 not in orders:
            mol = build_rdkit_mol(numbers, dict(zip(map(tuple, bonds.tolist()), orders, strict=True)))
            charges = _find_integer_attribute(molecule.node_attributes, _FORMAL_CHARGE_NAME)
            for atom, charge in enumerate([] if charges is None else charges.tolist()):
                mol.GetAtomWithIdx(atom).SetFormalCharge(charge)
            return count_missing_hydrogens(mol, notes)
    if (numbers[bonds] == 6).all(axis=1).any():
        notes.append(
            "the graph has no hydrogens on carbon, and no hydrogen counts or bond orders to add them from"
        )
    return zero_counts
