import pytest

from procmem.evidence.confidence import EVIDENCE, OBSERVATION, PATTERN, REUSABLE, VALIDATED, believe
from procmem.evidence.records import Digest

from samples import run

NOW = "2026-06-01T00:00:00Z"


def runs(count, start=0, **more):
    return [Digest(f"r{n}", f"t{n}", (), **{"success": True, "time": NOW} | more) for n in range(start, start + count)]


def stage(backers, doubters=(), **more):
    return believe(backers, doubters, NOW, **more).stage


def test_knowledge_climbs_with_different_tasks_and_needs_a_second_source_for_the_top():
    assert [stage(runs(count)) for count in (0, 1, 3, 6, 50)] == [OBSERVATION, EVIDENCE, PATTERN, VALIDATED, VALIDATED]
    assert stage(runs(10) + runs(10, 10, agent="other")) == stage(runs(10, signals=("merge",))) == REUSABLE


def test_repeats_of_one_task_add_nothing_and_no_signals_make_it_a_pattern():
    assert believe(runs(1) * 100, (), NOW) == believe(runs(1), (), NOW)
    assert stage(runs(1, signals=("merge", "review", "unit-tests")) + runs(1, agent="other")) == EVIDENCE


def test_it_falls_with_contrary_evidence_and_age_and_by_origin():
    assert stage(runs(6), runs(4, 6, success=False)) == PATTERN
    assert stage(runs(6, time="2023-01-01T00:00:00Z")) == OBSERVATION
    ways = [
        believe(runs(6), (), NOW),
        believe(runs(6, inferred=True), (), NOW),
        believe(runs(6), (), NOW, by_model=True),
    ]
    assert ways[0].confidence > ways[1].confidence > ways[2].confidence


def test_advice_is_worded_by_stage_and_a_promotion_shows_in_the_commit_and_the_diff(repo):
    repo.learn([run(f"copy{n}", "a", "b", task_id="one") for n in range(100)])
    assert "on one task only" in repo.guide("a")["text"]
    repo.learn([run(f"r{n}", "a", "b") for n in range(6)])
    assert "What reliably worked" in repo.guide("a")["text"]
    assert "a -> b: from evidence to validated relationship" in repo.git("log", "-1")
    assert "promoted from evidence to validated" in repo.procmem("diff", "HEAD~1").stdout
    repo.learn(
        [run(f"new{n}", "other", time="2026-01-01") for n in range(2)]
        + [run(f"old{n}", "x", "y", time="2019-01-01") for n in range(4)]
    )
    assert "long ago" in repo.guide("x")["text"]


def outcome(repo):
    repo.procmem("refine")
    return repo.json("why", "a")["runs"][0]["outcome"]


def junit(repo, name, **marks):
    cases = "".join(f'<testcase classname="t" name="{test}">{mark}</testcase>' for test, mark in marks.items())
    return repo.write(
        f"../{name}.xml", f'\ufeff<?xml version="1.0"?>\r\n<testsuites><testsuite>{cases}</testsuite></testsuites>'
    )


def test_signals_decide_an_unknown_outcome_and_a_revert_overrules_a_label_even_in_a_clone(repo):
    repo.learn([run("r", "a", success=None)])
    repo.procmem("signal", "r", "unit-tests", "--junit", junit(repo, "red", one="", two="<failure/>"))
    assert outcome(repo) == "failure"
    repo.write("code.py", "fixed")
    repo.commit()
    repo.procmem("signal", "r", "unit-tests", "--junit", junit(repo, "green", one="", two=""))
    assert outcome(repo) == "success" and "Nothing to learn" in repo.procmem("refine").stdout
    repo.procmem("runs", "label", "r", "success")
    repo.procmem("refine")
    clone = repo.clone()
    clone.procmem("signal", repo.json("runs")["runs"][0]["id"][:12], "revert")
    assert "1 revert signal" in clone.procmem("refine").stdout and "Nothing to learn" in clone.procmem("refine").stdout
    assert "1 run relabelled" in clone.procmem("diff", "HEAD~1").stdout


@pytest.mark.parametrize("reports", [False, True])
def test_a_test_that_passed_and_failed_on_the_same_code_proves_nothing(repo, reports):
    repo.learn([run("r", "a", success=None)])
    red, green = (["--junit", junit(repo, str(n), one=mark)] for n, mark in enumerate(("<error/>", "")))
    repo.procmem("signal", "r", "unit-tests", *(red if reports else ["--failed"]))
    assert outcome(repo) == "failure"
    assert "flaky" in repo.procmem("signal", "r", "unit-tests", *(green if reports else [])).stdout
    assert outcome(repo) == "unknown"


@pytest.mark.parametrize("text", ["", "<testsuite>", "<testsuite/>"])
def test_a_report_that_cannot_be_used_is_refused(repo, text):
    repo.load([run("r", "a")])
    assert (
        "JUnit report" in repo.procmem("signal", "r", "unit-tests", "--junit", repo.write("x.xml", text), code=1).stderr
    )


def test_a_merge_and_a_revert_are_noticed_from_git(repo):
    repo.write("a.py", "1")
    repo.commit()
    repo.git("switch", "-c", "work")
    repo.write("a.py", "2")
    made = {
        "action": "Bash",
        "args": {"command": "git commit -am Fix"},
        "observation": repo.git("commit", "-am", "Fix"),
    }
    repo.learn([run("r", "a", made, success=None)])
    assert outcome(repo) == "unknown"
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "work")
    assert outcome(repo) == "success"
    repo.git("revert", "--no-edit", "work~1")
    assert outcome(repo) == "failure"
    repo.git("revert", "--no-edit", "HEAD~1")
    assert outcome(repo) == "success"


def test_forget_removes_a_run_and_what_rested_only_on_it_for_good(repo):
    odd = run("odd", "a", "secretive", {"action": "Edit", "args": {"file_path": "src/odd.py"}}, "b")
    repo.learn([odd, run("r", "a", "b")])
    assert "history still holds" in repo.procmem("forget", "odd").stderr
    assert repo.git("grep", "-l", "-E", "odd.py", check=False) == ""
    assert repo.git("grep", "-l", '"action":"secretive"', check=False) == "" and len(repo.json("runs")["runs"]) == 1
    repo.learn([odd])
    assert sorted(repo.edges()) == ["START>a", "a>b", "b>END"] and repo.git("status", "--short") == ""
    repo.procmem("validate", "--strict")
