"""What is learned from mini-swe-agent's runs, whose only tool is `bash`? The folds are those of next_action.py."""

import json

from datasets import FOLDS, folds, load, scratch_repo
from next_action import accuracy, advise, learn, most_frequent_successor

from procmem.runs.naming import action_name

if __name__ == "__main__":
    runs = [run for run in load("mini-swe-agent") if run.success is not None]
    named = [run._replace(steps=[step._replace(action=action_name(step, {})) for step in run.steps]) for run in runs]
    fold_of, ours, baseline, taken = folds(runs), [], [], []
    for fold in range(FOLDS):
        is_training = [fold_of[run.task_id] != fold for run in runs]
        tests = [n for n, run in enumerate(runs) if not is_training[n] and run.success]
        with scratch_repo() as repo:
            learn(repo, [run for run, keep in zip(runs, is_training, strict=True) if keep])
            advice = advise(repo, [runs[n] for n in tests])
        ours += [one.next for one in advice]
        training = [run for run, keep in zip(named, is_training, strict=True) if keep]
        baseline += most_frequent_successor(training, [named[n] for n in tests])
        taken += [step.action for n in tests for step in named[n].steps]
    print(f"{len(runs)} runs, {len(taken)} steps. Top-1 / top-3")
    print(f"  most frequent successor  {accuracy(baseline, taken)}\n  procmem                  {accuracy(ours, taken)}")
    with scratch_repo() as repo:
        learn(repo, runs)
        graph = json.loads((repo / "graphs/main.json").read_text())
    print(f"The graph of all runs has {len(graph['nodes'])} nodes and {len(graph['edges'])} edges.")
