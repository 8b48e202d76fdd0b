import json
import random

import pytest

import procmem
from procmem.evidence.sequential import is_better

from samples import run, shop_runs

REFUNDS = [run(f"refund{n}", "find_user", "refund", task="refund it") for n in range(6)]
HARNESS = """
import os, procmem
open("../trials", "a").write(os.environ["PROCMEM_TASK"] + "\\n")
with procmem.open().run("refund it") as run:
    run.record("find_user")
    run.record_call("own", 50, 5, cost=0.01)
    print("working")
    print(float(("refund" in run.advise().next) == {wanted}))
"""


def pass_rate(current, candidate, trials=2000):
    dice = random.Random(0)
    draws = (((dice.random() < candidate) - (dice.random() < current) for _ in range(40)) for _ in range(trials))
    return sum(is_better(differences, 40) for differences in draws) / trials


@pytest.mark.parametrize("chance", [0.1, 0.5, 0.8])
def test_a_variant_that_is_no_better_passes_on_noise_at_most_one_time_in_twenty(chance):
    assert pass_rate(chance, chance) <= 0.05


def test_a_much_better_variant_nearly_always_passes():
    assert pass_rate(0.2, 0.8, 300) > 0.9


def evaluated(repo, wanted, *args, code=0):
    harness = repo.write("../harness.py", HARNESS.format(wanted=wanted))
    return repo.procmem("refine", "--eval", f"python {harness}", *args, code=code)


def trials(repo):
    return (repo.path / "../trials").read_text().splitlines()


def test_a_better_graph_passes_early_and_its_trials_are_costed_but_never_learned(shop):
    shop.load(REFUNDS)
    tasks = shop.write("../tasks.txt", "\ufeff" + "".join(f"task {n}\r\n\r\n" for n in range(30)))
    assert "scored 1.00 against 0.00, clearly better" in " ".join(
        evaluated(shop, True, "--eval-tasks", tasks).stdout.split()
    )
    assert trials(shop) == [f"task {n}" for n in range(6) for _ in "ab"]
    assert "find_user>refund" in shop.edges("HEAD") and len(shop.json("runs")["runs"]) == 30
    gate = shop.json("cost")["per_refinement"]["gate"]
    assert (gate["calls"], gate["input_tokens"], gate["cost"]) == (12, 600, pytest.approx(0.12))


def test_a_worse_graph_is_rejected_early_and_the_current_ones_scores_are_reused(shop):
    for text in ("One.", "Two."):
        ways = [
            {"op": "add_edge", "source": a, "target": b, "guidance": text}
            for a, b in (("find_user", "refund"), ("refund", "END"))
        ]
        node = {"op": "add_node", "id": "refund"}
        proposal = shop.write("../proposal.json", {"edits": [node, *ways]})
        evaluated(shop, False, "--proposal", proposal)
        assert "find_user>refund" not in shop.edges()
        (variant,) = shop.json("rejected")["rejected"]
        assert "not clearly better" in variant["reason"] and len(variant["edits"]) == 3
        shop.git("rm", "-r", "graphs/main/rejected")
        shop.commit()
    assert len(trials(shop)) == 10 + 5


@pytest.mark.parametrize(
    ("command", "cause"), [("exit 3", "exited with 3"), ("echo 7", "from 0 to 1"), ("sleep 30", "stopped")]
)
def test_an_evaluation_that_fails_leaves_the_runs_pending(shop, command, cause):
    shop.write("procmem.toml", "gate.timeout = 1")
    shop.load(REFUNDS)
    assert cause in shop.procmem("refine", "--eval", command, code=1).stderr and shop.pending() == 6


def test_a_python_callable_gates_too_and_too_few_tasks_are_refused(shop):
    def evaluate(memory, task):
        live = memory.run(task)
        live.record("find_user")
        return "refund" in live.advise().next

    shop.load(REFUNDS)
    memory = procmem.open(shop.path)
    assert "different tasks" in memory.refine(evaluate=evaluate, tasks=["same"] * 40).error
    assert memory.refine(evaluate=evaluate, tasks=range(10)).accepted


def test_a_dry_run_estimates_and_spends_nothing(repo, model):
    arguments = ("--dry-run", "--model", "openai/gpt-4o-mini", "--critic", model.name, "--eval", "touch made")
    text = " ".join(repo.learn(shop_runs(), *arguments).stdout.split())
    assert "at most about $0.00" in text and "price unknown" in text and "at most 80 evaluations" in text
    assert model.requests == [] and not (repo.path / "made").exists()


def test_at_the_spend_cap_the_guide_and_the_refiner_go_on_without_a_model(shop, model):
    shop.write("procmem.toml", "spend.tokens = 100")
    model.replies = ["Use get_order.", json.dumps({"edits": []})]
    assert "Use get_order." in shop.procmem("guide", "--after", "find_user", "--model", model.name).stdout
    result = shop.procmem("guide", "--model", model.name)
    assert "reliably worked" in result.stdout and "spend cap" in result.stderr
    assert "spend cap" in " ".join(shop.learn(REFUNDS, "--model", model.name, "--critic", model.name).stdout.split())
    assert len(model.requests) == 1 and "find_user>refund" in shop.edges("HEAD")


def test_edits_whose_rollouts_the_cap_cuts_short_are_not_made_and_come_back(shop):
    shop.write("procmem.toml", "spend.tokens = 200")
    shop.load(REFUNDS)
    assert "neither made nor rejected" in " ".join(evaluated(shop, False).stdout.split())
    assert "find_user>refund" not in shop.edges() and shop.pending() == 0
    shop.procmem("refine")
    assert "find_user>refund" in shop.edges()


def test_a_models_edits_are_dropped_if_the_cap_keeps_the_critic_from_them(shop, model):
    shop.write("procmem.toml", "spend.tokens = 100")
    edit = {"op": "rewrite_edge", "source": "START", "target": "find_user", "guidance": "Unchecked."}
    model.replies = [json.dumps({"edits": [edit]})]
    shop.procmem("refine", "--model", model.name, "--critic", model.name)
    assert "Unchecked." not in shop.file.read_text()


def test_edits_get_no_credit_for_what_the_new_evidence_does_alone(repo):
    repo.learn([run(f"old{n}", "a" if n > 2 else "b") for n in range(11)])
    repo.load([*(run(f"new{n}", "b") for n in range(40)), run("other", "c"), run("another", "c")])
    result = procmem.open(repo.path).refine(
        evaluate=lambda m, task: m.run(task).advise().next[0] == "b", tasks=range(9)
    )
    assert result.accepted == [] and "1.00 against 1.00" in result.rejected[0]["reason"]


def test_an_unchanged_harness_gets_the_memory_on_trial_and_cannot_teach_it(shop):
    def harness(_memory, task):
        memory = procmem.open(shop.path)
        with memory.run(task) as live:
            live.record("find_user")
            live.record_call("own", 10, 1, cost=1.0)
            advised = live.advise().next
        assert "on trial" in memory.refine(commit=False).error
        return {"score": "refund" in advised, "steps": 1}

    shop.write("procmem.toml", "guide.control = 1")
    shop.load(REFUNDS)
    assert procmem.open(shop.path).refine(evaluate=harness, tasks=range(6)).accepted
    assert (shop.pending(), shop.json("cost")["total"]["gate"]["cost"]) == (0, 12)
