"""Typed edits, and what each does to a graph."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from procmem.graph.authorship import is_models, is_persons, person_had_a_hand, write_texts
from procmem.graph.model import EDGE_TEXTS, END, START, TEXTS, EdgeId, Graph, text_of
from procmem.jsontext import Json, content_hash

# In the order in which a proposal's edits are applied, so that their order in it does not matter.
OPS = (
    "add_node",
    "add_edge",
    "rewrite_node",
    "rewrite_edge",
    "merge_edges",
    "merge_nodes",
    "remove_node",
    "remove_edge",
    "prune",
)
REMOVALS = ("remove_edge", "prune", "remove_node")


class DoesNotApply(Exception):
    """The graph is not as the edit assumes."""


@dataclass(frozen=True)
class Edit:
    """One change to a graph. `fields` are the attributes it sets; `into` is what a merge keeps."""

    op: str
    subject: str | EdgeId
    fields: dict[str, str] = field(default_factory=dict)
    into: str = ""
    why: str = ""
    origin: str = "observed"
    # Attributes that we do not know, so that a reverted node or edge can be restored whole.
    extra: Json = field(default_factory=dict)

    @property
    def texts(self) -> dict[str, str]:
        return {name: text for name, text in self.fields.items() if name in TEXTS}

    @property
    def nodes(self) -> tuple[str, ...]:
        if isinstance(self.subject, EdgeId):
            return self.subject[:2]
        return (self.subject, self.into) if self.into else (self.subject,)

    @property
    def signature(self) -> str:
        """The same for two edits that make the same change, whoever proposes it and why."""
        texts = {name: " ".join(text.lower().split()) for name, text in self.texts.items()}
        return content_hash(["remove_edge" if self.op == "prune" else self.op, self.subject, self.into, texts])

    def __str__(self) -> str:
        verb, _, noun = self.op.partition("_")
        noun = {"node": "step", "nodes": "step"}.get(noun, "transition")
        what = f"{', '.join(sorted(self.fields))} of " if verb == "rewrite" else ""
        return f"{verb} {what}{noun} {self.subject}" + (f" into {self.into}" if self.into else "")

    def to_json(self) -> Json:
        subject = self.subject._asdict() if isinstance(self.subject, EdgeId) else {"id": self.subject}
        optional = {name: value for name, value in (("into", self.into), ("why", self.why)) if value}
        return {"op": self.op, **subject, **self.fields, **optional}


def edit_from_json(data: Json, origin: str) -> Edit:
    """An edit from an entry that fits the proposal schema."""
    subject: str | EdgeId
    if "node" in data["op"]:
        subject, names = data["id"], ["type", "description", "pitfalls"]
    else:
        key = data.get("key") or data.get("relation") or "LEADS_TO"
        subject, names = EdgeId(data["source"], data["target"], str(key)), ["relation", *EDGE_TEXTS]
    sets = data["op"].startswith(("add", "rewrite"))
    fields = {name: data[name] for name in names if sets and data.get(name) is not None}
    return Edit(data["op"], subject, fields, data.get("into") or "", data.get("why") or "", origin)


def aimed(edit: Edit, graph: Graph) -> Edit:
    """The edit with the key that the graph uses, since proposers name edges by their ends and relation."""
    subject = edit.subject
    if not isinstance(subject, EdgeId) or subject in graph.edges:
        return edit
    parallel = [edge for edge in graph.edges if edge[:2] == subject[:2]]
    alike = [edge for edge in parallel if graph.edges[edge].get("relation") == subject.key]
    if edit.op != "add_edge" and subject.key == "LEADS_TO":
        alike = alike or parallel
    return replace(edit, subject=alike[0]) if len(alike) == 1 else edit


def apply(edit: Edit, graph: Graph) -> Graph:
    """The edited graph, which equals the old one if the edit was made before."""
    _edit(edit, result := _copy(graph))
    return result


def apply_all(edits: Iterable[Edit], graph: Graph) -> tuple[Graph, list[Edit]]:
    """The graph with those of the edits that apply, and which they are."""
    result, applied = _copy(graph), []
    for edit in edits:
        with suppress(DoesNotApply):
            _edit(edit, result)
            applied.append(edit)
    return result, applied


def _copy(graph: Graph) -> Graph:
    return replace(graph, nodes=dict(graph.nodes), edges=dict(graph.edges))


def _edit(edit: Edit, graph: Graph) -> None:
    if edit.op != "add_node" and (missing := [node for node in edit.nodes if node not in graph.nodes]):
        raise DoesNotApply(f"there is no step {missing[0]}")
    if isinstance(edit.subject, EdgeId):
        _edit_edge(edit, edit.subject, graph)
    else:
        _edit_node(edit, edit.subject, graph)


def without_nodes(graph: Graph, nodes: set[str]) -> Graph:
    _drop(result := _copy(graph), nodes)
    return result


def without_strays(graph: Graph, before: Graph) -> Graph:
    """The graph without the generated steps that a change from `before` has cut off."""
    stranded = graph.stranded() - before.stranded()
    return without_nodes(graph, {node for node in stranded if not person_had_a_hand(graph.nodes[node])})


def _written(attributes: Json, edit: Edit) -> Json:
    changed = {name: value for name, value in edit.fields.items() if value != text_of(attributes, name)}
    texts = {name: changed.pop(name) for name in TEXTS if name in changed}
    attributes = attributes | edit.extra
    return write_texts(attributes | changed, texts, edit.origin) if texts else attributes | changed


def _edit_node(edit: Edit, node: str, graph: Graph) -> None:
    if edit.op in ("add_node", "rewrite_node"):
        blank = {"type": "ACTION", "description": "", "origin": edit.origin}
        graph.nodes[node] = {"description": ""} | _written(graph.nodes.get(node, blank), edit)
        return
    if {START, END} & set(edit.nodes):
        raise DoesNotApply("START and END cannot be removed or merged")
    if edit.op == "merge_nodes":
        if node == edit.into:
            raise DoesNotApply("a step cannot be merged into itself")
        names = {alias for alias, owner in graph.aliases().items() if owner in edit.nodes} | {node}
        gone = {name: value for name, value in graph.nodes[node].items() if name != "id"}
        graph.nodes[edit.into] = _joined(graph.nodes[edit.into], gone) | {"aliases": sorted(names)}
        _move_edges(graph, lambda end: edit.into if end == node else end)
    _drop(graph, {node})


def _move_edges(graph: Graph, rename: Callable[[str], str]) -> None:
    for edge in sorted(graph.edges):
        moved = EdgeId(rename(edge.source), rename(edge.target), edge.key)
        if moved != edge:
            attributes = graph.edges.pop(edge)
            graph.edges[moved] = _joined(graph.edges[moved], attributes) if moved in graph.edges else attributes


def _edit_edge(edit: Edit, edge: EdgeId, graph: Graph) -> None:
    if edit.op == "add_edge":
        if edge.source == END or edge.target == START:
            raise DoesNotApply("no transition may leave END or enter START")
        blank = {"relation": "LEADS_TO", "origin": edit.origin}
        graph.edges[edge] = _written(graph.edges.get(edge, blank), edit)
    elif edge not in graph.edges:
        raise DoesNotApply(f"there is no transition {edge}")
    elif edit.op == "rewrite_edge":
        graph.edges[edge] = _written(graph.edges[edge], edit)
    elif edit.op == "merge_edges":
        kept = edge._replace(key=edit.into)
        if kept == edge or kept not in graph.edges:
            raise DoesNotApply(f"there is no second transition {kept} to merge it into")
        gone = {name: value for name, value in graph.edges.pop(edge).items() if name != "key"}
        graph.edges[kept] = _joined(graph.edges[kept], gone)
    else:
        before = graph.stranded() if edit.op == "prune" else set()
        del graph.edges[edge]
        if edit.op == "prune":
            _drop(graph, graph.stranded() - before)


def _joined(kept: Json, gone: Json) -> Json:
    """Two nodes or edges as one. No text is lost, and a text is a person's if any part of it was."""
    result = {name: value for name, value in gone.items() if name not in (*TEXTS, "fingerprint", "origin")} | kept
    for name in TEXTS:
        ours, theirs = text_of(kept, name), text_of(gone, name)
        if theirs and theirs not in ours:
            origin = "model" if is_models(kept, name) or is_models(gone, name) else "observed"
            origin = "human" if is_persons(kept, name) or is_persons(gone, name) else origin
            joint = "; or " if name == "condition" else " "
            result = write_texts(result, {name: joint.join(filter(None, (ours, theirs)))}, origin)
    return result


def _drop(graph: Graph, nodes: set[str]) -> None:
    for node in nodes:
        del graph.nodes[node]
    for edge in [edge for edge in graph.edges if edge.source in nodes or edge.target in nodes]:
        del graph.edges[edge]
