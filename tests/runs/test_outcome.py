import pytest

import procmem

from samples import run, step


def bash(command, observation="", **more):
    return step("Bash", observation, args={"command": command}, **more)


@pytest.mark.parametrize(
    ("steps", "heard", "outcome"),
    [
        ([bash("pytest", error=True), "Edit", bash("pytest")], "", True),
        ([bash("pytest", error=True), "Edit", bash("pytest")], "No, that's all", True),
        ([bash("pytest", error=True), "Edit", bash("pytest")], "No, that's not what I asked", False),
        (["Edit", bash("pytest | tail", "2 failed, 1 passed")], "", False),
        (["Edit", bash("npm test"), "Edit"], "", None),
        ([bash("make", error=True), "Edit", bash("make")], "", True),
        ([bash("ls"), bash("pytest", error=True)], "", None),
        ([bash("rm -r x", "[Request interrupted by user for tool use]", error=True)], "", False),
        (["Edit", bash("pytest | tail", "pytest: command not found")], "", None),
        (["Edit", bash("ruff check . && pytest", error=True), bash("./latest.sh"), "TodoWrite"], "", False),
        (["Edit", bash("pytest"), "TodoWrite"], "[Request interrupted by user]\nNo, it is perfect", True),
        (["Edit", bash("pytest")], "That\u2019s wrong:\nTraceback", False),
        (["Edit", bash("pytest", error=True), bash("pytest")], "", None),
        (["get_user", "edit_order"], "No, that's wrong", None),
    ],
)
def test_an_outcome_is_inferred_from_what_happened(repo, steps, heard, outcome):
    with procmem.open(repo.path).run("Fix it") as live:
        for one in run("r", *steps)["steps"]:
            live.record(**one)
        live.hear(heard)
    (entry,) = repo.json("runs")["runs"]
    assert (entry["success"], entry["inferred"]) == (outcome, outcome is not None)


def test_a_persons_label_replaces_an_inferred_outcome(repo):
    repo.learn([run("r", "Edit", bash("pytest"), success=None)])
    assert "success" not in repo.json("runs", "show", "r")
    repo.procmem("runs", "label", "r", "success")
    assert "1 new label" in repo.procmem("refine").stdout and "Nothing to learn" in repo.procmem("refine").stdout
