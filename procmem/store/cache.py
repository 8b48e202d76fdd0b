"""Results that can be computed again, keyed by content. Any of it may be deleted at any time."""

import json
from contextlib import suppress
from typing import Any

from procmem.jsontext import compact, content_hash, encode
from procmem.store.files import write_atomically
from procmem.store.project import Project
from procmem.store.settings import Settings, parse_settings, settings_file


class Cache:
    def __init__(self, project: Project, kind: str, capacity: int) -> None:
        self._project, self._kind, self._capacity = project, kind, capacity

    def get(self, key: str) -> Any:
        """The value, or None if it is missing or was damaged."""
        try:
            checksum, _, data = (self._project.local / "cache" / self._kind / key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return json.loads(data) if checksum == content_hash(data).encode() else None

    def put(self, key: str, value: object) -> None:
        data = encode(compact(value))
        # A full disk or a read-only repo only costs the time to compute the value again.
        with suppress(OSError):
            path = self._project.local_path("cache", self._kind, key)
            write_atomically(path, content_hash(data).encode() + b"\n" + data)
            entries = list(path.parent.iterdir())
            if len(entries) > self._capacity:
                for old in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: len(entries) // 2]:
                    old.unlink()


def cached_settings(project: Project) -> Settings:
    """For the agent's side: parsing and checking a file imports more than a step has time for."""
    if not (found := settings_file(project.root)):
        return Settings()
    cache, key = Cache(project, "settings", 8), content_hash([content_hash(found[0]), found[1], Settings._fields])
    if (fields := cache.get(key)) is None:
        settings = parse_settings(*found)
        cache.put(key, fields := settings._replace(actions=dict(settings.actions)))
    return Settings(*fields)
