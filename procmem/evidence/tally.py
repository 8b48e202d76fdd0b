"""What the evidence says of each transition: how often it was taken, and with what result."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from procmem.evidence.confidence import Belief, believe
from procmem.evidence.records import SEAL, Digest, StepDigest, sealed
from procmem.evidence.situation import Situation, situations
from procmem.graph.model import END, START, EdgeId

# What a step is worth as an example, where a step of a successful run is worth 1.
UNLABELLED = 0.5
BEST_SCORE = 0.8
INFERRED_SUCCESS, INFERRED_FAILURE = 0.8, 0.1
BEFORE_A_REWARD = 0.5
REWARD_REACH = 2

# The pruner's thresholds in the Procedural Graphs paper: 70% failures in at least 3 tries.
FAILING_SHARE, FAILING_TRIES = 0.7, 3
HOPELESS_SHARE = 0.9
# On top of those, the other ways on must do this much better, and not by chance: where most runs fail,
# the paper's rule alone condemns the steps that every run needs.
CLEARLY_BETTER, BY_CHANCE = 0.35, 0.03
# Cues are weighed on so many of the newest steps, which bounds the time to compile a graph.
SAMPLE_STEPS = 8000

_ENDING = StepDigest(END)


@dataclass
class Count:
    """A transition's record. A run is good, bad or survived, however often it took the transition."""

    good: int = 0
    # Those of the good that count so only for want of a label.
    unlabelled: int = 0
    # The step gave an error, and the run went well all the same. A failing test is such a step.
    survived: int = 0
    bad: int = 0
    # The worth of the good runs, and of the good steps.
    support: float = 0.0
    worth: float = 0.0
    bad_steps: int = 0
    # The runs in which it was taken without an error or a penalty.
    clean: int = 0
    # `bad`, except that the runs of a task that never went well count as one: it may just be a hard task.
    telling: float = 0.0
    # The good runs and the bad ones themselves.
    backers: list[Digest] = field(default_factory=list)
    doubters: list[Digest] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return self.good + self.survived + self.bad

    @property
    def bad_step_weight(self) -> float:
        """A failed run is mostly right steps, so it still says what follows what, where good runs agree.

        The weight shrinks as failures pile up, so that no number of failed runs outweighs one success.
        """
        return (self.good + 0.5) / (self.runs + 1)

    @property
    def mass(self) -> float:
        return self.worth + self.bad_step_weight * self.bad_steps


class Tally:
    def __init__(self, runs: Iterable[Digest], aliases: Mapping[str, str]) -> None:
        runs = [run for run in runs if run.steps]
        errors = {step.error for run in runs for step in run.steps if step.error}
        # A sealed error reads as its template once a second run has brought that, and as no text until then.
        opened = {error: "" for error in errors if error.startswith(SEAL)}
        opened |= {seal: error for error in errors if (seal := sealed(error)) in opened}
        self.runs = [_as_read(run, aliases, opened) for run in runs]
        scores = [run.score for run in self.runs if run.score is not None]
        self._scale = (min(0.0, *scores), max(scores)) if scores else (0.0, 0.0)
        self.now = max((run.time for run in self.runs), default="")
        self.after: dict[str, dict[str, Count]] = {}
        self._through: dict[str, Count] = defaultdict(Count)
        solved = {run.task for run in self.runs if self.run_worth(run) >= UNLABELLED}
        tries = Counter(run.task for run in self.runs)
        for run in self.runs:
            self._count(run, 1.0 if run.task in solved else 1 / tries[run.task])

    def run_worth(self, run: Digest) -> float:
        low, high = self._scale
        if run.inferred:
            return INFERRED_SUCCESS if run.success else INFERRED_FAILURE
        if run.success:
            return 1.0
        if run.score is not None:
            share = (run.score - low) / (high - low) if high > low else 0.0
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
        run_worth, source = self.run_worth(run), START
        takes: dict[tuple[str, str], list[tuple[StepDigest, float]]] = {}
        for step, worth in zip((*run.steps, _ENDING), (*self.step_worths(run), run_worth), strict=True):
            takes.setdefault((source, step.action), []).append((step, worth))
            source = step.action
        for (source, target), steps in takes.items():
            best = max(worth for _, worth in steps)
            penalised = any(step.reward < 0 for step, _ in steps)
            for count in (self.after.setdefault(source, {}).setdefault(target, Count()), self._through[source]):
                count.support += best
                for _, worth in steps:
                    count.worth += worth
                    count.bad_steps += not worth
                count.clean += any(step.error is None and step.reward >= 0 for step, _ in steps)
                if best >= UNLABELLED:
                    count.good += 1
                    count.backers.append(run)
                    count.unlabelled += run.success is None and run.score is None and best < 1
                elif run_worth >= UNLABELLED and not penalised:
                    count.survived += 1
                else:
                    count.bad += 1
                    count.doubters.append(run)
                    # A penalty is the step's own fault, however hard the task.
                    count.telling += 1.0 if penalised else telling

    def count(self, source: str, target: str) -> Count:
        return self.after.get(source, {}).get(target) or Count()

    def belief(self, source: str, target: str, *, by_model: bool = False) -> Belief:
        count = self.count(source, target)
        return believe(count.backers, count.doubters, self.now, by_model=by_model)

    def through(self, source: str) -> Count:
        """The records of all transitions that leave a step, added up."""
        return self._through.get(source) or Count()

    def record(self, subject: str | EdgeId) -> Count:
        """That of a transition, or of a step."""
        return self.count(subject.source, subject.target) if isinstance(subject, EdgeId) else self.through(subject)

    def is_failing(self, source: str, target: str) -> bool:
        """Whether a transition mostly fails where the other ways on from its source do clearly better."""
        own, everything = self.count(source, target), self.through(source)
        fine = own.good + own.survived
        other_fine, other_bad = everything.good + everything.survived - fine, everything.telling - own.telling
        tries = fine + round(own.telling)
        if own.bad < FAILING_TRIES or not tries or own.telling < FAILING_SHARE * tries or not other_fine:
            return False
        elsewhere = (other_fine + 1) / (other_fine + other_bad + 2)
        return elsewhere - fine / tries >= CLEARLY_BETTER and _binomial_tail(fine, tries, elsewhere) < BY_CHANCE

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
    def runs_with_error(self) -> Counter[tuple[str, str]]:
        return Counter(pair for run in self.runs for pair in {(s.action, s.error) for s in run.steps if s.error})

    @cached_property
    def runs_with(self) -> Counter[str]:
        return Counter(action for run in self.runs for action in {step.action for step in run.steps})


def _as_read(run: Digest, aliases: Mapping[str, str], errors: Mapping[str, str]) -> Digest:
    if not any(step.action in aliases or step.error in errors for step in run.steps):
        return run
    steps = (
        step._replace(
            action=aliases.get(step.action, step.action), error=step.error and errors.get(step.error, step.error)
        )
        for step in run.steps
    )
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
