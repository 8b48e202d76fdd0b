"""Evidence: immutable digests of runs, and what was learned of them later."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from procmem.evidence.signals import Signal
from procmem.jsontext import content_hash

SEAL = "#"
Words = tuple[str, ...]
# A node's id, or an edge's source, target and key.
Element = tuple[str, ...]


class StepDigest(NamedTuple):
    action: str
    args: Words = ()
    # Cues of what the user said just before; None if they said nothing.
    heard: Words | None = None
    # Cues of the ids that had come up and had not been used yet.
    unused: Words = ()
    # Each argument whose value came from an earlier result, with the action that gave it.
    inputs: tuple[tuple[str, str], ...] = ()
    # The arguments or options that differ from those of the last call of this action, if that call failed.
    changed: Words = ()
    result: Words = ()
    # The masked error message, or its `sealed` form; None if the step did not fail.
    error: str | None = None
    reward: float = 0.0
    # For a text command: see `Command`.
    thing: Words = ()
    place: Words = ()
    named_by: Words = ()
    lead: Words = ()
    # For a shell command: see `manner_of`.
    manner: Words = ()


def sealed(template: str) -> str:
    """Stands for an error that only one run has met, and that may therefore be about somebody."""
    return f"{SEAL}{content_hash(template, 8)}"


class Activity(NamedTuple):
    """What a run did to the repo, what it cost, and how its harness was set up."""

    read: Words = ()
    changed: Words = ()
    # The tests that it turned from red to green, and those that were red only after it had changed something.
    fixed: Words = ()
    broke: Words = ()
    # Each as BRANCH@ID, with a hash for the branch.
    commits: Words = ()
    dollars: float | None = None
    seconds: float | None = None
    # As JSON.
    config: str = ""


class Digest(NamedTuple):
    id: str
    task: str
    steps: tuple[StepDigest, ...]
    cues: Words = ()
    success: bool | None = None
    score: float | None = None
    agent: str = ""
    time: str = ""
    inferred: bool = False
    activity: Activity = Activity()
    # The kinds of later signal that bear its outcome out. `Evidence` fills this in.
    signals: Words = ()


def outline(run: Digest) -> list[str]:
    """The actions that worked, with one that was repeated at once standing once."""
    return [action for action, _ in groupby(step.action for step in run.steps if step.error is None)]


def task_words(runs: Sequence[Digest]) -> list[str]:
    """What the runs of a task were asked for, at the start or later."""
    return [word for run in runs for word in {*run.cues, *(w for step in run.steps for w in step.heard or ())}]


class Repair(NamedTuple):
    """What aligning a failed run with a good one blamed. With no `op`, it blamed nothing."""

    failed: str
    good: str
    # delete, insert, relabel or repeat.
    op: str = ""
    action: str = ""
    after: str = ""
    # For a relabelling: the other action, or else the arguments that differed.
    instead: str = ""
    arguments: Words = ()
    # Of the step: in the failed run, or for an insertion in the good one.
    position: int = 0


class Batch(NamedTuple):
    """What one refinement added to the evidence."""

    # One more than that of any batch before it. It orders labels and graph changes without a clock.
    generation: int
    runs: tuple[Digest, ...] = ()
    labels: tuple[tuple[str, bool | None], ...] = ()
    # How the graph differs from that of the batches before. What else goes missing, a person deleted.
    added: tuple[Element, ...] = ()
    removed: tuple[Element, ...] = ()
    # Tombstones: runs that no longer count and are not pending either; or, with False, that count again.
    withdrawn: tuple[tuple[str, bool], ...] = ()
    repairs: tuple[Repair, ...] = ()
    signals: tuple[Signal, ...] = ()
