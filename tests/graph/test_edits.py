import pytest

from procmem.graph.authorship import is_persons
from procmem.graph.edits import DoesNotApply, Edit, apply
from procmem.graph.model import EdgeId
from procmem.graph.reader import read_graph

from samples import as_bytes, graph


def read(*edges, **nodes):
    return read_graph(as_bytes(graph(*edges, **nodes))).graph


def test_merging_steps_keeps_their_transitions_their_text_and_the_old_name():
    before = read(("START>grep", {"guidance": "One."}), ("START>rg", {"guidance": "Two."}), "rg>END", "grep>END")
    after = apply(Edit("merge_nodes", "rg", into="grep"), before)
    assert after.aliases() == {"rg": "grep"}
    assert after.edges[EdgeId("START", "grep")]["guidance"] == "One. Two."
    assert set(after.edges) == {EdgeId("START", "grep"), EdgeId("grep", "END")}


def test_merging_parallel_edges_joins_their_conditions():
    before = read(("a>b", {"condition": "one"}), ("a>b", {"relation": "TRIGGERS", "condition": "two"}))
    after = apply(Edit("merge_edges", EdgeId("a", "b", "TRIGGERS"), into="LEADS_TO"), before)
    assert [edge["condition"] for edge in after.edges.values()] == ["one; or two"]


def test_pruning_takes_the_steps_it_strands_and_removing_does_not():
    before = read("START>a", "a>END", "a>b", "b>c", "c>END")
    assert set(apply(Edit("prune", EdgeId("a", "b")), before).nodes) == {"START", "a", "END"}
    assert apply(Edit("remove_edge", EdgeId("a", "b")), before).stranded() == {"b", "c"}


@pytest.mark.parametrize(
    "edit",
    [Edit("remove_node", "START"), Edit("add_edge", EdgeId("a", "ghost")), Edit("add_edge", EdgeId("END", "a"))],
)
def test_an_edit_that_would_break_the_graph_does_not_apply(edit):
    with pytest.raises(DoesNotApply):
        apply(edit, read("START>a", "a>END"))


def test_generated_text_becomes_a_persons_once_it_is_changed_or_deleted():
    edge = EdgeId("a", "END")
    made = apply(Edit("add_edge", edge, {"guidance": "Go.", "pitfalls": "Mind."}), read("START>a")).edges[edge]
    assert not is_persons(made, "guidance")
    assert is_persons(made | {"guidance": "Go!"}, "guidance")
    assert not is_persons(made | {"guidance": "Go!"}, "pitfalls")
    assert is_persons({name: value for name, value in made.items() if name != "guidance"}, "guidance")
    assert is_persons({name: value for name, value in made.items() if name != "origin"}, "guidance")
