"""A three-way, field-level merge of node-link graphs. It gives the same result in either order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from procmem.graph.authorship import (
    fingerprints,
    has_generated_origin,
    is_models,
    is_persons,
    person_had_a_hand,
    with_fingerprints,
)
from procmem.graph.edits import without_nodes
from procmem.graph.model import ORIGINS, TEXTS, EdgeId, Graph
from procmem.jsontext import Json, content_hash

Side = Literal["ours", "theirs"]
_Key = TypeVar("_Key", str, EdgeId)
_ABSENT: Any = object()


@dataclass(frozen=True)
class Conflict:
    """Two changes, at least one of them a person's, that cannot both stand."""

    subject: str
    problem: str
    ours: str
    theirs: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.problem} (ours: {self.ours}; theirs: {self.theirs})"


@dataclass(frozen=True)
class Merged:
    graph: Graph
    conflicts: list[Conflict]


def merge(base: Graph, ours: Graph, theirs: Graph, choices: Iterator[Side] | None = None) -> Merged:
    """Merge two descendants of `base`. Each conflict in turn goes to the next of `choices`, or to ours."""
    return _Merge(base, ours, theirs, choices or iter(())).run()


def merge_deliberate(base: Graph, ours: Graph, theirs: Graph) -> Merged:
    """A merge in which their deletions are known to be a person's, and so stand against anything generated."""
    merged = merge(base, ours, theirs)
    graph = without_nodes(merged.graph, (base.nodes.keys() - theirs.nodes.keys()) & merged.graph.nodes.keys())
    for edge in base.edges.keys() - theirs.edges.keys():
        graph.edges.pop(edge, None)
    return Merged(graph, merged.conflicts)


class _Merge:
    def __init__(self, base: Graph, ours: Graph, theirs: Graph, choices: Iterator[Side]) -> None:
        self.base, self.ours, self.theirs, self.choices = base, ours, theirs, choices
        self.conflicts: list[Conflict] = []

    def run(self) -> Merged:
        base, ours, theirs = self.base, self.ours, self.theirs
        graph = Graph(
            self._fields("graph", base.meta, ours.meta, theirs.meta),
            self._elements("step", base.nodes, ours.nodes, theirs.nodes),
            self._elements("transition", base.edges, ours.edges, theirs.edges),
            self._fields("file", base.extra, ours.extra, theirs.extra),
        )
        graph = self._settle_hanging_edges(graph)
        if graph.is_procedure:
            self._reconnect(graph)
        return Merged(graph, self.conflicts)

    def _ours_wins(self, subject: str, problem: str, ours: str, theirs: str) -> bool:
        self.conflicts.append(Conflict(subject, problem, ours, theirs))
        return next(self.choices, "ours") == "ours"

    def _keeps(self, subject: str, problem: str, kept_by_ours: bool, change: str) -> bool:
        sides = (change, "deleted") if kept_by_ours else ("deleted", change)
        return self._ours_wins(subject, problem, *sides) == kept_by_ours

    def _elements(
        self, noun: str, base: dict[_Key, Json], ours: dict[_Key, Json], theirs: dict[_Key, Json]
    ) -> dict[_Key, Json]:
        result = {}
        for key in sorted(ours.keys() | theirs.keys()):
            old, mine, other = base.get(key), ours.get(key), theirs.get(key)
            if mine is not None and other is not None:
                same = mine == other
                result[key] = mine if same else self._fields(f"{noun} {key}", old or {}, mine, other)
                continue
            kept = ours[key] if mine is not None else theirs[key]
            if old is None:
                result[key] = kept
            elif not _edited_by_person(old, kept):
                # Keeping beats pruning, but only where the deletion may have been a refiner's.
                if kept != old and has_generated_origin(old) and not person_had_a_hand(old):
                    result[key] = kept
            elif self._keeps(f"{noun} {key}", "deleted on one side, edited on the other", kept is mine, "edited"):
                result[key] = kept
        return result

    def _fields(self, subject: str, base: Json, ours: Json, theirs: Json) -> Json:
        result, marks = {}, {}
        names = {*base, *ours, *theirs, *fingerprints(ours), *fingerprints(theirs)}
        is_marked = any(fingerprints(side) for side in (base, ours, theirs))
        for name in sorted(names - {"fingerprint"} if is_marked else names):
            side = self._side_for(subject, name, base, ours, theirs)
            if name in side:
                result[name] = side[name]
            if mark := fingerprints(side).get(name):
                marks[name] = mark
        return with_fingerprints(result, marks) if is_marked else result

    def _side_for(self, subject: str, name: str, base: Json, ours: Json, theirs: Json) -> Json:
        """The attributes from which one field, with its fingerprint, is taken."""
        old, mine, other = (_value(side, name) for side in (base, ours, theirs))
        if mine == old:
            return theirs
        if other in (old, mine):
            return ours
        if name == "aliases" and all(isinstance(side.get(name), list) for side in (ours, theirs)):
            return {name: sorted({str(alias) for alias in (*ours[name], *theirs[name])})}
        by_person = [_set_by_person(base, side, name) for side in (ours, theirs)]
        if all(by_person) and mine[0] != other[0]:
            shown = [repr(side[name]) if name in side else "deleted" for side in (ours, theirs)]
            return ours if self._ours_wins(subject, f"both sides changed `{name}`", *shown) else theirs
        return max(ours, theirs, key=lambda side: _precedence(base, side, name))

    def _settle_hanging_edges(self, graph: Graph) -> Graph:
        """One side deleted a step, and the other gave it a transition."""
        hanging: dict[str, list[EdgeId]] = {}
        for edge in graph.edges:
            for node in {end for end in edge[:2] if end not in graph.nodes}:
                hanging.setdefault(node, []).append(edge)
        dropped = set()
        for node, edges in sorted(hanging.items()):
            kept_by_ours = node in self.ours.nodes
            graph.nodes[node] = (self.ours if kept_by_ours else self.theirs).nodes[node]
            by_person = [edge for edge in edges if _edited_by_person(self.base.edges.get(edge), graph.edges[edge])]
            problem = "deleted on one side, while the other gave it a transition"
            if by_person and not self._keeps(f"step {node}", problem, kept_by_ours, f"uses {by_person[0]}"):
                dropped.add(node)
        return without_nodes(graph, dropped)

    def _reconnect(self, graph: Graph) -> None:
        """Bring back pruned transitions where both sides' changes together would strand a step."""
        stranded = graph.stranded()
        if stranded:
            stranded -= self.ours.stranded() | self.theirs.stranded()
        while stranded:
            unreachable, stuck = graph.unreachable() & stranded, graph.dead_ends() & stranded
            pruned = {
                edge: attributes
                for side in (self.ours, self.theirs)
                for edge, attributes in side.edges.items()
                if edge not in graph.edges
                and (edge.target in unreachable or edge.source in stuck)
                and not person_had_a_hand(attributes)
            }
            if not pruned:
                return
            graph.edges.update(pruned)
            for node in {end for edge in pruned for end in edge[:2]} - graph.nodes.keys():
                graph.nodes[node] = (self.ours if node in self.ours.nodes else self.theirs).nodes[node]
                stranded.add(node)


def _value(attributes: Json, name: str) -> tuple[Any, str | None]:
    return attributes.get(name, _ABSENT), fingerprints(attributes).get(name)


def _set_by_person(old: Json, attributes: Json, name: str) -> bool:
    if name in TEXTS:
        return is_persons(attributes, name) or (not attributes.get(name) and is_persons(old, name))
    # A refiner sets these three; every other attribute comes from a person.
    if name in ("type", "relation"):
        return not has_generated_origin(attributes)
    return name != "origin"


def _precedence(old: Json, attributes: Json, name: str) -> tuple[bool, bool, int, str]:
    """A person's value, then a model's text, then the one that says more."""
    value = attributes.get(name, "")
    if name == "origin":
        return value in ("", "human"), value in ORIGINS and value != "model", 0, content_hash(value)
    mark = fingerprints(attributes).get(name)
    return (
        _set_by_person(old, attributes, name),
        is_models(attributes, name),
        len(str(value)),
        content_hash([value, mark]),
    )


def _edited_by_person(old: Json | None, new: Json) -> bool:
    if old is None:
        return person_had_a_hand(new)
    changed = (name for name in {*old, *new} - {"fingerprint"} if old.get(name, _ABSENT) != new.get(name, _ABSENT))
    return any(_set_by_person(old, new, name) for name in changed)
