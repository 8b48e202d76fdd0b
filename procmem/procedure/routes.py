"""The ways on from each step of a graph. A route passes through REASONING and STATE nodes to an action."""

import math
from collections import defaultdict, deque

from procmem.evidence import cues
from procmem.evidence.tally import Tally
from procmem.graph.authorship import has_generated_origin, is_models, is_persons, person_had_a_hand
from procmem.graph.model import END, START, EdgeId, Graph, text_of
from procmem.procedure.ranking import SMOOTHING, Option, stems
from procmem.procedure.wording import sentences

# A person's transition starts with the mass of this many successful steps.
PERSONS_MASS = 2.0
FAILING_DISCOUNT = 0.3


class Routes:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._leaving: dict[str, list[EdgeId]] = defaultdict(list)
        for edge in graph.flow():
            self._leaving[edge.source].append(edge)

    def onward(self, source: str) -> dict[str, list[EdgeId]]:
        """Each action, or END, that can come next, with the edges of the shortest route to it."""
        routes: dict[str, list[EdgeId]] = {}
        queue: deque[tuple[str, list[EdgeId]]] = deque([(source, [])])
        seen = {source}
        while queue:
            node, path = queue.popleft()
            for edge in sorted(self._leaving.get(node, ())):
                target = edge.target
                if target == END or self.graph.is_action(target):
                    if target not in routes:
                        routes[target] = [*path, edge]
                    elif routes[target][-1].source == node:
                        routes[target].append(edge)
                elif target not in seen and target != START:
                    seen.add(target)
                    queue.append((target, [*path, edge]))
        return routes

    def options(self, source: str, tally: Tally) -> list[Option]:
        return [self.option(source, target, route, tally) for target, route in self.onward(source).items()]

    def option(self, source: str, target: str, route: list[EdgeId], tally: Tally) -> Option:
        edges = [self.graph.edges[edge] for edge in route]
        count = tally.count(source, target)
        mass = count.mass + (0 if all(map(has_generated_origin, edges)) else PERSONS_MASS)
        if tally.is_failing(source, target):
            backing, mass = "failing", mass * FAILING_DISCOUNT
        elif any(map(person_had_a_hand, edges)):
            backing = "person"
        elif backers := count.good + count.survived:
            backing = "evidence" if backers > 1 else "once"
        else:
            backing = "failing" if count.bad else "untried"

        guidance = []
        for edge, attributes in zip(route, edges, strict=True):
            guidance.append(text_of(attributes, "guidance"))
            if edge.target != route[-1].target:
                guidance.append(text_of(self.graph.nodes[edge.target], "description"))
        written = [e for e in edges if is_persons(e, "condition") or is_models(e, "condition")]
        return Option(
            target,
            round(math.log(mass + SMOOTHING), 3),
            backing,
            "; ".join(filter(None, (text_of(edge, "condition") for edge in edges))),
            " ".join(filter(None, guidance)),
            cues.unique(sentence for edge in edges for sentence in sentences(text_of(edge, "pitfalls"))),
            sorted(stems([word for edge in written for word in cues.text_cues(text_of(edge, "condition"))])),
        )
