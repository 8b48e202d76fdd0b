"""What can be wrong with a memory file: a rule code, a line, and the fix."""

from functools import cached_property
from typing import NamedTuple

from procmem.jsontext import JsonPath, line_numbers, too_many_values

# Of damage, and as many again of the rest. Nobody reads more, and a file can have one for every two bytes.
MOST_FINDINGS = 1000
_LONGEST_MESSAGE = 1000
# The lines of more values than this would take more memory than the graph.
_MOST_PLACED = 2_000_000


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
        self._counts = {False: 0, True: 0}

    @cached_property
    def _lines(self) -> dict[JsonPath, int]:
        return {} if too_many_values(self.text, _MOST_PLACED) else line_numbers(self.text)

    def add(self, path: JsonPath, rule: str, message: str, fix: str, *, damage: bool = False) -> None:
        self._counts[damage] += 1
        if self._counts[damage] > MOST_FINDINGS:
            return
        if self._counts[damage] == MOST_FINDINGS:
            fix += "; further findings are shown once these are fixed"
        if len(message) > _LONGEST_MESSAGE:
            # Whole words only, so that no half of a secret is left unrecognised.
            message = message[:_LONGEST_MESSAGE].rpartition(" ")[0] + " …"
        while path and path not in self._lines:
            path = path[:-1]
        self.found.append(Finding(self._lines.get(path, 1), rule, message, fix, damage))
