"""Git's conflict markers in a text."""

import re
from difflib import SequenceMatcher

_MARKER = re.compile(r"^(<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?\r?$", re.MULTILINE)
OURS, BASE, THEIRS = "<", "|", "="


def first_marker_line(text: str) -> int | None:
    match = _MARKER.search(text) if any(sign * 7 in text for sign in "<|=>") else None
    return text.count("\n", 0, match.start()) + 1 if match else None


def has_base(text: str) -> bool:
    """Whether the markers are of the diff3 style, which shows the common ancestor too."""
    return any(marker[0] == BASE for marker in _MARKER.findall(text))


def one_side(text: str, side: str) -> str:
    """The text with every conflict settled for one side. Lines keep their numbers."""
    lines, section = [], ">"
    for line in text.split("\n"):
        if marker := _MARKER.match(line):
            section = marker[1][0]
        lines.append(line if section in (side, ">") and not marker else "")
    return "\n".join(lines)


def marked(ours: str, theirs: str, size: int = 7, block: str = r"    \{$") -> str:
    """One text with markers round the places where two differ. `block` matches the first line of a node or edge."""
    # Whole nodes and edges are compared first: their lines repeat too much to be matched in good time.
    blocks = [re.split(rf"(?m)^(?={block})", text) for text in (ours, theirs)]
    parts = []
    for tag, start, end, other_start, other_end in SequenceMatcher(
        None, blocks[0], blocks[1], autojunk=False
    ).get_opcodes():
        mine, other = "".join(blocks[0][start:end]), "".join(blocks[1][other_start:other_end])
        parts.append(mine if tag == "equal" else _hunk(mine.split("\n"), other.split("\n"), size))
    return "".join(parts)


def _hunk(ours: list[str], theirs: list[str], size: int) -> str:
    shorter = min(len(ours), len(theirs))
    head = next((n for n in range(shorter) if ours[n] != theirs[n]), shorter)
    head = min(head, shorter - 1)
    tail = next((n for n in range(shorter - head) if ours[-1 - n] != theirs[-1 - n]), shorter - head)
    sides = [lines[head : len(lines) - tail] for lines in (ours, theirs)]
    middle = [f"{'<' * size} ours", *sides[0], "=" * size, *sides[1], f"{'>' * size} theirs"]
    return "\n".join([*ours[:head], *middle, *ours[len(ours) - tail :]])
