"""The local run log: one append-only JSON Lines file a run, so that recorders need no lock."""

import json
import os
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from procmem.errors import ProcmemError
from procmem.evidence.signals import Signal
from procmem.jsontext import Json, compact, encode
from procmem.runs.record import Run, Step, join_messages
from procmem.runs.redaction import scrubbed
from procmem.schema import FORMAT_VERSION, UPGRADE, is_newer
from procmem.store.files import append_line, read_if_there, write_atomically
from procmem.store.project import Project

# An unfinished run counts as abandoned once its process is gone or, failing that, after this long.
ABANDONED_AFTER = 6 * 3600


def events(path: Path, holding: bytes = b"") -> Iterator[Json]:
    """The lines of a log. One that a crash cut short was never acknowledged, and is passed over."""
    for line in (read_if_there(path) or b"").split(b"\n"):
        try:
            event = json.loads(line) if holding in line else None
        except ValueError:
            continue
        if isinstance(event, dict):
            yield event


class RunLog:
    def __init__(self, project: Project, graph: str) -> None:
        self.project = project
        self._folder = (project.log or project.local / "runs") / graph

    def _path(self, run_id: str) -> Path:
        # An id may come from committed evidence, which anybody can have written.
        if "/" in run_id or "\\" in run_id:
            raise ProcmemError(f"{run_id!r} is not the id of a run. Check the evidence with `procmem validate`.")
        return self._folder / f"{run_id}.jsonl"

    def _create(self, run: Run, extra: Json) -> None:
        self.project.keep_out_of_git()
        write_atomically(
            self._path(run.id), encode(compact({"format_version": FORMAT_VERSION, "run": run.to_json(), **extra}))
        )

    def ids(self) -> list[str]:
        return sorted(self.unsorted_ids())

    def unsorted_ids(self) -> list[str]:
        # Not Path.glob, which takes a second for 100,000.
        names = os.listdir(self._folder) if self._folder.is_dir() else []  # noqa: PTH208
        return [name[: -len(".jsonl")] for name in names if name.startswith("run-") and name.endswith(".jsonl")]

    def marks(self) -> tuple[str, int]:
        """The first changes when a run is added or removed, and the second when one is labelled."""
        labels = self._folder / "labels.jsonl"
        return str(
            self._folder.stat().st_mtime_ns
        ) if self._folder.exists() else "", labels.stat().st_size if labels.exists() else 0

    def add(self, run: Run) -> bool:
        """Keep a whole run, and say whether it was new. A known one may bring a new outcome."""
        if self._path(run.id).with_suffix(".forgotten").exists():
            return False
        known = self._read(run.id)[0] if self._path(run.id).exists() else None
        if known is None:
            self._create(run, {})
        elif run.success is not None and run.success != self._labels["import"].get(run.id, known.success):
            self.label(run.id, run.success, by="import")
        return known is None

    def begin(self, run: Run, *, by_this_process: bool = True) -> None:
        """A run that hooks record has no one process, so only time tells that it was abandoned."""
        self._create(run, {"process": [_host(), os.getpid()] if by_this_process else ["", 0]})

    def append(self, run_id: str, event: Json) -> None:
        """An event is {"step": ...}, perhaps with the "advice" before it; {"heard": ...}; or {"end": ...}."""
        append_line(self._path(run_id), encode(compact(event)))

    def scrub(self, run_id: str, secrets: set[str]) -> None:
        """Remove from a run what has turned out to be a secret."""
        lines = (compact(scrubbed(event, secrets)) for event in events(self._path(run_id)))
        write_atomically(self._path(run_id), encode("\n".join(lines)))

    def label(self, run_id: str, success: bool | None, by: str = "person") -> None:
        append_line(self._folder / "labels.jsonl", encode(compact({"run": run_id, "success": success, "by": by})))
        self._labels[by][run_id] = success

    def signal(self, signal: Signal) -> None:
        self.project.keep_out_of_git()
        append_line(self._folder / "signals.jsonl", encode(compact(signal._asdict())))

    def signals(self) -> list[Signal]:
        # Not at the top: a hook has no need of it.
        from procmem.evidence.files import signal_from_json

        return [*map(signal_from_json, events(self._folder / "signals.jsonl"))]

    def remove(self, run_id: str) -> None:
        """It leaves a tombstone, so that importing it again does not bring it back."""
        self.project.keep_out_of_git()
        write_atomically(self._path(run_id).with_suffix(".forgotten"), b"")
        self._path(run_id).unlink(missing_ok=True)

    @cached_property
    def _labels(self) -> dict[str, dict[str, bool | None]]:
        labels: dict[str, dict[str, bool | None]] = {"import": {}, "person": {}}
        for event in events(self._folder / "labels.jsonl"):
            labels[event["by"]][event["run"]] = event["success"]
        return labels

    def labels(self) -> dict[str, bool | None]:
        """The outcomes given after the fact. A person's outranks a file's."""
        return self._labels["import"] | self._labels["person"]

    def get(self, run_id: str, *, if_over: bool = False) -> Run | None:
        """The run; or None if nothing of it is left, or `if_over` and it is still being recorded."""
        run, process = self._read(run_id)
        if run is None or (if_over and process and self._is_running(run_id, *process)):
            return None
        for labels in self._labels.values():
            if run_id in labels:
                run = run._replace(success=labels[run_id], inferred=False)
        if run.success is None and run.score is None and run_id not in self._labels["person"]:
            from procmem.runs.outcome import inferred_outcome

            success = inferred_outcome(run)
            run = run._replace(success=success, inferred=success is not None)
        return run

    def advice(self, run_id: str) -> list[Json]:
        """For each step that asked for advice: the graph's `version`, `control`, `withheld` and `followed`."""
        return [event["advice"] for event in events(self._path(run_id)) if "advice" in event]

    def find(self, wanted: str) -> Run:
        """A run by its id or the start of it, or by the id it had in its file."""
        ids = self.ids()
        # A name such as "1" is also the start of many ids, so a short one counts only as a name.
        starts = (wanted, f"run-{wanted}") if len(wanted) >= 6 else ()
        matches = [run for run_id in ids if run_id.startswith(starts) and (run := self.get(run_id))]
        matches = matches or [run for run_id in ids if (run := self.get(run_id)) and run.name == wanted]
        if len(matches) != 1:
            problem = f"{len(matches)} runs match" if matches else "No run matches"
            raise ProcmemError(f"{problem} {wanted!r}. `procmem runs` lists their ids.")
        return matches[0]

    def _read(self, run_id: str) -> tuple[Run | None, tuple[str, int] | None]:
        """The run and, if it has not ended, the process that records it."""
        lines = events(self._path(run_id))
        header = next(lines, {})
        if is_newer(header.get("format_version")):
            raise ProcmemError(f"{self._path(run_id)} has format {header['format_version']}, but {UPGRADE}.")
        if "run" not in header:
            return None, None
        fields, process = header["run"], header.get("process")
        heard: list[str] = []
        steps = [Step(**step) for step in fields["steps"]]
        for event in lines:
            if "step" in event:
                steps.append(Step(**event["step"])._replace(heard=join_messages(heard)))
                heard = []
            elif "heard" in event:
                heard.append(event["heard"])
            elif "end" in event:
                fields, process = fields | event["end"], None
        return Run(**{"heard": join_messages(heard), **fields, "steps": tuple(steps)}), process

    def _is_running(self, run_id: str, host: str, pid: int) -> bool:
        if time.time() - self._path(run_id).stat().st_mtime > ABANDONED_AFTER:
            return False
        # On Windows, signal 0 is not a probe.
        if not pid or host != _host() or sys.platform == "win32":
            return True
        try:
            os.kill(pid, 0)
        except OSError as error:
            return isinstance(error, PermissionError)
        return True


def _host() -> str:
    return os.environ.get("COMPUTERNAME", "") if sys.platform == "win32" else os.uname().nodename
