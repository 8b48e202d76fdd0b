"""What can be wrong with a memory file: a rule code, a line, and the fix."""

from functools import cached_property
from typing import NamedTuple

from procmem.jsontext import JsonPath, line_numbers


class Finding(NamedTuple):
    line: int
    rule: str
    message: str
    fix: str
    # Part of the file could not be read, so saving what was read would lose something.
    damage: bool = False

    def describe(self, file: str) -> str:
        return f"{file}:{self.line}: {self.rule}: {self.message}. Fix: {self.fix}."


class Findings:
    """Collects the findings about one JSON text, and looks up their lines."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.found: list[Finding] = []

    @cached_property
    def _lines(self) -> dict[JsonPath, int]:
        return line_numbers(self.text)

    def add(self, path: JsonPath, rule: str, message: str, fix: str, *, damage: bool = False) -> None:
        while path and path not in self._lines:
            path = path[:-1]
        self.found.append(Finding(self._lines.get(path, 1), rule, message, fix, damage))
