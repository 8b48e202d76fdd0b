"""Finds the conditions under which good runs took one transition rather than the others."""

import math
from collections import defaultdict

from procmem.evidence.tally import Tally
from procmem.procedure import wording

MAX_CLAUSES = 2
# A new condition must clear the first bar, and one already written only the second, so that text does
# not change with every few runs. Each is a share of the transition's steps, a gain in its probability,
# and a z-score over tasks.
_TO_WRITE = (0.3, 0.2, 2.0)
_TO_KEEP = (0.15, 0.08, 1.0)
# Words of the conversation itself. They predict well, and tell a reader nothing.
_SMALL_TALK = frozenset(
    """able actually after again ahead already anything appreciate assist assistance before being believe both
    check confirm currently don else everything give go good got great help hope hoping how however just
    know let like look looking looks make might more much need no not now okay ok one only other out
    possible really recently right see since sounds still sure take than then think though through time try
    trying understand up use very want wanted way well what when where which while who why id""".split()
)
_Shares = dict[str, float]


class Conditions:
    def __init__(self, tally: Tally) -> None:
        steps: dict[str, dict[str, list[tuple[str, set[str]]]]] = defaultdict(lambda: defaultdict(list))
        for run, situation, step, worth in tally.sample:
            if worth:
                steps[situation.last][run.task].append((step.action, wording.clauses_of(situation)))
        self._steps = steps
        self._counted: dict[str, tuple[_Shares, dict[str, _Shares]]] = {}

    def _counts(self, source: str) -> tuple[_Shares, dict[str, _Shares]]:
        """How many tasks took each transition, and how many under each clause."""
        if source not in self._counted:
            taken: _Shares = defaultdict(float)
            under: dict[str, _Shares] = defaultdict(lambda: defaultdict(float))
            for steps in self._steps[source].values():
                # A task tried many times counts for little more than one tried once.
                weight = min(1.0, 3 / len(steps))
                for action, clauses in steps:
                    taken[action] += weight
                    for clause in clauses:
                        under[clause][action] += weight
            self._counted[source] = taken, under
        return self._counted[source]

    def _strength(self, source: str, target: str, clause: str, bar: tuple[float, float, float]) -> float:
        """The clause's z-score if it clears the bar, or else 0."""
        taken, under = self._counts(source)
        hits, total = under[clause][target] if clause in under else 0, sum(taken.values())
        if hits < 2 or hits < bar[0] * taken[target]:
            return 0.0
        seen, base = sum(under[clause].values()), taken[target] / total
        gain = hits / seen - base
        if gain < bar[1]:
            return 0.0
        z = gain / math.sqrt(base * (1 - base) / seen * (1 - seen / total))
        return z if z >= bar[2] else 0.0

    def text(self, source: str, target: str, written: str) -> str:
        clauses = wording.split_clauses(written)
        if clauses and all(self._strength(source, target, clause, _TO_KEEP) for clause in clauses):
            return written
        name = {word[:5] for word in target.lower().split("_")}
        ranked = []
        for clause in self._counts(source)[1]:
            cue = clause.partition('"')[2].rstrip('"')
            if cue not in _SMALL_TALK and (z := self._strength(source, target, clause, _TO_WRITE)):
                # Facts, and words of the action's own name, are less often coincidence than other words.
                telling = not cue or ":" in cue or cue[:5] in name
                if telling or self._tasks_with(source, target, clause) >= min(3, len(self._steps[source]) / 2):
                    ranked.append((-z * (1.4 if telling else 1), clause, cue))
        best = {cue or clause: clause for _, clause, cue in sorted(ranked, reverse=True)}
        chosen = [clause for _, clause, cue in sorted(ranked) if best[cue or clause] == clause]
        return wording.join_clauses(chosen[:MAX_CLAUSES])

    def _tasks_with(self, source: str, target: str, clause: str) -> int:
        tasks = self._steps[source].values()
        return sum(any(action == target and clause in clauses for action, clauses in steps) for steps in tasks)
