"""Evidence: immutable digests of runs, and the JSON Lines files that hold them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from procmem.errors import ProcmemError
from procmem.evidence.signals import Signal, sound, verdict
from procmem.jsontext import Json, compact, content_hash, encode
from procmem.schema import FORMAT_VERSION, UPGRADE, is_newer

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


_WORD_LISTS = ("args", "heard", "unused", "changed", "result", "thing", "place", "named_by", "lead", "manner")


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


class Evidence:
    """The union of some batches: each run once, with its latest label, oldest first."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self.batches = sorted(batches, key=lambda batch: batch.generation)
        self.generation = max((batch.generation for batch in self.batches), default=0)
        runs: dict[str, Digest] = {}
        for batch in self.batches:
            for run in batch.runs:
                known = runs.get(run.id)
                if (
                    not known
                    or known.success is None
                    or (known.inferred and run.success is not None and not run.inferred)
                ):
                    runs[run.id] = run
        for batch in self.batches:
            for run_id, success in batch.labels:
                if run_id in runs:
                    runs[run_id] = runs[run_id]._replace(success=success, inferred=False)
        # The outcomes as people and files gave them, before any signal.
        self.labels = {run_id: run.success for run_id, run in runs.items() if not run.inferred}
        self.signals = list(dict.fromkeys(signal for batch in self.batches for signal in batch.signals))
        heard: dict[str, list[Signal]] = {}
        for signal in sound(self.signals):
            heard.setdefault(signal.run, []).append(signal)
        for run_id in heard.keys() & runs.keys():
            success, kinds = verdict(heard[run_id], self.labels.get(run_id))
            if success is not None:
                runs[run_id] = runs[run_id]._replace(success=success, inferred=False, signals=kinds)
        withdrawn = dict(pair for batch in self.batches for pair in batch.withdrawn)
        self.runs = {run_id: run for run_id, run in runs.items() if not withdrawn.get(run_id)}
        self.named = runs.keys() | withdrawn.keys()
        self.repairs = [repair for batch in self.batches for repair in batch.repairs]

    def elements(self) -> set[Element]:
        """The nodes and edges that the refinements left in the graph."""
        changes = [(b.generation, False, element) for b in self.batches for element in b.removed]
        changes += [(b.generation, True, element) for b in self.batches for element in b.added]
        latest = {element: added for _, added, element in sorted(changes)}
        return {element for element, added in latest.items() if added}


def write_batch(batch: Batch) -> bytes:
    header = {"format_version": FORMAT_VERSION, "kind": "evidence", "generation": batch.generation}
    lines: list[Json] = [header]
    lines += [{name: sorted(elements)} for name in ("added", "removed") if (elements := getattr(batch, name))]
    lines += [{"label": run_id, "success": success} for run_id, success in sorted(batch.labels)]
    lines += [{"tombstone": run_id, "withdrawn": state} for run_id, state in sorted(batch.withdrawn)]
    lines += [_filled(repair) for repair in batch.repairs]
    lines += [{"signal": _filled(signal)} for signal in batch.signals]
    lines += [_run_to_json(run) for run in batch.runs]
    return encode("".join(compact(line) + "\n" for line in lines))


def _filled(record: Repair | Signal | Activity) -> Json:
    return {name: value for name, value in record._asdict().items() if value not in (None, "", ())}


def batch_name(data: bytes) -> str:
    return f"{content_hash(data)}.jsonl"


def _run_to_json(run: Digest) -> Json:
    known = {name: getattr(run, name) for name in ("agent", "time", "success", "score")}
    return {
        "run": run.id,
        "task": run.task,
        **{name: value for name, value in known.items() if value not in (None, "")},
        **({"inferred": True} if run.inferred else {}),
        **({"activity": did} if (did := _filled(run.activity)) else {}),
        "cues": " ".join(run.cues),
        "steps": [_step_to_json(step) for step in run.steps],
    }


def _step_to_json(step: StepDigest) -> Json:
    entry: Json = {}
    for name, value in step._asdict().items():
        if value or (name in ("heard", "error") and value is not None):
            entry[name] = dict(value) if name == "inputs" else " ".join(value) if type(value) is tuple else value
    return entry


def read_batch(data: bytes, file: str) -> Batch:
    generation, runs, labels, withdrawn, repairs = None, [], [], [], []
    signals = []
    elements: dict[str, list[Element]] = {"added": [], "removed": []}
    for number, line in enumerate(data.splitlines(), 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            if is_newer(entry.get("format_version")):
                raise ProcmemError(f"{file}:{number}: the file has format {entry['format_version']}, but {UPGRADE}.")
            if "generation" in entry:
                generation = int(entry["generation"])
            elif "label" in entry:
                labels.append((str(entry["label"]), _outcome(entry["success"])))
            elif "tombstone" in entry:
                withdrawn.append((str(entry["tombstone"]), bool(entry["withdrawn"])))
            elif "signal" in entry:
                signals.append(signal_from_json(entry["signal"]))
            elif "failed" in entry:
                repairs.append(_repair_from_json(entry))
            elif "run" in entry:
                runs.append(_run_from_json(entry))
            for name, found in elements.items():
                found += [tuple(map(str, element)) for element in entry.get(name, ())]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
            raise ProcmemError(f"{file}:{number}: not an evidence record ({error}). Restore it from git.") from None
    if generation is None:
        raise ProcmemError(f"{file}:1: the evidence header is missing. Restore the file from git.")
    added, removed = map(tuple, elements.values())
    return Batch(
        generation, tuple(runs), tuple(labels), added, removed, tuple(withdrawn), tuple(repairs), tuple(signals)
    )


def signal_from_json(entry: Json) -> Signal:
    time, code, suite = (str(entry.get(name, "")) for name in ("time", "code", "suite"))
    failed, passed = (tuple(map(str, entry.get(name, ()))) for name in ("failed", "passed"))
    return Signal(str(entry["run"]), str(entry["kind"]), bool(entry["good"]), time, code, suite, failed, passed)


def _activity_from_json(entry: Json) -> Activity:
    fields: Json = {name: tuple(map(str, entry[name])) for name in Activity._fields[:5] if name in entry}
    fields |= {name: float(entry[name]) for name in ("dollars", "seconds") if name in entry}
    return Activity(**fields, config=str(entry.get("config", "")))


def _repair_from_json(entry: Json) -> Repair:
    if entry.get("op", "delete") not in ("delete", "insert", "relabel", "repeat"):
        raise ValueError("`op` is not known")
    texts: Json = {name: str(entry[name]) for name in Repair._fields[:6] if name in entry}
    return Repair(
        **texts, arguments=tuple(map(str, entry.get("arguments", ()))), position=int(entry.get("position", 0))
    )


def _outcome(value: object) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    raise ValueError("`success` is not true, false or null")


def _run_from_json(entry: Json) -> Digest:
    return Digest(
        str(entry["run"]),
        str(entry["task"]),
        tuple(_step_from_json(step) for step in entry["steps"]),
        tuple(entry["cues"].split()),
        _outcome(entry.get("success")),
        float(entry["score"]) if "score" in entry else None,
        str(entry.get("agent", "")),
        str(entry.get("time", "")),
        bool(entry.get("inferred")),
        _activity_from_json(entry.get("activity", {})),
    )


def _step_from_json(entry: Json) -> StepDigest:
    words: dict[str, Any] = {name: tuple(entry[name].split()) for name in _WORD_LISTS if name in entry}
    return StepDigest(
        str(entry["action"]),
        inputs=tuple((name, str(action)) for name, action in entry.get("inputs", {}).items()),
        error=str(entry["error"]) if "error" in entry else None,
        reward=float(entry.get("reward", 0)),
        **words,
    )
