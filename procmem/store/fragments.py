"""Where fragments are kept: a local log, and if a setting says so, immutable files in the repo."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from procmem.errors import ProcmemError
from procmem.jsontext import Json, compact, content_hash, encode
from procmem.runs.fragments import Fragment
from procmem.schema import FORMAT_VERSION, UPGRADE, is_newer
from procmem.store.files import append_line, write_atomically
from procmem.store.project import Project, fragments_folder

_HEADER = {"format_version": FORMAT_VERSION, "kind": "fragments"}


def write_entries(entries: Iterable[Json]) -> bytes:
    """An entry is a fragment, or {"forgotten": KEY}, or {"used": KEY, "time": ..., "after": ACTION}."""
    return encode("".join(f"{compact(entry)}\n" for entry in (_HEADER, *entries)))


def read_entries(data: bytes, file: str, *, is_local: bool = False) -> Iterator[Json]:
    for number, line in enumerate(data.splitlines(), 1):
        try:
            entry = json.loads(line) if line.strip() else _HEADER
            if is_newer(entry.get("format_version")):
                raise ProcmemError(f"{file}:{number}: the file has format {entry['format_version']}, but {UPGRADE}.")
            if not {"format_version", "forgotten", "used"} & entry.keys():
                entry = Fragment(*(str(entry[name]) for name in Fragment._fields))._asdict()
        except (ValueError, AttributeError, KeyError, RecursionError) as error:
            # A line of the local log that a crash cut short was never acknowledged.
            if not is_local:
                raise ProcmemError(f"{file}:{number}: not a fragment ({error}). Restore it from git.") from None
        else:
            if "format_version" not in entry:
                yield entry


def committed_file(name: str, entries: Iterable[Json]) -> dict[str, bytes | None]:
    data = write_entries(entries)
    return {f"{fragments_folder(name)}/{content_hash(data)}.jsonl": data}


class FragmentFiles:
    def __init__(self, project: Project, name: str) -> None:
        self._project, self._name = project, name
        self.log = project.fragment_log(name)
        # What was recalled, and what was forgotten. It comes after the fragments that it speaks of.
        self.uses = self.log.with_name("uses.jsonl")

    def committed(self) -> list[Path]:
        found = (self._project.root / fragments_folder(self._name)).glob("*.jsonl")
        return [self._project.memory_path(f"{fragments_folder(self._name)}/{path.name}") for path in sorted(found)]

    def append(self, entries: Iterable[Json]) -> None:
        self._project.keep_out_of_git()
        append_line(self.log, write_entries(entries))

    def note_use(self, entries: Iterable[Json]) -> None:
        self._project.keep_out_of_git()
        append_line(self.uses, write_entries(entries))

    def erase(self, keys: set[str]) -> dict[str, bytes | None]:
        """Take fragments out of the local log. Gives the change that takes them out of the committed files."""

        def without(path: Path) -> list[Json] | None:
            entries = list(read_entries(path.read_bytes(), path.name, is_local=path == self.log))
            kept = [entry for entry in entries if "text" not in entry or Fragment(**entry).key not in keys]
            return None if kept == entries else kept

        if self.log.exists() and (kept := without(self.log)) is not None:
            write_atomically(self.log, write_entries(kept))
        changes: dict[str, bytes | None] = {}
        for path in self.committed():
            if (kept := without(path)) is not None:
                # The tombstones keep them out should a merge bring the old file back.
                changes |= {f"{fragments_folder(self._name)}/{path.name}": None}
                changes |= committed_file(self._name, [*kept, *({"forgotten": key} for key in sorted(keys))])
        return changes
