"""What the evidence says of each transition: how often it was taken, and with what result."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from procmem.evidence.records import Digest, StepDigest
from procmem.evidence.situation import Situation, situations
from procmem.graph.model import END, START

# What a step is worth as an example, where a step of a successful run is worth 1.
UNLABELLED = 0.5
BEST_SCORE = 0.8
BEFORE_A_REWARD = 0.5
REWARD_REACH = 2
# A failed run is mostly right steps, so those that also occur in good runs still say what follows what.
FAILED = 0.6

# The pruner's thresholds in the Procedural Graphs paper: 70% failures in at least 3 tries.
FAILING_SHARE, FAILING_TRIES = 0.7, 3
HOPELESS_SHARE = 0.9
BY_CHANCE = 0.05
# Cues are weighed on so many of the newest steps, which bounds the time to compile a graph.
SAMPLE_STEPS = 8000


@dataclass
class Count:
    """A transition's record. A run counts once in `good` or `bad`, however often it took the transition."""

    good: int = 0
    bad: int = 0
    # The worth of the good runs, and of the good steps.
    support: float = 0.0
    worth: float = 0.0
    bad_steps: int = 0
    # `bad`, except that the runs of a task that never went well count as one: it may just be a hard task.
    telling: float = 0.0

    @property
    def runs(self) -> int:
        return self.good + self.bad

    @property
    def bad_step_weight(self) -> float:
        """Shrinks as failures pile up, so that no number of them outweighs one success."""
        return FAILED * (self.good + 0.5) / (self.runs + 1)

    @property
    def mass(self) -> float:
        return self.worth + self.bad_step_weight * self.bad_steps


class Tally:
    def __init__(self, runs: Iterable[Digest], aliases: Mapping[str, str]) -> None:
        self.runs = [_renamed(run, aliases) if aliases else run for run in runs if run.steps]
        scores = [run.score for run in self.runs if run.score is not None]
        self._scale = (min(scores), max(scores)) if scores else (0.0, 0.0)
        self.after: dict[str, dict[str, Count]] = {}
        self._through: dict[str, Count] = defaultdict(Count)
        solved = {run.task for run in self.runs if self.run_worth(run) >= UNLABELLED}
        tries = Counter(run.task for run in self.runs)
        for run in self.runs:
            self._count(run, 1.0 if run.task in solved else 1 / tries[run.task])

    def run_worth(self, run: Digest) -> float:
        low, high = self._scale
        if run.success:
            return 1.0
        if run.score is not None and high > low:
            share = (run.score - low) / (high - low)
            # A failure, whatever its score, is no better an example than a run of unknown outcome.
            return share * (BEST_SCORE if run.success is None else UNLABELLED / 2)
        return UNLABELLED if run.success is None else 0.0

    def step_worths(self, run: Digest) -> list[float]:
        base, worths, to_reward = self.run_worth(run), [], math.inf
        for step in reversed(run.steps):
            to_reward = 0 if step.reward > 0 else math.inf if step.reward < 0 else to_reward + 1
            if step.reward or step.error is not None:
                worths.append(1.0 if step.reward > 0 else 0.0)
            else:
                worths.append(max(base, BEFORE_A_REWARD if to_reward <= REWARD_REACH else 0.0))
        return worths[::-1]

    def _count(self, run: Digest, telling: float) -> None:
        actions = [START, *(step.action for step in run.steps), END]
        best: dict[tuple[str, str], float] = {}
        worths = [*self.step_worths(run), self.run_worth(run)]
        for source, target, worth in zip(actions, actions[1:], worths, strict=False):
            count = self.after.setdefault(source, {}).get(target) or self.after[source].setdefault(target, Count())
            count.worth += worth
            count.bad_steps += not worth
            best[source, target] = max(worth, best.get((source, target), 0.0))
        # A penalty is the step's own fault, however hard the task.
        at_fault = {(source, step.action) for source, step in zip(actions, run.steps, strict=False) if step.reward < 0}
        for (source, target), worth in best.items():
            for count in (self.after[source][target], self._through[source]):
                count.good += worth >= UNLABELLED
                count.bad += worth < UNLABELLED
                count.support += worth
                if worth < UNLABELLED:
                    count.telling += 1.0 if (source, target) in at_fault else telling

    def count(self, source: str, target: str) -> Count:
        return self.after.get(source, {}).get(target) or Count()

    def through(self, source: str) -> Count:
        """The records of all transitions that leave a step, added up."""
        return self._through.get(source) or Count()

    def is_failing(self, source: str, target: str) -> bool:
        """Whether a transition mostly fails where the other ways on from its source do clearly better."""
        own, everything = self.count(source, target), self.through(source)
        other_good, other_bad = everything.good - own.good, everything.telling - own.telling
        tries = own.good + round(own.telling)
        if own.bad < FAILING_TRIES or own.telling < FAILING_SHARE * tries or not other_good:
            return False
        return _binomial_tail(own.good, tries, (other_good + 1) / (other_good + other_bad + 2)) < BY_CHANCE

    def is_hopeless(self, source: str, target: str) -> bool:
        count = self.count(source, target)
        return count.bad >= HOPELESS_SHARE * count.runs and self.is_failing(source, target)

    def examples(self, run: Digest) -> Iterator[tuple[Situation, StepDigest, float]]:
        for (situation, step), worth in zip(situations(run), self.step_worths(run), strict=True):
            yield situation, step, worth

    @cached_property
    def sample(self) -> list[tuple[Digest, Situation, StepDigest, float]]:
        """The newest steps, each with its run, situation and worth."""
        steps: list[tuple[Digest, Situation, StepDigest, float]] = []
        for run in reversed(self.runs):
            steps += [(run, *example) for example in self.examples(run)]
            if len(steps) >= SAMPLE_STEPS:
                break
        return steps[:SAMPLE_STEPS]

    @cached_property
    def runs_with(self) -> Counter[str]:
        return Counter(action for run in self.runs for action in {step.action for step in run.steps})


def _renamed(run: Digest, aliases: Mapping[str, str]) -> Digest:
    steps = (step._replace(action=aliases[step.action]) if step.action in aliases else step for step in run.steps)
    return run._replace(steps=tuple(steps))


def _binomial_tail(hits: int, tries: int, chance: float) -> float:
    """The chance of so few hits or fewer."""
    return sum(
        math.exp(
            math.lgamma(tries + 1) - math.lgamma(k + 1) - math.lgamma(tries - k + 1)
            + k * math.log(chance) + (tries - k) * math.log1p(-chance)
        )
        for k in range(hits + 1)
    )  # fmt: skip
