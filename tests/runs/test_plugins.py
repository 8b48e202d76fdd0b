import json
import sys

import pytest

from procmem.runs.readers import plugins

from samples import TOKEN, run

READER = """
def recognises(record):
    return "moves" in record

def read(records):
    for record in records:
        yield {"task": record["goal"], "steps": [{"action": move} for move in record["moves"]]}
"""
GAME = {"goal": f"Win with {TOKEN}", "moves": ["open", "take"], "steps": 2}


@pytest.fixture
def install(tmp_path, monkeypatch):
    def add(name, source):
        info = tmp_path / name / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[procmem.readers]\n{name} = {name}\n")
        (info.parent / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(info.parent)
        plugins.installed.cache_clear()

    yield add
    plugins.installed.cache_clear()
    for name in ("games", "broken"):
        sys.modules.pop(name, None)


def test_an_installed_reader_is_used_and_listed_and_its_runs_are_redacted(repo, install):
    install("games", READER)
    assert "Imported 1 run." in repo.load([GAME]).stdout
    shown = repo.procmem("runs", "show", repo.json("runs")["runs"][0]["id"]).stdout
    assert "take" in shown and TOKEN not in shown
    assert ", games" in repo.load([{"what": 1}], code=1).stderr


@pytest.mark.parametrize(
    "source",
    [
        "import not_installed",
        "raise SystemExit",
        "",
        "recognises = lambda record: 1 / 0",
        "recognises = lambda record: 'odd' in record or 'moves' not in record\nread = lambda records: [7]",
    ],
)
def test_a_broken_reader_is_named_and_breaks_no_other_format(repo, install, source):
    install("broken", source)
    install("games", READER)
    records = [{"odd": 1}, run("r", "a"), {"runs": [run("s", "a")]}, GAME]
    repo.write("f.jsonl", "\n".join(map(json.dumps, records)))
    result = repo.procmem("import", "f.jsonl")
    assert "Imported 3 runs, 1 skipped" in result.stdout
    assert result.stderr.count("the reader `broken` failed") == 1
