import json
from itertools import repeat
from random import Random

from procmem.graph import markers
from procmem.graph.authorship import write_texts
from procmem.graph.merge import merge
from procmem.graph.reader import read_graph
from procmem.graph.writer import write_graph

from mutation import EFFORT, mutated
from samples import graph

LEARNED = write_texts({"origin": "observed"}, {"guidance": "Seen"}, "observed")
BASE = graph(
    ("START>a", LEARNED),
    ("a>b", {"guidance": "Mine", "key": 0}),
    ("a>c", LEARNED),
    ("c>END", LEARNED),
    "b>END",
    a={"aliases": ["z"]},
    c={"origin": "observed", "time": "1"},
)
VALUES = [None, 2, 2.5, "", "x", "a", "FILE", "human", "model", "DEPENDS_ON", "guidance:0", "\ud800", [], ["y", 3], {}]


def descendant(document, random):
    """A changed copy that can be read whole. A step that was deleted takes its transitions along."""
    while True:
        changed = mutated(document, random, VALUES)
        if isinstance(nodes := changed.get("nodes"), list) and isinstance(edges := changed.get("edges"), list):
            ids = [node.get("id") for node in nodes if isinstance(node, dict)]
            edges[:] = [e for e in edges if isinstance(e, dict) and e.get("source") in ids and e.get("target") in ids]
        if not (reading := read_graph(json.dumps(changed).encode())).damage:
            return changed, reading.graph


def merges():
    random = Random(0)
    for _ in range(150 * EFFORT):
        document, base = descendant(BASE, random)
        yield base, descendant(document, random)[1], descendant(document, random)[1]


def test_a_merge_is_whole_the_same_in_either_order_and_can_be_taken_apart_at_its_markers():
    for base, ours, theirs in merges():
        merged, swapped = merge(base, ours, theirs), merge(base, theirs, ours, repeat("theirs"))
        written = write_graph(merged.graph)
        assert not read_graph(written).damage, (base, ours, theirs)
        assert (write_graph(swapped.graph), len(swapped.conflicts)) == (written, len(merged.conflicts))
        if merged.conflicts:
            sides = [written.decode(), write_graph(merge(base, ours, theirs, repeat("theirs")).graph).decode()]
            parted = [markers.one_side(markers.marked(*sides), side) for side in (markers.OURS, markers.THEIRS)]
            assert [*map(json.loads, parted)] == [*map(json.loads, sides)]


def test_a_change_on_one_side_alone_is_taken_as_it_is():
    for base, ours, _ in merges():
        merged = merge(base, ours, base)
        assert (merged.graph, merged.conflicts) == (ours, [])
