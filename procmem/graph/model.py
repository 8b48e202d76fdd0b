"""A directed multigraph that keeps every attribute it was read with."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from procmem.jsontext import Json
from procmem.schema import FORMAT_VERSION

START = "START"
END = "END"
NODE_TYPES = ("ACTION", "REASONING", "STATE")
RELATIONS = ("LEADS_TO", "TRIGGERS", "PROVIDES_INPUT_FOR", "CONVERGES_TO", "DEPENDS_ON")
ORIGINS = ("observed", "inferred", "model", "human")
EDGE_TEXTS = ("condition", "guidance", "pitfalls")
TEXTS = ("description", *EDGE_TEXTS)


class EdgeId(NamedTuple):
    source: str
    target: str
    key: str = "LEADS_TO"

    def __str__(self) -> str:
        return f"{self.source} -> {self.target}" + ("" if self.key == "LEADS_TO" else f" [{self.key}]")


@dataclass(frozen=True)
class Graph:
    """Nodes and edges by id, each with its attributes.

    Ids are text here. Where the file has an integer, it stays among the attributes as `id` or `key`.
    """

    meta: Json = field(default_factory=dict)
    nodes: dict[str, Json] = field(default_factory=dict)
    edges: dict[EdgeId, Json] = field(default_factory=dict)
    extra: Json = field(default_factory=dict)

    @property
    def is_procedure(self) -> bool:
        return bool(self.meta.get("kind", "procedure") == "procedure")

    def attributes(self, subject: str | EdgeId) -> Json | None:
        """Those of a node or an edge; None if the graph does not have it."""
        return self.edges.get(subject) if isinstance(subject, EdgeId) else self.nodes.get(subject)

    def is_action(self, node: str) -> bool:
        return node not in (START, END) and self.nodes[node].get("type", "ACTION") == "ACTION"

    def flow(self) -> list[EdgeId]:
        """The edges that a run can follow. DEPENDS_ON points back at what must come first."""
        return [edge for edge, attributes in self.edges.items() if attributes.get("relation") != "DEPENDS_ON"]

    def aliases(self) -> dict[str, str]:
        """For each action that was merged into another, the node that now stands for it."""
        return {
            str(alias): node
            for node, attributes in sorted(self.nodes.items())
            if isinstance(attributes.get("aliases"), list)
            for alias in attributes["aliases"]
            if str(alias) not in self.nodes
        }

    def unreachable(self) -> set[str]:
        return self.nodes.keys() - reach(START, ((e.source, e.target) for e in self.flow())) - {END}

    def dead_ends(self) -> set[str]:
        """Nodes with no way to END. The START of a bare skeleton is not one."""
        stuck = self.nodes.keys() - reach(END, ((e.target, e.source) for e in self.flow()))
        return stuck if self.nodes.keys() - {START, END} else set()

    def stranded(self) -> set[str]:
        return (self.unreachable() | self.dead_ends()) - {START, END}


def reach(origin: str, pairs: Iterable[tuple[str, str]]) -> set[str]:
    # Not networkx.descendants: importing networkx would double the time that `validate` takes.
    following = defaultdict(list)
    for source, target in pairs:
        following[source].append(target)
    seen, frontier = {origin}, [origin]
    while frontier:
        fresh = set(following[frontier.pop()]) - seen
        seen |= fresh
        frontier.extend(fresh)
    return seen


def text_of(attributes: Json, name: str) -> str:
    value = attributes.get(name)
    return value if isinstance(value, str) else ""


def with_skeleton(graph: Graph) -> Graph:
    """The graph, with whatever it lacks of a procedure graph's header, START and END."""
    skeleton = {
        START: {"type": "STATE", "description": "The task has been given."},
        END: {"type": "STATE", "description": "The task is done."},
    }
    meta = {"format_version": FORMAT_VERSION, "kind": "procedure"}
    return Graph(meta | graph.meta, skeleton | graph.nodes, graph.edges, graph.extra)
