"""The JSON Lines files that hold evidence."""

import json
from typing import Any

from procmem.errors import ProcmemError
from procmem.evidence.records import Activity, Batch, Digest, Element, Repair, StepDigest
from procmem.evidence.signals import Signal
from procmem.jsontext import Json, compact, content_hash, encode
from procmem.schema import FORMAT_VERSION, UPGRADE, is_newer

_WORD_LISTS = ("args", "heard", "unused", "changed", "result", "thing", "place", "named_by", "lead", "manner")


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
