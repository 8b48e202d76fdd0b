"""Whole-process times: `validate` beside check-jsonschema, and diff and merge of large graphs."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from merging import add_step, base_graph, copied, word

from procmem.graph.writer import write_graph
from procmem.schema import shipped

PROGRAMS = Path(sys.executable).parent


def seconds(*command, repeats=5, before=None):
    times = []
    for _ in range(repeats):
        if before:
            before()
        started = time.perf_counter()
        subprocess.run([PROGRAMS / command[0], *command[1:]], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times):.2f} s"


def branch(base, steps, seed):
    """A hundred new steps, and a hundred rewritten edges that the other branch leaves alone."""
    dice, graph = random.Random(seed), copied(base)
    for edge in dice.sample(sorted(base.edges)[seed::2], 100):
        graph.edges[edge] = graph.edges[edge] | {"guidance": word(dice)}
        add_step(graph, dice, steps)
    return graph


def large(folder, size):
    base, steps = base_graph(random.Random(size), size)
    old, ours, theirs = (folder / f"{name}.json" for name in ("base", "ours", "theirs"))
    old.write_bytes(write_graph(base))
    theirs.write_bytes(write_graph(branch(base, steps, 1)))
    data = write_graph(branch(base, steps, 0))
    diff = seconds("procmem", "diff", old, theirs)
    merge = seconds("procmem", "merge-driver", old, ours, theirs, before=lambda: ours.write_bytes(data))
    print(f"{size} nodes, {len(base.edges)} edges: diff {diff}, merge {merge}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        small = Path(name, "small.json")
        small.write_bytes(write_graph(base_graph(random.Random(0), 100)[0]))
        schema = shipped("schemas") / "graph.schema.json"
        print("100 nodes: validate", seconds("procmem", "validate", "--strict", small, repeats=15), end=", ")
        print("check-jsonschema", seconds("check-jsonschema", "--schemafile", schema, small, repeats=15))
        for size in (1000, 10_000):
            large(Path(name), size)
