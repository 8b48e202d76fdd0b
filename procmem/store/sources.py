"""Reads runs from files, folders, gzip and standard input."""

import gzip
import io
import json
import re
import sys
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from procmem.errors import ProcmemError
from procmem.jsontext import TOO_DEEP
from procmem.runs.readers import Skipped, messages, read_runs, textlog
from procmem.runs.record import Run

STDIN = "-"
# For one line of JSON Lines, or for a file that must be read whole. Parsed JSON takes several times this.
MAX_CHARACTERS = 256 * 2**20
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt", ".log")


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
                and not any(part.startswith(".") for part in file.relative_to(path).parts)
            ]
        elif name == STDIN or path.exists():
            files.append(name)
        else:
            raise ProcmemError(f"{name}: there is no such file or folder. Check the path.")
    return files


def read_file(name: str) -> Iterator[Run | Skipped]:
    place = "standard input" if name == STDIN else name
    try:
        source: Any = sys.stdin.buffer if name == STDIN else io.FileIO(name)
        with io.BufferedReader(source) as raw:
            unpacked: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            yield from _read_text(io.TextIOWrapper(unpacked, "utf-8-sig", "surrogateescape"), place)
    except (OSError, EOFError, zlib.error) as error:
        yield Skipped(place, f"cannot be read to its end ({error}); check the file")
    except ProcmemError as error:
        yield Skipped(place, str(error))


def last_run(name: str) -> Run:
    last = next(iter(deque(read_file(name), maxlen=1)), None)
    if not isinstance(last, Run):
        raise ProcmemError(str(last or f"{name} holds no run"))
    return last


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
    opening = "".join(head)
    if not opening.strip():
        return
    if "\0" in opening:
        raise ProcmemError("not UTF-8 text; save it as UTF-8")
    if not isinstance(first := _parse(opening, place, 1), Skipped) and isinstance(first, dict | list):
        rest = (
            (number, _parse(line, place, number)) for number, line in enumerate(lines, len(head) + 1) if line.strip()
        )
        yield from _read_lines(chain([(len(head), first)], rest), place)
        return
    text = _bounded(opening + stream.read(MAX_CHARACTERS + 1 - len(opening)))
    whole = _parse(text, place, 1)
    if not isinstance(whole, Skipped):
        yield from read_runs(whole, place)
    elif textlog.split(text):
        yield from read_runs(text, place)
    elif any(line.startswith('{"') for line in text.split("\n")[1:]):
        # JSON Lines whose first line is the bad one.
        numbered = enumerate(text.split("\n"), 1)
        yield from _read_lines(((n, _parse(line, place, n)) for n, line in numbered if line.strip()), place)
    else:
        yield from [whole] if re.search(r"(?m)^[ \t]*[{\[]", text[:1000]) else read_runs(text, place)


def _read_lines(values: Iterable[tuple[int, Any]], place: str) -> Iterator[Run | Skipped]:
    conversation = []
    for number, value in values:
        if isinstance(value, Skipped):
            yield value
        elif messages.is_message(value):
            conversation.append(value)
        else:
            yield from read_runs(value, f"{place}:{number}")
    if conversation:
        yield from read_runs(conversation, place)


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
