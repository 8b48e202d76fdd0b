"""Pairs each failed run with a good one, and notes what the alignment blames."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from procmem.corrections.alignment import Alignment, align
from procmem.corrections.blame import Stakes
from procmem.corrections.decisions import DecisionGraph
from procmem.evidence.records import Digest, Repair, task_words
from procmem.models.similarity import Lexicon
from procmem.runs.record import EXPERT, Run, Step

# Below this likeness of their words, another task's success says nothing about a failure.
SIMILAR = 0.6
# These bound the time of one refinement. The newest failures go first.
MAX_PAIRS, MAX_STEPS, _MAX_TASKS = 300, 300, 2000
_REPAIRS_A_PAIR, _LIKELY = 2, 0.2
# Runs of two tasks that differ in more than this were about different things.
_FEW_EDITS = 6
# Among more edits than this, as between two long coding runs, which gets the blame is luck.
_MANY_EDITS = 30
# Below this contrast, successes of one task differ in an action more than a failure differs from them.
_TOLERATED = -0.2


class Pairing:
    def __init__(self, runs: Sequence[Digest], raw: Callable[[str], Run | None]) -> None:
        self._runs, self._raw = runs, raw
        self._successes: dict[str, list[Digest]] = defaultdict(list)
        for run in runs:
            if run.success and len(run.steps) <= MAX_STEPS:
                self._successes[run.task].append(run)

    def repairs(self, tasks: Collection[str], known: Sequence[Repair]) -> Iterator[Repair]:
        """For the failures of these tasks that have not yet been paired with the best partner there is."""
        paired = {(repair.failed, repair.good) for repair in known}
        done = {repair.failed for repair in known}
        failures = [r for r in self._runs if r.success is False and r.task in tasks and len(r.steps) <= MAX_STEPS]
        if not (failures and self._successes):
            return
        stakes = Stakes(self._runs)
        lexicon = Lexicon({task: task_words(runs[-3:]) for task, runs in list(self._successes.items())[-_MAX_TASKS:]})
        for failed in failures[-MAX_PAIRS:]:
            if own := self._successes.get(failed.task):
                good = self._best(own)
                is_due = failed.id not in done or (good.agent == EXPERT and (failed.id, good.id) not in paired)
                is_due |= not any((failed.id, run.id) in paired for run in own)
            elif near := [task for task, alike in lexicon.nearest(task_words([failed]), 5) if alike >= SIMILAR]:
                good, is_due = self._best(self._successes[near[0]]), failed.id not in done
            else:
                continue
            if is_due:
                raws = [self._raw(run.id) if good.task == failed.task else None for run in (failed, good)]
                graphs = [
                    _graph(run, raw if all(raws) else None) for run, raw in zip((failed, good), raws, strict=True)
                ]
                yield from _repairs(failed, good, align(graphs[0], graphs[1], stakes), stakes)

    def _best(self, successes: list[Digest]) -> Digest:
        """An expert's, or else the cheapest: in money where all say what they cost, or else in steps."""
        candidates = [run for run in successes if run.agent == EXPERT] or successes[-20:]
        costs = [raw.cost if (raw := self._raw(run.id)) else None for run in candidates]
        prices = [cost for cost in costs if isinstance(cost, int | float)]
        if len(prices) < len(candidates):
            prices = [len(run.steps) for run in candidates]
        return min(zip(prices, candidates, strict=True), key=lambda pair: (pair[0], pair[1].id))[1]


def _graph(run: Digest, raw: Run | None) -> DecisionGraph:
    """Without its raw run, or beside another task's, only a run's actions can be compared."""
    bare = [
        Step(step.action, None, f"step {n}", step.error is not None, "heard" * (step.heard is not None), step.reward)
        for n, step in enumerate(run.steps)
    ]
    steps = raw.steps if raw and len(raw.steps) == len(run.steps) else bare
    return DecisionGraph.of(steps, [step.action for step in run.steps])


def _repairs(failed: Digest, good: Digest, alignment: Alignment, stakes: Stakes) -> list[Repair]:
    """They hold only what the digests do, which the privacy filter has passed."""
    path, found = alignment.path, []
    if len(path.edits) > (_MANY_EDITS if failed.task == good.task else _FEW_EDITS):
        return [Repair(failed.id, good.id)]
    for edit, likelihood, is_harmless in alignment.ranked[:_REPAIRS_A_PAIR]:
        if (
            is_harmless
            or likelihood < _LIKELY
            or (edit.repeats and edit.op == "insert")
            or stakes.contrast(path.action(edit)) < _TOLERATED
        ):
            continue
        # A missing step belongs where the good run took it.
        run, position = (
            (failed, edit.position) if edit.failed is not None else (good, path.good.nodes[edit.good or 0].position)
        )
        old, new = path.calls(edit)
        instead = new.action if old and new and new.action != old.action else ""
        named = (
            {*failed.steps[edit.position].args, *good.steps[path.good.nodes[edit.good or 0].position].args}
            if old and new
            else ()
        )
        arguments = tuple(name for name in path.arguments(edit) if name in named)
        op = "repeat" if edit.repeats else edit.op
        after = run.steps[position - 1].action if position else "START"
        found.append(Repair(failed.id, good.id, op, path.action(edit), after, instead, arguments, position))
    # A pair with nothing to blame is noted too, so that it is not aligned again.
    return found or [Repair(failed.id, good.id)]
