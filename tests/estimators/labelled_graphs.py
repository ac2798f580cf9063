"""Random graphs that are not molecules, with a planted signal."""

import networkx as nx
import numpy as np

RECIPES = ["enriched", "classic", "attributes", "trees"]


def make_random_graphs(graph_count, seed=0, hub="hub"):
    """Generate trees rooted at node 0. Each node has a `kind`, a `side` and a `mass`, and each edge a `width`."""
    generator = np.random.default_rng(seed)
    graphs = []
    for _ in range(graph_count):
        graph = nx.Graph()
        for node in range(generator.integers(6, 13)):
            kind = str(generator.choice(["red", "green", "blue"])) if node else hub
            graph.add_node(node, kind=kind, side=int(generator.integers(2)), mass=generator.normal())
            if node:
                graph.add_edge(
                    node, 0 if node < 5 else int(generator.integers(1, node)), width=generator.uniform(1, 2)
                )
        graphs.append(graph)
    return graphs


def count_hub_neighbours(graphs, value="red", attribute="kind"):
    """Count, in each graph, the neighbours of node 0 whose `attribute` equals `value`."""
    return np.array(
        [sum(graph.nodes[node][attribute] == value for node in graph[0]) for graph in graphs], float
    )
