"""Merges: seeded pairs of branches with real git, and two branches that learned from halves of the data."""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import networkx as nx
from datasets import FOLDS, folds, git, load, scratch_repo
from next_action import advise, learn

from procmem.graph.checks import check_graph
from procmem.graph.model import END, START, EdgeId, Graph, with_skeleton
from procmem.graph.reader import read_graph
from procmem.graph.writer import write_graph

PAIRS = 1000


def procmem(repo, *args):
    subprocess.run([sys.executable, "-m", "procmem", *args], cwd=repo, check=True, capture_output=True)


def word(dice):
    return "".join(dice.choices("abcdefghijklmnopqrstuvwxyz", k=8))


def add_step(graph, dice, anchors):
    """The baseline's edit: a node, with an edge in and an edge out."""
    node = word(dice)
    graph.nodes[node] = {"type": "ACTION", "description": word(dice)}
    for edge in (EdgeId(dice.choice(anchors), node), EdgeId(node, dice.choice(anchors))):
        graph.edges[edge] = {"relation": "LEADS_TO", "guidance": word(dice)}


def base_graph(dice, size=30):
    graph = with_skeleton(Graph())
    steps = [word(dice) for _ in range(size - 2)]
    graph.nodes.update({node: {"type": "ACTION", "description": word(dice)} for node in steps})
    pairs = [*zip([START, *steps], [*steps, END], strict=True), *(dice.sample(steps, 2) for _ in range(size // 2))]
    graph.edges.update({EdgeId(*pair): {"relation": "LEADS_TO", "guidance": word(dice)} for pair in pairs})
    return graph, steps


def copied(graph):
    return replace(graph, nodes=dict(graph.nodes), edges=dict(graph.edges))


def pair(seed, mixed):
    """A base, two branches, and the graph that holds the edits of both."""
    dice = random.Random(seed)
    base, steps = base_graph(dice)
    sides, both = [copied(base), copied(base)], copied(base)
    chain = {EdgeId(*ends) for ends in zip([START, *steps], [*steps, END], strict=True)}
    spare = dice.sample(sorted(base.edges.keys() - chain), 4)
    shared = dice.choice(sorted(chain))
    for number, side in enumerate(sides):
        edit_seed = dice.random()
        for graph in (side, both):
            own = random.Random(edit_seed)
            add_step(graph, own, steps)
            if mixed:  # Also a deletion, a rewrite, and now and then different fields of one and the same edge.
                del graph.edges[spare[number]]
                graph.edges[spare[number + 2]] = graph.edges[spare[number + 2]] | {"guidance": word(own)}
            if mixed and seed % 4 == 0:
                graph.edges[shared] = graph.edges[shared] | {("condition", "x_owner")[number]: word(own)}
    return base, *sides, both


def as_networkx_writes(graph):
    network = nx.MultiDiGraph(**graph.meta)
    network.add_nodes_from(graph.nodes.items())
    network.add_edges_from((*edge, attributes) for edge, attributes in graph.edges.items())
    return json.dumps(nx.node_link_data(network, edges="edges"), indent=2).encode()


def merge_with_git(cases, write, driver):
    """Each pair is one file of two real branches. Gives each file's bytes in either order, or None on a conflict."""
    with scratch_repo() as repo:
        if driver:
            procmem(repo, "init")
        files = [repo / "graphs" / f"g{number}.json" for number in range(len(cases))]
        files[0].parent.mkdir(exist_ok=True)
        for side, branch in enumerate(("base", "one", "two")):
            git(repo, "checkout", "-b", branch, *(["base"] if side else []))
            for file, case in zip(files, cases, strict=True):
                file.write_bytes(write(case[side]))
            git(repo, "add", "--all")
            git(repo, "commit", "--message", branch)
        results = []
        for ours, theirs in (("one", "two"), ("two", "one"))[: 1 + driver]:
            git(repo, "checkout", "--force", ours)
            git(repo, "merge", "--no-commit", theirs, check=False)
            unmerged = set(git(repo, "diff", "--name-only", "--diff-filter=U").split())
            results.append([None if f"graphs/{file.name}" in unmerged else file.read_bytes() for file in files])
        return list(zip(*results, strict=True))


def report(title, cases, write, driver):
    counts = Counter()
    for case, (merged, *other_order) in zip(cases, merge_with_git(cases, write, driver), strict=True):
        if merged is None:
            counts["conflicts"] += 1
            continue
        is_wrong = read_graph(merged).graph != case[3] or bool(read_graph(merged).damage)
        counts["wrong"] += is_wrong
        counts["wrong with no warning"] += is_wrong and not check_graph(merged)
        counts["differ by order"] += any(other != merged for other in other_order)
    names = ["conflicts", "wrong", "wrong with no warning", *(["differ by order"] * driver)]
    print(f"{title}, {len(cases)} pairs: " + ", ".join(f"{counts[name]} {name}" for name in names), flush=True)


def halves():
    runs = load("tau2 airline")
    fold_of, hits, steps = folds(runs), Counter(), 0
    for fold in range(FOLDS):
        training = [run for run in runs if fold_of[run.task_id] != fold]
        tests = [run for run in runs if fold_of[run.task_id] == fold and run.success]
        taken = [step.action for run in tests for step in run.steps]
        steps += len(taken)
        tasks = sorted({run.task_id for run in training})
        with scratch_repo() as whole, scratch_repo() as first, scratch_repo() as second:
            learn(whole, training)
            for repo, own in ((first, tasks[::2]), (second, tasks[1::2])):
                procmem(repo, "init")
                learn(repo, [run for run in training if run.task_id in own])
            git(first, "pull", "--no-rebase", "--no-edit", "--allow-unrelated-histories", str(second), "main")
            procmem(first, "validate", "--strict")
            for name, repo in (("one repo", whole), ("merged halves", first), ("one half", second)):
                hits[name] += sum(a.next[:1] == [action] for a, action in zip(advise(repo, tests), taken, strict=True))
    print("tau2 airline top-1: " + ", ".join(f"{name} {count / steps:.3f}" for name, count in hits.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["plain", "driver", "halves"])
    parts = parser.parse_args().parts
    simple, mixed = ([pair(seed, is_mixed) for seed in range(PAIRS)] for is_mixed in (False, True))
    if "plain" in parts:
        report("Plain git, a node and two edges each, as NetworkX writes it", simple, as_networkx_writes, False)
        report("Plain git, a node and two edges each, canonical", simple, write_graph, False)
        report("Plain git, mixed edits, canonical", mixed, write_graph, False)
    if "driver" in parts:
        report("The driver, mixed edits", mixed, write_graph, True)
    if "halves" in parts:
        halves()
