"""Does the risk at a run's end tell failed runs from successful ones, on tasks that were not learned?"""

import math
from collections import Counter, defaultdict
from itertools import pairwise

from datasets import FOLDS, SETS, folds, load, scratch_repo
from next_action import TUNING_FOLDS, learn
from sklearn.metrics import roc_auc_score

import procmem


def transitions(run):
    return pairwise(["START", *(step.action for step in run.steps), "END"])


def surprise(training):
    counts = defaultdict(Counter)
    for source, target in (pair for run in training if run.success for pair in transitions(run)):
        counts[source][target] += 1
    size = len(counts) + 1
    return lambda run: -sum(math.log((counts[a][b] + 1) / (counts[a].total() + size)) for a, b in transitions(run))


def risk(memory, recorded):
    with memory.run(recorded.task, agent=recorded.agent) as run:
        for step in recorded.steps:
            run.hear(step.heard)
            run.record(step.action, step.args, step.observation, step.error)
        return run.advise(model="").risk


def measure(name):
    runs = load(name)
    fold_of, scores, tested = folds(runs), defaultdict(list), []
    for fold in range(FOLDS):
        training = [run for run in runs if fold_of[run.task_id] != fold]
        tests = [run for run in runs if fold_of[run.task_id] == fold]
        tested += tests
        scores["run length"] += [len(run.steps) for run in tests]
        scores["summed surprise"] += map(surprise(training), tests)
        with scratch_repo() as repo:
            learn(repo, training)
            memory = procmem.open(repo)
            scores["procmem"] += [risk(memory, run) for run in tests]
            scores["procmem, agent not named"] += [risk(memory, run._replace(agent="")) for run in tests]
    print(f"{name}: AUROC; then on folds 3 and 4 alone")
    for method, found in scores.items():
        pairs = [(not run.success, score, fold_of[run.task_id]) for run, score in zip(tested, found, strict=True)]
        apart = [pair for pair in pairs if pair[2] not in TUNING_FOLDS]
        print(f"  {method:26}", *(f"{roc_auc_score(*list(zip(*p, strict=True))[:2]):.3f}" for p in (pairs, apart)))


if __name__ == "__main__":
    for name in SETS:
        measure(name)
