"""Advice, and how remarks are fitted into its budget."""

from collections.abc import Sequence
from types import SimpleNamespace

from procmem.models import tokens
from procmem.procedure.advisor import Remark
from procmem.runs.redaction import ADVICE_CLOSES, ADVICE_OPENS

# The tags let the readers drop this text when it comes back in a transcript.
_OPENING = f"{ADVICE_OPENS}Hints from past runs; use your own judgement.\n"
_BRIEF_BELOW = 60


class Advice(SimpleNamespace):
    """What memory has for the next step. It is false, and prints as nothing, where `text` is empty."""

    text: str
    """For the solver's prompt. Empty where there is nothing sound to say."""
    node: str | None
    """Where the run stands in the graph, or None if that is not known."""
    next: list[str]
    """Action names, best first."""
    warnings: list[str]
    choices: list[str]
    """Those of the `choices` given to `advise` that the graph allows here, best first."""
    risk: float | None
    """From 0 to 1, how much the run so far looks like those that failed. None with too few labelled runs."""

    def __init__(
        self,
        text: str = "",
        node: str | None = None,
        next: Sequence[str] = (),
        warnings: Sequence[str] = (),
        choices: Sequence[str] = (),
        risk: float | None = None,
    ) -> None:
        super().__init__(
            text=text, node=node, next=list(next), warnings=list(warnings), choices=list(choices), risk=risk
        )

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)


def room(budget: int) -> int:
    """The tokens that a budget leaves for remarks."""
    return budget - tokens.estimate(_opening(budget) + ADVICE_CLOSES)


def _opening(budget: int) -> str:
    return _OPENING if budget >= _BRIEF_BELOW else ADVICE_OPENS


def fit(remarks: Sequence[Remark], budget: int) -> str:
    lines = lines_within(remarks, budget)
    return _opening(budget) + "\n".join(lines) + ADVICE_CLOSES if lines else ""


def lines_within(remarks: Sequence[Remark], budget: int) -> list[str]:
    """The most important remarks that the budget has room for, in the order given."""
    return list(lines_by_remark(remarks, budget).values())


def lines_by_remark(remarks: Sequence[Remark], budget: int) -> dict[int, str]:
    left = room(budget)
    lines: dict[int, str] = {}
    for position, remark in sorted(enumerate(remarks), key=lambda pair: pair[1].rank):
        forms = [_as_line(text) for text in (remark.text, remark.brief) if text]
        line = next((form for form in forms if tokens.estimate(form + "\n") <= left), None)
        if line and (not remark.follows or any(remarks[taken].leads for taken in lines)):
            lines[position] = line
            left -= tokens.estimate(line + "\n")
    return dict(sorted(lines.items()))


def _as_line(text: str) -> str:
    return " ".join(text.replace(ADVICE_OPENS, "<_procmem>").replace(ADVICE_CLOSES, "</_procmem>").split())
