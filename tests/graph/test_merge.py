import json
from dataclasses import replace
from itertools import repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from procmem.graph import markers
from procmem.graph.authorship import is_persons
from procmem.graph.edits import DoesNotApply, Edit, apply
from procmem.graph.merge import merge
from procmem.graph.model import EdgeId, Graph
from procmem.graph.reader import read_graph
from procmem.graph.writer import write_graph

from samples import as_bytes, graph

AB = EdgeId("a", "b")


def read(*edges, **nodes):
    return read_graph(as_bytes(graph(*edges, **nodes))).graph


def edited(start, *edits):
    for edit in edits:
        try:
            start = apply(edit, start)
        except DoesNotApply:
            continue
    return start


def learned(*pairs):
    nodes = [Edit("add_node", node) for node in sorted({*"".join(pairs)} - {"<", ">"})]
    names = {"<": "START", ">": "END"}
    edges = [Edit("add_edge", EdgeId(*(names.get(end, end) for end in pair)), {"guidance": "Old."}) for pair in pairs]
    return edited(read(), *nodes, *edges)


LEARNED = learned("<a", "ab", "ac", "b>", "c>", "bc")


def edits_by(*origins):
    nodes, origin = st.sampled_from("abcde"), st.sampled_from(origins)
    edges = st.builds(EdgeId, nodes, nodes)
    texts = st.dictionaries(st.sampled_from(["guidance", "pitfalls"]), st.sampled_from(["", "One.", "Two.", "Six."]))
    return st.lists(
        st.builds(Edit, st.sampled_from(["add_node", "remove_node"]), nodes, origin=origin)
        | st.builds(Edit, st.sampled_from(["add_edge", "rewrite_edge", "prune"]), edges, texts, origin=origin),
        max_size=12,
    )


@given(edits_by("observed", "model"), edits_by("observed", "model"), st.booleans())
def test_generated_changes_never_conflict_and_merge_alike_in_either_order(one, other, has_base):
    base, ours, theirs = LEARNED if has_base else Graph(), edited(LEARNED, *one), edited(LEARNED, *other)
    merged, swapped = merge(base, ours, theirs), merge(base, theirs, ours)
    assert merged.conflicts == []
    assert write_graph(merged.graph) == write_graph(swapped.graph)
    assert read_graph(write_graph(merged.graph)).whole("merged") == merged.graph
    assert not any(is_persons(edge, name) for edge in merged.graph.edges.values() for name in ("guidance", "pitfalls"))


@given(edits_by("observed", "human"), edits_by("observed", "human"))
def test_taking_theirs_is_taking_ours_the_other_way_round_and_the_markers_hold_both(one, other):
    ours, theirs = edited(LEARNED, *one), edited(LEARNED, *other)
    mine, yours = merge(LEARNED, ours, theirs).graph, merge(LEARNED, ours, theirs, repeat("theirs")).graph
    assert yours == merge(LEARNED, theirs, ours).graph
    text = markers.marked(write_graph(mine).decode(), write_graph(yours).decode())
    for side, expected in ((markers.OURS, mine), (markers.THEIRS, yours)):
        assert json.loads(markers.one_side(text, side)) == json.loads(write_graph(expected))


@given(edits_by("observed", "model", "human"))
def test_a_change_on_one_side_only_is_taken_whole(edits):
    changed = edited(LEARNED, *edits)
    assert merge(LEARNED, LEARNED, changed).graph == changed == merge(LEARNED, changed, changed).graph


def test_one_side_deletes_b_and_the_other_adds_c():
    base = read("START>a", "a>END", "a>b", "b>END")
    merged = merge(base, read("START>a", "a>END"), read("START>a", "a>END", "a>b", "b>END", "a>c", "c>END"))
    assert (set(merged.graph.nodes), merged.conflicts) == ({"START", "a", "c", "END"}, [])


def test_a_persons_edge_to_a_deleted_step_is_a_conflict_that_says_so():
    base = read("START>a", "a>END", "a>b", "b>END")
    (conflict,) = merge(base, read("START>a", "a>END"), read("START>a", "a>END", "a>b", "b>END", "START>b")).conflicts
    assert str(conflict) == (
        "step b: deleted on one side, while the other gave it a transition (ours: deleted; theirs: uses START -> b)"
    )


@pytest.mark.parametrize(
    ("other", "problem"),
    [
        (Edit("rewrite_edge", AB, {"guidance": "Yours."}, origin="human"), "both sides changed `guidance`"),
        (Edit("remove_edge", AB), "deleted on one side, edited on the other"),
    ],
)
def test_a_persons_edit_conflicts_with_another_and_with_a_deletion(other, problem):
    mine = edited(LEARNED, Edit("rewrite_edge", AB, {"guidance": "Mine."}, origin="human"))
    assert [conflict.problem for conflict in merge(LEARNED, mine, edited(LEARNED, other)).conflicts] == [problem]


def test_a_persons_text_beats_generated_text_and_keeping_beats_pruning():
    reworded = edited(LEARNED, Edit("rewrite_edge", AB, {"guidance": "A longer, generated text."}))
    mine = edited(LEARNED, Edit("rewrite_edge", AB, {"guidance": "Mine."}, origin="human"))
    assert merge(LEARNED, reworded, mine).graph == mine
    assert merge(LEARNED, reworded, edited(LEARNED, Edit("remove_edge", AB))).graph == reworded


def test_two_prunings_that_together_strand_a_step_are_both_undone():
    ours, theirs = (edited(LEARNED, Edit("prune", EdgeId("b", target))) for target in ("c", "END"))
    assert merge(LEARNED, ours, theirs).graph == LEARNED


def test_unknown_fields_of_any_kind_of_graph_merge_one_by_one():
    def version(meta, node, edge, **extra):
        return Graph({"kind": "recall", **meta}, {"n": node}, {EdgeId("n", "n", "0"): edge}, extra)

    base = version({}, {"old": 1}, {})
    merged = merge(base, version({"a": 1}, {"b": 2}, {"c": 3}, d=4), version({"e": 5}, {"old": 1, "f": 6}, {"g": 7}))
    assert merged.graph == version({"a": 1, "e": 5}, {"b": 2, "f": 6}, {"c": 3, "g": 7}, d=4)


@pytest.mark.parametrize(
    "edit", [Edit("rewrite_node", "b", {"description": "Mine."}), Edit("rewrite_edge", AB, {"guidance": "Mine."})]
)
def test_a_deleted_step_is_one_decision_and_keeping_it_keeps_its_transitions(edit):
    base = read("START>a", "a>END", "a>b", "b>END")
    ours, theirs = edited(base, replace(edit, origin="human")), read("START>a", "a>END")
    assert len(merge(base, ours, theirs).conflicts) == 1
    assert (merge(base, ours, theirs).graph, merge(base, ours, theirs, repeat("theirs")).graph) == (ours, theirs)


def test_a_deleted_alias_stays_deleted():
    base, ours, theirs = (read("a>END", a={"aliases": list(names)}) for names in ("xy", "x", "xyz"))
    assert merge(base, ours, theirs).graph.nodes["a"]["aliases"] == ["x", "z"]
