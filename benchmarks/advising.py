"""Warm advice beside NetworkX's 2-hop `ego_graph`, by the size of the graph, the evidence and the run."""

import json
import random
import statistics
import subprocess
import sys
import time

import fleet
import networkx as nx
from datasets import scratch_repo

import procmem
from procmem.evidence.packs import evidence_file
from procmem.evidence.records import Batch, Digest, StepDigest
from procmem.store.files import write_atomically

TRIES = 400


def name(number):
    return "step_" + "".join(chr(ord("a") + int(digit)) for digit in f"{number:05}")


def written_graph(nodes, degree=4):
    """As a person would write it, with a condition, guidance and a pitfall on each transition."""
    dice, graph = random.Random(0), nx.MultiDiGraph(format_version=1, kind="procedure")
    graph.add_nodes_from(("START", "END"), type="STATE", description="")
    graph.add_nodes_from(map(name, range(nodes)), type="ACTION", description="Does one thing.")
    pairs = [("START", name(0)), (name(nodes - 1), "END"), *((name(n - 1), name(n)) for n in range(1, nodes))]
    pairs += [(name(n), name(other)) for n in range(nodes) for other in dice.sample(range(nodes), degree - 1)]
    for source, target in pairs:
        one, other = dice.sample(fleet.WORDS, 2)
        texts = {"condition": f"the {one} matters", "guidance": f"Check the {other}.", "pitfalls": "It can be slow."}
        graph.add_edge(source, target, "LEADS_TO", relation="LEADS_TO", **texts)
    return graph


def timed(call, *args, **options):
    started = time.perf_counter()
    result = call(*args, **options)
    return 1e6 * (time.perf_counter() - started), result


def measure(repo, label, before=0):
    """On a random walk, which in a large graph seldom comes to a step twice."""
    graph = nx.node_link_graph(json.loads((repo / "graphs/main.json").read_bytes()), edges="edges")
    dice, memory, rows, node = random.Random(1), procmem.open(repo), [], "START"
    memory.run().advise()
    time.sleep(0.1)
    start = statistics.median(timed(memory.run, "Help with my late refund")[0] for _ in range(20))
    run = memory.run("Please help me with my late refund")
    for number in range(before + TRIES):
        node = dice.choice([other for other in graph[node] if other != "END"] or [*graph["START"]])
        result = json.dumps({"id": f"A{number:06}", "status": dice.choice(fleet.STATES)})
        recording, _ = timed(run.record, node, {"id": f"B{number:06}"}, result)
        advising, advice = timed(run.advise)
        again, _ = timed(run.advise)
        if number >= before:
            rows.append((advising, again, timed(nx.ego_graph, graph, node, radius=2)[0], recording, bool(advice.text)))
    ours, again, theirs, recording = (statistics.median(row[n] for row in rows) for n in range(4))
    print(
        f"{label:34} advise {ours:3.0f} µs, ego_graph {theirs:4.0f} µs: {ours / theirs:.2f} times; "
        f"asked again {again / theirs:.2f}. "
        f"Text in {sum(row[-1] for row in rows)} of {TRIES}. Record {recording:.0f} µs, start {start:.0f} µs"
    )


def add_evidence(repo, graph, count):
    """Random walks, as an evidence file. The graph stays as it is."""
    dice, runs = random.Random(2), []
    for number in range(count):
        steps, node = [], dice.choice([*graph][2:])
        for _ in range(fleet.STEPS):
            node = dice.choice([other for other in graph[node] if other != "END"])
            steps.append(StepDigest(node, ("id",), result=(f"status={dice.choice(fleet.STATES)}",)))
        runs.append(Digest(f"run-{number}", f"t{number}", tuple(steps), success=dice.random() < 0.75))
    name, data = evidence_file([Batch(1, tuple(runs))], packed=False)
    write_atomically(repo / "graphs/main/evidence" / name, data)


if __name__ == "__main__":
    for nodes, degree in ((1000, 4), (10_000, 4), (10_000, 2)):
        with scratch_repo() as repo:
            graph = written_graph(nodes, degree)
            write_atomically(repo / "graphs/main.json", json.dumps(nx.node_link_data(graph, edges="edges")).encode())
            measure(repo, f"{nodes:,} nodes of {degree} edges")
            for count in (1000, 10_000) if nodes > 1000 else (1000,):
                add_evidence(repo, graph, count)
                measure(repo, f"  with {count:,} runs")
            measure(repo, "  the same, from step 4,000", before=4000)
    with scratch_repo() as repo:
        file = fleet.write(repo.parent / "runs.jsonl", range(1000))
        subprocess.run([sys.executable, "-m", "procmem", "learn", file], cwd=repo, check=True, capture_output=True)
        measure(repo, "40 nodes, learned from 1,000 runs")
