"""Orders the next steps that the graph allows. Standard library only: this runs at every step."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from procmem.evidence import cues
from procmem.evidence.situation import Situation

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
    # "person" or "evidence" if it can be trusted; else "once" (one run), "untried" or "failing".
    backing: str
    condition: str = ""
    guidance: str = ""
    pitfalls: Sequence[str] = ()
    # The stems of a condition that was written rather than learned. Evidence has not weighed those.
    condition_stems: Sequence[str] = ()


class Weights(NamedTuple):
    by_action: dict[str, dict[str, float]]
    matches: Sequence[float] = MATCH_PRIOR


def stems(words: Sequence[str]) -> frozenset[str]:
    """Five letters are enough to match `cancel` with `cancellation`."""
    return frozenset(part.removesuffix("s")[:5] for word in words for part in word.replace("=", "_").split("_"))


@lru_cache(maxsize=4096)
def _name_stems(action: str) -> frozenset[str]:
    return stems([word for word in cues.name_words(action) if word not in cues.STOP_WORDS])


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
        name = _name_stems(action)
        size = len(name) or 1
        done = action in self.situation.done
        return (
            len(name & self.heard) / size,
            len(name & self.task) / size,
            len(name & self.result) / size,
            done,
        )

    def score(self, option: Option, weights: Weights) -> float:
        score = option.prior + sum(map(float.__mul__, weights.matches, map(float, self.matches(option.action))))
        if own := weights.by_action.get(option.action):
            score += sum(map(own.get, self.features, repeat(0.0)))
        if option.condition_stems:
            present = self.heard | self.task | self.result
            if self.situation.error is not None:
                present |= _FAILURE_WORDS
            shared = len(present.intersection(option.condition_stems))
            score += CONDITION_WORD * min(shared, 3) * (shared / len(option.condition_stems)) ** 0.5
        return score

    def rank(self, options: Sequence[Option], weights: Weights) -> list[tuple[Option, float]]:
        """The options, best first, each with its probability."""
        scores = [self.score(option, weights) for option in options]
        top = max(scores, default=0.0)
        odds = [math.exp(score - top) for score in scores]
        total = sum(odds)
        ranked = [(option, share / total) for option, share in zip(options, odds, strict=True)]
        return sorted(ranked, key=lambda pair: (-pair[1], pair[0].action))
