"""Readers for GML and GraphML.

GML has its own parser because networkx's is about ten times slower and rejects repeated node labels, such as
element symbols.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from html import unescape
from typing import Any

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.formats.comments import parse_record_fields
from pathboost.molecules.io.graphs import flatten_attributes, from_graph
from pathboost.molecules.io.records import Record, split_into_blocks
from pathboost.molecules.molecule import Molecule

_GRAPH_START = re.compile(r"[ \t]*graph\s*(\[|$)")
_COMMENT = re.compile(r'("[^"]*")|#.*')
_NON_ATTRIBUTE_KEYS = ("id", "source", "target", "key", "graphics", "LabelGraphics")
_MAX_DEPTH = 20
# networkx does not validate GraphML, so malformed input surfaces as any of these.
_MALFORMED_GRAPHML_ERRORS = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


def read_gml(lines: Iterator[str]) -> Iterator[Record]:
    """Yield one record per `graph [ ... ]` block."""
    blocks = split_into_blocks(lines, lambda line, _: "graph" in line and _GRAPH_START.match(line))
    texts = ("".join(block) for _, block in blocks)
    # The text before the first graph has no bracket, only Creator and Version.
    for number, text in enumerate((text for text in texts if "[" in text), 1):
        yield Record(row=f"graph {number}", parser=_parse_gml, content=text)


def _parse_gml(record: Record) -> Molecule:
    graph = _parse_blocks(record.content).get("graph")
    if not isinstance(graph, dict):
        raise InputError("there is no 'graph [ ... ]' in the file")
    nodes, edges = (_as_block_list(graph.pop(key, [])) for key in ("node", "edge"))
    ids = [_get_node_id(node, "id") for node in nodes]
    ends = [(_get_node_id(edge, "source"), _get_node_id(edge, "target")) for edge in edges]
    for block in (*nodes, *edges):
        for key in _NON_ATTRIBUTE_KEYS:
            block.pop(key, None)
    edge_triples = [(*pair, edge) for pair, edge in zip(ends, edges, strict=True)]
    return _apply_graph_attributes(
        from_graph(list(zip(ids, nodes, strict=True)), edge_triples, record.notes), graph, record
    )


def _apply_graph_attributes(molecule: Molecule, attributes: dict[str, Any], record: Record) -> Molecule:
    """Store graph `attributes` in `record.fields`, and return `molecule` with their charge and multiplicity."""
    fields = {
        key: value for key, value in flatten_attributes(attributes) if key not in ("directed", "multigraph")
    }
    record.fields.update({"id" if key == "meta_data.id" else key: value for key, value in fields.items()})
    record.title = str(fields.get("label", ""))
    charge, multiplicity = parse_record_fields(record)
    return replace(molecule, charge=charge, multiplicity=multiplicity)


def _as_block_list(value: Any) -> list[dict[str, Any]]:
    """Return the value of a `node` or `edge` key as a list of dictionaries."""
    blocks = value if isinstance(value, list) else [value]
    if not all(isinstance(block, dict) for block in blocks):
        raise InputError("each node and edge must be followed by '[ ... ]'")
    return blocks


def _get_node_id(block: dict[str, Any], key: str) -> Any:
    if not isinstance(block.get(key), int | float | str):
        raise InputError(f"a node or an edge lacks its one '{key}'")
    return block[key]


def _split_tokens(text: str) -> list[str]:
    """Split `text` into words, brackets and strings. A string token keeps its opening quotation mark."""
    parts = (_COMMENT.sub(r"\1", text) if "#" in text else text).split('"')
    if len(parts) % 2 == 0:
        raise InputError("a quotation mark is never closed")
    tokens = []
    for unquoted, string in zip(parts[::2], [*parts[1::2], None], strict=True):
        tokens += unquoted.replace("[", " [ ").replace("]", " ] ").split()
        if string is not None:
            tokens.append('"' + string)
    return tokens


def _parse_blocks(text: str) -> dict[str, Any]:
    """Parse GML into nested dictionaries, in which a repeated key maps to a list."""
    block: dict[str, Any] = {}
    parents: list[dict[str, Any]] = []
    tokens = iter(_split_tokens(text))
    for key in tokens:
        if key == "]" and parents:
            block = parents.pop()
            continue
        token = next(tokens, "]")
        if token == "]" or (not key[0].isalpha() and key[0] != "_"):
            raise InputError(f"expected a key and its value, but found {quote_value(key)}")
        value: Any = {} if token == "[" else _parse_scalar(token)
        if key not in block:
            block[key] = value
        elif isinstance(block[key], list):
            block[key].append(value)
        else:
            block[key] = [block[key], value]
        if isinstance(value, dict):
            parents.append(block)
            block = value
            if len(parents) > _MAX_DEPTH:
                raise InputError(f"brackets are nested more than {_MAX_DEPTH} deep")
    if parents:
        raise InputError("the file is cut short: a '[' is never closed")
    return block


def _parse_scalar(token: str) -> int | float | str:
    if token[0] == '"':
        return unescape(token[1:]) if len(token) < 4000 else token[1:]
    try:
        return int(token) if token.isdecimal() and len(token) < 19 else float(token)
    except ValueError:
        return token


def read_graphml(lines: Iterator[str]) -> Iterator[Record]:
    """Yield one record per graph in a GraphML document."""
    from xml.etree.ElementTree import ParseError

    from networkx import NetworkXError
    from networkx.readwrite.graphml import GraphMLReader

    text = "".join(line for _, block in split_into_blocks(lines, lambda *_: False) for line in block)
    text = text.lstrip().replace("<graphml>", f'<graphml xmlns="{GraphMLReader.NS_GRAPHML}">', 1)
    if "<!ENTITY" in text:
        raise InputError("GraphML that defines its own XML entities is not read")
    try:
        with warnings.catch_warnings(action="ignore"):  # warnings about ports and untyped keys
            graphs = list(GraphMLReader()(string=text))
    except (ParseError, NetworkXError, *_MALFORMED_GRAPHML_ERRORS) as error:
        raise InputError(f"the GraphML cannot be read ({error})") from error
    for number, graph in enumerate(graphs, 1):
        yield Record(row=f"graph {number}", parser=_parse_graphml, content=graph)


def _parse_graphml(record: Record) -> Molecule:
    graph = record.content
    node_defaults, edge_defaults = (graph.graph.pop(key, {}) for key in ("node_default", "edge_default"))
    nodes = [(node, node_defaults | values) for node, values in graph.nodes(data=True)]
    edges = [(a, b, edge_defaults | values) for a, b, values in graph.edges(data=True)]
    for _, _, values in edges:
        values.pop("id", None)
    return _apply_graph_attributes(from_graph(nodes, edges, record.notes), graph.graph, record)
