"""How often does the rollout gate pass a variant, and after how many tasks? Simulated wins and losses."""

import random

from procmem.evidence.sequential import is_better
from procmem.store.settings import Settings

SIMULATIONS = 10_000


def simulate(dice, current, candidate, most):
    draws = iter([(dice.random() < candidate) - (dice.random() < current) for _ in range(most)])
    return is_better(draws, most), most - len(list(draws))


if __name__ == "__main__":
    dice, most = random.Random(0), Settings().gate_trials
    for current, candidate in ((0.1, 0.1), (0.5, 0.5), (0.8, 0.8), (0.6, 0.3), (0.4, 0.5), (0.3, 0.6), (0.2, 0.8)):
        passed, tasks = zip(*(simulate(dice, current, candidate, most) for _ in range(SIMULATIONS)), strict=True)
        print(f"{current} -> {candidate}: passes {sum(passed) / SIMULATIONS:.1%}, {sum(tasks) / SIMULATIONS:.0f} tasks")
