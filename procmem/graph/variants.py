"""Rejected variants: edits that were turned down, kept so that they are not tried again."""

import json
import re
from dataclasses import dataclass

from procmem import schema
from procmem.errors import ProcmemError
from procmem.graph.edits import Edit, edit_from_json
from procmem.jsontext import Json, content_hash, encode, indented


@dataclass(frozen=True)
class Variant:
    by: str
    reason: str
    edits: tuple[Edit, ...]
    # How many runs spoke for the edits. They may come back once clearly more do.
    support: int = 0

    def to_json(self) -> Json:
        return {
            "format_version": schema.FORMAT_VERSION,
            "kind": "rejected",
            "by": self.by,
            "reason": self.reason,
            "origin": self.edits[0].origin,
            "support": self.support,
            "edits": [edit.to_json() for edit in self.edits],
        }

    @property
    def id(self) -> str:
        return content_hash(self.to_json(), 10)

    @property
    def file_name(self) -> str:
        summary = re.sub(r"[^a-z0-9]+", "-", str(self.edits[0]).lower())[:60].strip("-")
        return f"{summary}-{self.id}.json"

    def write(self) -> bytes:
        return encode(indented(self.to_json()))


def read_variant(data: bytes, file: str) -> Variant:
    try:
        entry = json.loads(data)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise ProcmemError(f"{file}:{line}: not JSON ({error}). Restore the file from git, or delete it.") from None
    schema.require("rejected", entry, file)
    edits = tuple(edit_from_json(edit, entry.get("origin", "observed")) for edit in entry["edits"])
    return Variant(entry["by"], entry["reason"], edits, entry.get("support", 0))
