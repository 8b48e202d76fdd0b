"""What a release stored must open, whole, in every later one. Add a folder for a new format, and never edit one."""

import shutil
from pathlib import Path

import networkx as nx
import pytest

import procmem


@pytest.fixture
def stored(repo):
    """`local` is what stood under .git/procmem, less the caches."""
    shutil.copytree(Path(__file__).with_name("format-1"), repo.path, dirs_exist_ok=True)
    (repo.path / "local").rename(repo.path / ".git" / "procmem")
    repo.commit("Store a memory")
    return repo


def test_its_files_are_valid_and_canonical_and_load_in_networkx(stored):
    stored.procmem("validate", "--strict")
    stored.procmem("fmt", "--check")
    assert nx.node_link_graph(stored.graph(), edges="edges").number_of_edges() == 9


def test_its_evidence_labels_tombstones_variants_and_logs_all_count(stored):
    status = stored.json("status")
    assert {"learned": 10, "pending": 1, "pending_labels": 0, "rejected": 1}.items() <= status["graphs"][0].items()
    assert status["models"]["known_cost"] == 0.01
    assert stored.json("why", "find_order", "ship_order")["evidence"].startswith("went well in 4 of 8 runs")
    assert "Never delete orders" in stored.procmem("rejected").stdout
    assert len(stored.json("runs")["runs"]) == 12
    assert stored.json("configure", "Ship my order")["config"] == {"model": "small"}


def test_each_kind_of_memory_gives_its_advice(stored):
    assert "has no address" in stored.guide("find_order", task="Please ship my order")["text"]
    assert "refund_order" in stored.guide("find_order", "ship_order", task="Please ship my order")["text"]
    about_a_file = stored.guide(task="Change src/fares.py")["text"]
    assert "Fares are in cents" in about_a_file and "tests/test_fares.py" in about_a_file
    memory = procmem.open(stored.path)
    assert [memory.recall(query)[0].sources for query in ("warehouse", "invoices")] == [["m1"], ["m2"]]


def test_a_refinement_builds_on_it_and_loses_nothing(stored):
    edges = stored.edges().keys()
    assert "11 runs in all" in stored.procmem("refine").stdout
    assert stored.edges().keys() >= edges and "Ask which address" in stored.file.read_text()
    assert stored.git("diff", "--name-only", "--diff-filter=D", "HEAD~1") == ""
