"""One measure of confidence for every kind of memory: it grows with independent evidence, and not with repeats."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from procmem.evidence.records import Digest

STAGES = ("observation", "evidence", "repeated pattern", "validated relationship", "reusable knowledge")
OBSERVATION, EVIDENCE, PATTERN, VALIDATED, REUSABLE = range(5)
# For each stage after the first: the support and the confidence that it takes.
_BARS = ((0.8, 0.0), (2.5, 0.3), (6.0, 0.7), (15.0, 0.8))
# What a run counts for, by how its outcome is known.
OBSERVED, INFERRED, UNKNOWN = 1.0, 0.6, 0.3
# A model's hypothesis has to be borne out by more runs than what was learned from them.
HYPOTHESIS = 0.5
# What a task gains from a second agent, and from each further kind of signal. No task counts for more than the cap.
_FURTHER, _CAP = 0.5, 2.5
HALF_LIFE_DAYS = 365
_RUNS_A_TASK = 50


class Belief(NamedTuple):
    stage: int
    confidence: float
    # How many different tasks speak for it, and against it.
    tasks: int
    contrary: int

    def __str__(self) -> str:
        return f"{STAGES[self.stage]}, confidence {self.confidence:.2f}"


@lru_cache(maxsize=4096)
def _day(day: str) -> int | None:
    try:
        return date.fromisoformat(day).toordinal()
    except ValueError:
        return None


def freshness(time: str, now: str) -> float:
    """`now` is the time of the newest evidence, so that a clone gives the same answer on any day."""
    then, today = _day(time[:10]), _day(now[:10])
    return 0.5 ** (max(today - then, 0) / HALF_LIFE_DAYS) if then and today else 1.0


def _weights(runs: Iterable[Digest], now: str) -> dict[str, float]:
    """What each task counts for."""
    by_task = defaultdict(list)
    for run in runs:
        by_task[run.task].append(run)
    weights = {}
    for task, own in by_task.items():
        best = max(_known(run) * freshness(run.time, now) for run in own[-_RUNS_A_TASK:])
        agents, kinds = {run.agent for run in own}, {kind for run in own for kind in run.signals}
        weights[task] = best * min(1 + _FURTHER * ((len(agents) > 1) + len(kinds)), _CAP)
    return weights


def _known(run: Digest) -> float:
    is_unknown = run.success is None and run.score is None and not any(step.reward for step in run.steps)
    return UNKNOWN if is_unknown else INFERRED if run.inferred else OBSERVED


def believe(backers: Sequence[Digest], doubters: Sequence[Digest], now: str, *, by_model: bool = False) -> Belief:
    pro, contra = _weights(backers, now), _weights(doubters, now)
    support, against = sum(pro.values()) * (HYPOTHESIS if by_model else 1), sum(contra.values())
    confidence = (support + 1) / (support + against + 2)
    stage = sum(support >= least and confidence >= sure for least, sure in _BARS)
    # One task makes no pattern, whatever is heard of it; and one agent's word alone makes no general knowledge.
    has_second_source = len({run.agent for run in backers}) > 1 or any(run.signals for run in backers)
    highest = EVIDENCE if len(pro) < 2 else REUSABLE if has_second_source else VALIDATED
    return Belief(min(stage, highest), round(confidence, 3), len(pro), len(contra))
