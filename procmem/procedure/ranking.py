"""Orders the next steps that the graph allows. Standard library only: this runs at every step."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from operator import attrgetter, contains, mul
from typing import NamedTuple

from procmem.evidence import cues
from procmem.evidence.situation import Situation
from procmem.models.similarity import stem

# Added to a transition's mass before its logarithm is taken, so that a rare one can still win on cues.
SMOOTHING = 1.0
# For each word that a written condition shares with the situation, up to three.
CONDITION_WORD = 1.2
# Where the weights of `matches` start, and so what they are for a graph with no evidence.
MATCH_PRIOR = (1.0, 0.5, 0.0, 0.0)
_FAILURE_WORDS = {"error", "fail", "faile", "fails", "failu"}


class Option(NamedTuple):
    """One way on from the active node, with the graph's text for it."""

    action: str
    prior: float
    # "person" or "evidence" if it can be trusted; else "habit" (unlabelled runs),
    # "once" (one task), "stale", "untried" or "failing".
    backing: str
    condition: str = ""
    guidance: str = ""
    pitfalls: Sequence[str] = ()
    # The stems of a condition that was written rather than learned. Evidence has not weighed those.
    condition_stems: Sequence[str] = ()
    # Whether its confidence has reached the validated stage.
    is_validated: bool = False


class Weights(NamedTuple):
    by_action: Mapping[str, dict[str, float]]
    matches: Sequence[float] = MATCH_PRIOR


@lru_cache(maxsize=2048)
def stems(words: tuple[str, ...]) -> frozenset[str]:
    return frozenset(stem(part) for word in words for part in word.replace("=", "_").split("_"))


@lru_cache(maxsize=4096)
def _name_stems(action: str) -> frozenset[str]:
    return stems(tuple(word for word in cues.name_words(action) if word not in cues.STOP_WORDS))


@lru_cache(maxsize=20_000)
def name_share(action: str, found: frozenset[str]) -> float:
    """How much of an action's name is among some stems."""
    name = _name_stems(action)
    return len(name & found) / (len(name) or 1)


class Reading:
    """A situation, prepared once for scoring many actions."""

    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.features = situation.features()
        self.heard, self.task, self.result = (
            stems(situation.heard),
            stems(situation.task),
            stems(situation.result),
        )

    def matches(self, action: str) -> tuple[float, float, float, float]:
        """How much of an action's name the message, the task and the result hold; and whether it was done."""
        done = float(action in self.situation.done)
        return name_share(action, self.heard), name_share(action, self.task), name_share(action, self.result), done

    @staticmethod
    def matches_of(readings: "Sequence[Reading]", actions: Sequence[str]) -> list[list[float]]:
        """`matches` of many pairs, as columns."""
        shares = ([*map(name_share, actions, map(attrgetter(part), readings))] for part in ("heard", "task", "result"))
        return [*shares, [*map(contains, map(attrgetter("situation.done"), readings), actions)]]

    def score(self, option: Option, weights: Weights) -> float:
        score = option.prior + sum(map(mul, weights.matches, self.matches(option.action)))
        if own := weights.by_action.get(option.action):
            score += sum(map(own.get, self.features, repeat(0.0)))
        if option.condition_stems and (shared := self.shared_words(option)):
            score += CONDITION_WORD * min(shared, 3) * (shared / len(option.condition_stems)) ** 0.5
        return score

    def shared_words(self, option: Option) -> int:
        """How many words of a written condition have come up."""
        parts = (self.heard, self.task, self.result, () if self.situation.error is None else _FAILURE_WORDS)
        return sum(any(stem in part for part in parts) for stem in option.condition_stems)

    def rank(self, options: Sequence[Option], weights: Weights) -> list[tuple[Option, float]]:
        """The best option for each action, best first, each with its probability."""
        best: dict[str, tuple[float, Option]] = {}
        for option in options:
            score = self.score(option, weights)
            if option.action not in best or score > best[option.action][0]:
                best[option.action] = score, option
        top = max((score for score, _ in best.values()), default=0.0)
        total = sum(math.exp(score - top) for score, _ in best.values())
        return by_chance((option, math.exp(score - top) / total) for score, option in best.values())


def by_chance(ranked: Iterable[tuple[Option, float]]) -> list[tuple[Option, float]]:
    return sorted(ranked, key=lambda pair: (-pair[1], pair[0].action))
