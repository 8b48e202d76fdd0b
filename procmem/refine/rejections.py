"""What has been turned down before, and when it may be proposed again."""

from collections.abc import Iterable

from procmem.evidence.records import Element, Evidence
from procmem.evidence.tally import Tally
from procmem.graph.edits import REMOVALS, Edit
from procmem.graph.model import END, START, EdgeId, Graph
from procmem.graph.variants import Variant

# An edit comes back once the runs that speak for it have grown by this share. Being a share, it keeps
# the number of variants logarithmic in the number of runs.
NEW_EVIDENCE = 0.25


class Rejections:
    def __init__(self, variants: Iterable[Variant], tally: Tally) -> None:
        self._tally = tally
        self._variants: dict[str, list[Variant]] = {}
        for variant in variants:
            for edit in variant.edits:
                # The critic objects to words, so other words deserve a hearing. The rest object to the thing.
                key = edit.signature if variant.by == "critic" else _whatever_its_text(edit)
                self._variants.setdefault(key, []).append(variant)

    def support(self, edit: Edit) -> int:
        """How many runs speak for an edit."""
        subject = edit.subject
        count = self._tally.count(*subject[:2]) if isinstance(subject, EdgeId) else self._tally.through(subject)
        return count.bad if edit.op in REMOVALS else count.good if edit.op.startswith("add") else count.runs

    def standing_against(self, edit: Edit) -> Variant | None:
        for key in (edit.signature, _whatever_its_text(edit)):
            for variant in self._variants.get(key, ()):
                if self._still_stands(variant, edit):
                    return variant
        return None

    def _still_stands(self, variant: Variant, edit: Edit) -> bool:
        if variant.by == "person":
            return edit.origin != "human"
        # What the critic refuses a model, it may allow a person or the evidence itself.
        if variant.by == "critic" and edit.origin != variant.edits[0].origin:
            return False
        return self.support(edit) <= variant.support * (1 + NEW_EVIDENCE)


def _whatever_its_text(edit: Edit) -> str:
    return (Edit(edit.op, edit.subject) if edit.op.startswith("add") else edit).signature


def elements(graph: Graph) -> set[Element]:
    return {(node,) for node in graph.nodes.keys() - {START, END}} | {tuple(edge) for edge in graph.edges}


def deleted_by_a_person(graph: Graph, evidence: Evidence) -> list[Variant]:
    """What the refinements left in the graph, and is no longer there."""
    variants = []
    for element in sorted(evidence.elements() - elements(graph)):
        if len(element) == 1:
            edit = Edit("add_node", element[0])
        elif len(element) == 3 and element[0] in graph.nodes and element[1] in graph.nodes:
            edit = Edit("add_edge", EdgeId(*element))
        else:
            continue
        variants.append(Variant("person", "a person deleted it from the graph", (edit,)))
    return variants
