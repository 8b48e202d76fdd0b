"""Git's conflict markers in a text."""

import re

_MARKER = re.compile(r"^(<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?\r?$", re.MULTILINE)


def first_marker_line(text: str) -> int | None:
    match = _MARKER.search(text)
    return text.count("\n", 0, match.start()) + 1 if match else None


def our_side(text: str) -> str:
    """The text with every conflict settled for our side. Lines keep their numbers."""
    lines, section = [], ">"
    for line in text.split("\n"):
        if marker := _MARKER.match(line):
            section = marker[1][0]
        lines.append(line if section in "<>" and not marker else "")
    return "\n".join(lines)
