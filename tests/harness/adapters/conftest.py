import pytest

import procmem

from .conversations import TASK
from samples import graph


@pytest.fixture
def memory(repo, solver, monkeypatch):
    repo.write("graphs/main.json", graph("START>find_user", "find_user>get_order", "get_order>cancel_order"))
    monkeypatch.chdir(repo.path)
    return procmem.open()


@pytest.fixture
def run(memory):
    return memory.run(TASK)
