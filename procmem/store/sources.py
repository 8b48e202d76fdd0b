"""Reads runs from files, folders, gzip and standard input."""

import gzip
import io
import json
import logging
import re
import sys
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from procmem.errors import ProcmemError
from procmem.jsontext import TOO_DEEP, Json
from procmem.runs.readers import Placed, Skipped, mini_swe_agent, read_runs, read_values, swe_agent, swebench, textlog
from procmem.runs.record import Run

STDIN = "-"
# For one line of JSON Lines, or for a file that must be read whole. Parsed JSON takes several times this.
MAX_CHARACTERS = 256 * 2**20
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".txt", ".log")
# Hidden files, the papers that come with a data set, and the long outputs that Claude Code keeps beside a transcript.
_NOT_RUNS = re.compile(
    r"\..*|(?:licen[cs]es?|notice|readme)(?:\.txt)?|tool-results|agent-.*\.meta\.json", re.IGNORECASE
)
# The report on all of SWE-bench is under 1 MB.
_LARGEST_REPORT = 4 * 2**20
_UNREADABLE = (OSError, EOFError, zlib.error)


def run_files(names: Iterable[str]) -> list[str]:
    """The named files, and the likely ones under the named folders."""
    files = []
    for name in names:
        path = Path(name)
        if path.is_dir():
            files += [
                str(file)
                for file in sorted(path.rglob("*"))
                if file.is_file()
                and file.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
                and not any(_NOT_RUNS.fullmatch(part) for part in file.relative_to(path).parts)
            ]
        elif name == STDIN or path.exists():
            files.append(name)
        else:
            raise ProcmemError(f"{name}: there is no such file or folder. Check the path.")
    return files


class Reports:
    """Labels runs from the SWE-bench reports beside them, or among the named files and folders."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._named = [Path(name).resolve() for name in names if name != STDIN]
        self._found: dict[Path, list[Json]] = {}

    def label(self, run: Run, file: str) -> Run:
        if run.success is not None or run.agent not in (swe_agent.AGENT, mini_swe_agent.AGENT):
            return run
        # Several experiments cover the same instances, so the nearest report decides.
        for places in self._places(run, file):
            reports = [report for place in places for report in self._at(place)]
            outcomes = {swebench.outcome(report, run.task_id) for report in reports} - {None}
            if len(outcomes) > 1:
                logging.getLogger("procmem").warning(
                    "%s: the reports disagree on %s, so it has no outcome. Keep only its own report beside it.",
                    file,
                    run.task_id,
                )
                break
            if outcomes:
                return run._replace(success=outcomes.pop())
        return run

    def _places(self, run: Run, file: str) -> Iterator[list[Path]]:
        folder = Path(file).resolve().parent
        if file != STDIN:
            yield [folder, folder.parent] if folder.name == run.task_id else [folder]
        yield [path for path in self._named if ".traj" not in path.name and path.is_file()]
        yield [path for path in self._named if path in folder.parents]

    def _at(self, place: Path) -> list[Json]:
        if place not in self._found:
            files = [file for file in place.glob("*.json*") if ".traj" not in file.name] if place.is_dir() else [place]
            self._found[place] = [report for file in files if file.is_file() and (report := _report(file))]
        return self._found[place]


def read_file(name: str, reports: Reports | None = None) -> Iterator[Run | Skipped]:
    place = "standard input" if name == STDIN else name
    reports = reports or Reports()
    try:
        with _opened(name) as stream:
            for item in _read_text(stream, place):
                yield reports.label(item, name) if isinstance(item, Run) else item
    except _UNREADABLE as error:
        yield Skipped(place, f"cannot be read to its end ({error}); check the file")
    except ProcmemError as error:
        yield Skipped(place, str(error))


def last_run(name: str) -> Run:
    last = next(iter(deque(read_file(name), maxlen=1)), None)
    if not isinstance(last, Run):
        raise ProcmemError(str(last or f"{name} holds no run"))
    return last


@contextmanager
def _opened(name: str) -> Iterator[IO[str]]:
    source: Any = sys.stdin.buffer if name == STDIN else io.FileIO(name)
    with io.BufferedReader(source) as raw:
        unpacked: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        yield io.TextIOWrapper(unpacked, "utf-8-sig", "surrogateescape")


def _report(file: Path) -> Json | None:
    try:
        with _opened(str(file)) as stream:
            text = stream.read(_LARGEST_REPORT)
    except _UNREADABLE:
        return None
    value = _parse(text, str(file), 1) if '"resolved_ids"' in text else None
    return value if isinstance(value, dict) and swebench.is_report(value) else None


def _bounded(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ProcmemError(f"over {MAX_CHARACTERS >> 20} MB in one piece; split it, or write one run a line")
    return text


def _read_text(stream: IO[str], place: str) -> Iterator[Run | Skipped]:
    lines = iter(lambda: _bounded(stream.readline(MAX_CHARACTERS + 1)), "")
    head: list[str] = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    if not "".join(head).strip():
        return
    if "\0" in head[-1]:
        raise ProcmemError("not UTF-8 text; save it as UTF-8")
    if type(first := _parse(head[-1], place, 1)) in (dict, list):
        yield from read_values(chain([(f"{place}:{len(head)}", first)], _values(lines, place, len(head) + 1)))
        return
    head += (after := list(islice(lines, 2)))
    # No one document has two objects in a row, so this is JSON Lines whose first line is bad, as after `tail -c`.
    if [type(_parse(line, place, 1)) for line in after] == [dict, dict] and not textlog.split("".join(head)):
        yield from read_values(_values(chain(head, lines), place))
    else:
        opening = _bounded("".join(head))
        yield from _read_document(_bounded(opening + stream.read(MAX_CHARACTERS + 1 - len(opening))), place)


def _read_document(text: str, place: str) -> Iterator[Run | Skipped]:
    whole = _parse(text, place, 1)
    if not isinstance(whole, Skipped):
        yield from read_runs(whole, place)
    elif textlog.split(text):
        yield from read_runs(text, place)
    elif text.lstrip().startswith("{\n") and (pieces := re.split(r"(?<=\n}\n)(?=\s*{\n)", text))[1:]:
        # Indented objects one after another, as `jq` and OpenTelemetry's console exporter write them.
        yield from read_values(_values(pieces, place))
    elif '\n{"' in text:
        yield from read_values(_values(io.StringIO(text), place))
    else:
        yield from [whole] if re.search(r"(?m)^[ \t]*[{\[]", text[:1000]) else read_runs(text, place)


def _values(pieces: Iterable[str], place: str, line: int = 1) -> Iterator[Placed]:
    for piece in pieces:
        if piece.strip():
            yield f"{place}:{line}", _parse(piece, place, line)
        line += piece.count("\n")


def _parse(text: str, place: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        return Skipped(
            f"{place}:{line + error.lineno - 1}", f"not JSON ({error.msg}, column {error.colno}); correct it"
        )
    except RecursionError:
        return Skipped(f"{place}:{line}", f"{TOO_DEEP}; flatten them")
    except ValueError as error:
        return Skipped(f"{place}:{line}", f"not JSON ({error}); correct it")
