import json

import pytest

import procmem
from procmem.errors import ProcmemError
from procmem.models.embeddings import Embedder
from procmem.store.project import Project
from procmem.store.settings import Settings

from disturbing import NEW, state


def completion(content, **more):
    return {"choices": [{"index": 0, "finish_reason": "stop", "message": {"content": content}}], **more}


def vectors(*rows):
    return {"data": [{"index": n, "embedding": row} for n, row in enumerate(rows)], "model": "scripted"}


FAILURES = {
    "hangs": None,
    "rate-limits": (429, "Slow down"),
    "has no choices": {"choices": []},
    "answers another question": {"status": "ok"},
    "gives a number for a text": completion(7),
    "gives nothing": completion(None),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failing_model_is_asked_once_and_costs_neither_advice_nor_runs(small, model, failure):
    small.write("procmem.toml", "[guide]\ntimeout = 1\n[refine]\ntimeout = 1\n" * (failure == "hangs"))
    small.load(NEW)
    model.replies, memory, before = [FAILURES[failure] or model.hang], procmem.open(small.path), state(small)
    for _ in range(3):
        assert memory.run("Do the job").advise(model=model.name).next == ["find_user"]
    assert len(model.requests) <= 1
    assert model.name in small.procmem("refine", "--model", model.name, code=1).stderr
    assert len(model.requests) <= 2 and state(small) == before and small.pending() == 2


@pytest.mark.parametrize("tokens", ["many", -5, 1e400, [1]], ids=str)
def test_rubbish_for_a_count_of_tokens_does_not_spoil_the_accounts(small, model, tokens):
    small.write("procmem.toml", "[spend]\ntokens = 1000\n")
    model.replies = [completion("Call find_user.", usage={"prompt_tokens": tokens, "completion_tokens": 3}), "Go on."]
    procmem.open(small.path).run("One job").advise(model=model.name)
    assert "Go on." in procmem.open(small.path).run("Another job").advise(model=model.name).text
    assert "100" in small.procmem("cost").stdout


def test_a_damaged_line_in_the_record_of_calls_is_passed_over(small):
    procmem.open(small.path).run("Do the job").record_call("some-model", 4321, 1)
    path = small.path / ".git/procmem/calls.jsonl"
    call = json.loads(path.read_text())
    lines = [call, {"time": call["time"]}, call | {"input_tokens": "x"}, call | {"input_tokens": 0, "later": 1}]
    path.write_text("\n".join(json.dumps(line, separators=(",", ":")) for line in lines))
    assert "4321" in small.procmem("cost").stdout.replace(",", "")


RUBBISH = {
    "too few": vectors([1.0, 0.0]),
    "ragged": vectors([1.0, 0.0], [1.0]),
    "empty": vectors([], []),
    "not numbers": vectors([None, 1.0], [1.0, 0.0]),
    "words": vectors(["a", "b"], ["c", "d"]),
}


@pytest.mark.parametrize("rubbish", RUBBISH)
def test_rubbish_for_vectors_is_refused_and_not_cached(repo, model, rubbish):
    model.replies = [RUBBISH[rubbish], [0.0, 2.0]]
    embedder = Embedder(model.name, Project.find(repo.path), "main", Settings())
    with pytest.raises(ProcmemError, match=model.name):
        embedder.vectors(["one", "two"])
    assert embedder.vectors(["one", "two"]).tolist() == [[0, 1], [0, 1]]


def test_cached_vectors_are_made_again_when_the_model_behind_a_name_changes(repo, model):
    model.replies = [[1.0, 0.0], [0.0, 0.0, 1.0]]
    embedder = Embedder(model.name, Project.find(repo.path), "main", Settings())
    embedder.vectors(["one"])
    assert embedder.vectors(["one", "two"]).tolist() == [[0, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize("new", ["question", "message"])
def test_recall_embeds_anew_when_the_model_behind_a_name_changes(small, model, monkeypatch, new):
    monkeypatch.setenv("PROCMEM_EMBED_MODEL", model.name)
    model.replies = [[1.0, 0.0]]
    small.procmem("remember", "--note", "The bucket is called quokka")
    small.procmem("recall", "bucket")
    model.replies, query = [[0.0, 0.0, 1.0]], "the bucket's name" if new == "question" else "bucket"
    if new == "message":
        small.procmem("remember", "--note", "The queue is called okapi")
    by_words = small.procmem("recall", query)
    assert "quokka" in by_words.stdout and "length of its vectors" in by_words.stderr
    assert "quokka" in small.procmem("recall", "storage").stdout
    assert "length" not in small.procmem("recall", query).stderr


def test_an_embedding_model_that_hangs_is_not_waited_for_at_every_question(small, model, monkeypatch):
    monkeypatch.setenv("PROCMEM_EMBED_MODEL", model.name)
    small.write("procmem.toml", "[guide]\ntimeout = 1\n")
    model.replies, memory = [model.hang], procmem.open(small.path)
    memory.remember("The bucket is called quokka")
    assert all("quokka" in memory.recall("bucket")[0].text for _ in range(3))
    assert len(model.requests) <= 1
