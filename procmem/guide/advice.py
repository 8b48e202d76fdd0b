"""Advice, and how remarks are fitted into its budget."""

from collections.abc import Collection, Sequence
from types import SimpleNamespace

from procmem.evidence.cues import WORD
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
    left_out: list[dict[str, str]]
    """What there was to say besides: each `text`, with the `reason` that it was left out."""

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
            text=text,
            node=node,
            next=list(next),
            warnings=list(warnings),
            choices=list(choices),
            risk=risk,
            left_out=[],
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
    return wrapped(lines_within(remarks, budget), budget)


def wrapped(lines: Collection[str], budget: int) -> str:
    return _opening(budget) + "\n".join(lines) + ADVICE_CLOSES if lines else ""


def lines_within(remarks: Sequence[Remark], budget: int) -> list[str]:
    """The most important remarks that the budget has room for, in the order given."""
    return list(choose(remarks, budget)[0].values())


def choose(remarks: Sequence[Remark], budget: int) -> tuple[dict[int, str], dict[int, str]]:
    """By the place of each remark: the lines that go in, and why the others do not."""
    left = room(budget)
    lines: dict[int, str] = {}
    reasons: dict[int, str] = {}
    for position, remark in sorted(enumerate(remarks), key=lambda pair: pair[1].rank):
        forms = [_as_line(text) for text in (remark.text, remark.brief) if text]
        line = next((form for form in forms if tokens.estimate(form + "\n") <= left), None)
        if not remark.leads and any(_repeats(remark.text, said) for said in lines.values()):
            reasons[position] = "said already"
        elif remark.follows and not any(remarks[taken].leads for taken in lines):
            reasons[position] = "the step that it is about was left out"
        elif line is None:
            reasons[position] = "no room in the budget"
        else:
            lines[position] = line
            left -= tokens.estimate(line + "\n")
    return dict(sorted(lines.items())), reasons


def _repeats(text: str, said: str) -> bool:
    """Whether it has the same words in a row, whichever kind of memory put its own lead before them."""
    core = " ".join(WORD.findall(text.partition(": ")[2].lower() or text.lower()))
    return core.count(" ") >= 3 and core in " ".join(WORD.findall(said.lower()))


def _as_line(text: str) -> str:
    return " ".join(text.replace(ADVICE_OPENS, "<_procmem>").replace(ADVICE_CLOSES, "</_procmem>").split())
