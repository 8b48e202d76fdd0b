"""The one writer of graph files: the same graph always gives the same bytes."""

from typing import Any

from procmem.graph.model import END, START, TEXTS, Graph
from procmem.jsontext import Json, encode, indented

_FIRST = ("id", "source", "target", "key", "type", "relation", *TEXTS, "aliases", "origin", "fingerprint")
_RANK = {name: rank for rank, name in enumerate(_FIRST)}


def node_order(node: str) -> tuple[int, str]:
    """START, then the rest by name, then END."""
    return {START: 0, END: 2}.get(node, 1), node


def write_graph(graph: Graph) -> bytes:
    import networkx as nx

    ids = {node: attributes.get("id", node) for node, attributes in graph.nodes.items()}
    network: nx.MultiDiGraph[Any] = nx.MultiDiGraph()
    network.graph.update(_sorted(graph.meta))
    network.add_nodes_from((ids[node], graph.nodes[node]) for node in sorted(graph.nodes, key=node_order))
    for edge in sorted(graph.edges, key=lambda e: (node_order(e.source), node_order(e.target), e.key)):
        attributes = graph.edges[edge]
        source, target, key = ids[edge.source], ids[edge.target], attributes.get("key", edge.key)
        network.add_edge(source, target, key)
        network[source][target][key].update(attributes)
    data = nx.node_link_data(network, edges="edges")
    for part in ("nodes", "edges"):
        data[part] = [_arranged(entry) for entry in data[part]]
    return encode(indented(data | _sorted(graph.extra)))


def _arranged(entry: Json) -> Json:
    names = sorted(entry, key=lambda name: (_RANK.get(name, len(_RANK)), name))
    return {name: _sorted(entry[name]) for name in names}


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
