"""Fits the value of a text command: a ridge regression of the reward that came soon after it."""

from collections import Counter
from itertools import chain

import numpy as np

from procmem.evidence.commands import Command
from procmem.evidence.records import Digest
from procmem.evidence.situation import situations
from procmem.evidence.tally import SAMPLE_STEPS, Tally
from procmem.procedure.commands import features

# Chosen on training seeds of the closed loop.
DISCOUNT = 0.8
RIDGE = 10.0
# Doing nothing loses as surely as a blunder does. At full weight, penalties teach an agent never to try.
PENALTY_SHARE = 0.1
_ROUNDS = 60
_NEGLIGIBLE = 0.0005

Vector = np.typing.NDArray[np.float64]


def fit_values(tally: Tally) -> dict[str, float]:
    rows: list[list[str]] = []
    returns: list[float] = []
    for run in reversed(tally.runs):
        if len(rows) < SAMPLE_STEPS and any(step.thing for step in run.steps):
            rows += [
                features(situation, step.action, Command(step.thing, step.place, step.named_by, step.lead))
                for situation, step in situations(run)
            ]
            returns += _returns(run, tally.run_worth(run))
    seen = Counter(chain.from_iterable(rows))
    numbers = {feature: n for n, feature in enumerate(sorted(f for f, count in seen.items() if count > 1))}
    if not numbers or not any(returns):
        return {}
    row, column = np.array([(n, numbers[f]) for n, found in enumerate(rows) for f in found if f in numbers]).T
    target = np.array(returns) / max(map(abs, returns))

    def back(misses: Vector) -> Vector:
        return np.bincount(column, misses[row], len(numbers)).astype(float)

    # Conjugate gradients on the normal equations, which never forms their matrix.
    weights, residual = np.zeros(len(numbers)), back(target)
    direction = residual
    for _ in range(_ROUNDS):
        if (size := residual @ residual) < 1e-12:
            break
        image = back(np.bincount(row, direction[column], len(rows)).astype(float)) + RIDGE * direction
        stride = size / (direction @ image)
        weights, residual = weights + stride * direction, residual - stride * image
        direction = residual + (residual @ residual) / size * direction
    rounded: list[float] = weights.round(4).tolist()
    return {feature: weight for feature, weight in zip(numbers, rounded, strict=True) if abs(weight) > _NEGLIGIBLE}


def _returns(run: Digest, worth: float) -> list[float]:
    """For each step, its gain and a share of those after it. Where no step has a reward, the outcome stands in."""
    gains, total, best = [], 0.0, 0.0
    for step in run.steps:
        total += step.reward
        # Winning back what was just lost is no gain, or undoing and redoing a step would pay for ever.
        gains.append(max(total - best, 0) + PENALTY_SHARE * min(step.reward, 0))
        best = max(best, total)
    later = 0.0 if any(gains) else worth
    return [(later := gain + DISCOUNT * later) for gain in reversed(gains)][::-1]
