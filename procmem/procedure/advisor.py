"""Follows a run through the procedure graph, and says what the graph has for its next step."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from procmem.evidence.records import StepDigest
from procmem.evidence.situation import START, Situation
from procmem.evidence.tracker import Tracker
from procmem.procedure import commands, wording
from procmem.procedure.index import Index
from procmem.procedure.ranking import Option, Reading, by_chance
from procmem.runs.naming import action_name
from procmem.runs.record import Step
from procmem.runs.redaction import redact

END = "END"
# Below this probability the best step is right only about one time in three, on the benchmark's tuning tasks.
CONFIDENT = 0.4
WORTH_A_MENTION = 0.15
_EITHER = 0.45
# After so many steps in a row that the graph does not know, it no longer knows where the run is.
MAX_UNKNOWN = 2
_LONGEST_CIRCLE = 4


class Remark(NamedTuple):
    """One line of advice. Where the budget is short, lower `rank`s go in first, and `brief` may stand in."""

    rank: int
    text: str
    brief: str = ""
    # A remark that `follows` makes no sense without the one that `leads`.
    leads: bool = False
    follows: bool = False


class Outlook(NamedTuple):
    node: str | None
    next: list[str]
    warnings: list[str]
    remarks: list[Remark]
    # Those of the choices on offer that the graph allows, best first.
    choices: Sequence[str] = ()
    # Whether the advice names a whole text command, as its last remark.
    is_command: bool = False


class Advisor:
    def __init__(self, index: Index, task: str, overrides: Mapping[str, str]) -> None:
        self.index = index
        self._overrides = overrides
        self._tracker = Tracker(task)
        self._situation = Situation.opening(self._tracker.task)
        self._unknown = 0
        self._visits: Counter[str] = Counter()
        self._failure: StepDigest | None = None
        self._recent: deque[tuple[str, int]] = deque(maxlen=3 * _LONGEST_CIRCLE)

    @classmethod
    def at(cls, index: Index, situation: Situation) -> "Advisor":
        """An advisor in a situation from the evidence, with no run behind it."""
        advisor = cls(index, "", {})
        advisor._situation = situation
        advisor._failure = None if situation.error is None else StepDigest(situation.last, error=situation.error)
        return advisor

    @property
    def situation(self) -> Situation:
        return self._situation.hearing(self._tracker.heard, self._tracker.unused() or self._situation.unused)

    def resume(self, done: Sequence[str]) -> None:
        nodes = (self.index.locate(action, exactly=True) for action in done)
        self._situation = self._situation._replace(done=tuple(filter(None, nodes)))

    def hear(self, message: str) -> None:
        self._tracker.hear(message)
        # Doing a thing again because the user asked again is no circle.
        self._recent.clear()

    def see(self, step: Step) -> StepDigest:
        if step.heard:
            self.hear(step.heard)
        name, node = self._node(step)
        digest = self._tracker.digest(step._replace(heard=""), node or name)
        self._recent.append((digest.action, hash((step.action, repr(step.args), step.observation))))
        self._failure = digest if step.error else None
        self._situation = self._situation.hearing(digest.heard, ())
        self._unknown = 0 if node else self._unknown + 1
        if node:
            self._visits[node] += 1
            self._situation = self._situation.after(digest)
        return digest

    def outlook(self, *, names_only: bool = False, choices: Sequence[str] | None = None) -> Outlook:
        """With `names_only`, only the names of the last actions are known, and not whether the user has spoken."""
        situation = self.situation
        options = self.index.options(situation.last)
        offered = {choice: self._node(Step(choice))[1] for choice in choices or ()}
        possible = {option.action for option in options} - {END} if choices is None else set(offered.values())
        # A shell on offer can run any command.
        possible.update(option.action for option in options if option.action.partition(":")[0] in offered)
        onward = [option for option in options if option.action in possible]
        ranked = Reading(situation).rank(onward, self.index.weights)
        if names_only:
            # In a conversation, the task is all that is known of what the user wants now.
            replied = Reading(situation._replace(just_heard=True)).rank(onward, self.index.weights)
            quiet = {option.action: chance for option, chance in ranked}
            ranked = by_chance((option, (2 * chance + quiet[option.action]) / 3) for option, chance in replied)
        circle = self._circle()
        urgent = [*self._circle_warning(circle), *self._failure_warnings()]
        if circle:
            ranked = _without(ranked, circle[0])
        remarks = [Remark(0, text) for text in urgent]
        cautions: list[str] = []
        located = bool(options) and self._unknown <= (0 if situation.last == START else MAX_UNKNOWN)
        if any(node and choice.startswith(f"{node} ") for choice, node in offered.items()):
            return self._among_commands(situation, ranked if located else [], offered, urgent)
        if located:
            best = ranked[0][0] if ranked else None
            ending, is_likely = _ending(options, situation)
            suggestion = []
            if best and _is_sound(*ranked[0]) and not (circle and best.action == circle[0]):
                suggestion = self._suggestion(situation, ranked, may_be_done=is_likely)
            elif not (circle or is_likely):
                suggestion = _either(situation, ranked[:2])
            remarks += ending + suggestion if is_likely else suggestion + ending
            # A person's word on a step outranks what was learned.
            notes = [text for option, _ in ranked[:2] for text in self.index.notes.get(option.action, ())]
            cautions = [t for t in dict.fromkeys(notes + self._cautions(situation, options, ranked)) if t not in urgent]
            remarks += [
                Remark(0 if text in notes else 2 + 3 * n, f"Watch out: {text}")
                for n, text in enumerate(cautions)
                if n < 2 or text in notes
            ]
        actions = [option.action for option, _ in ranked]
        chosen = [
            choice
            for action in actions
            for choice, node in offered.items()
            if action.partition(":")[0] == choice or node == action
        ]
        return Outlook(
            situation.last if located else None, actions, urgent + cautions[:5], remarks, [*dict.fromkeys(chosen)]
        )

    def _node(self, step: Step) -> tuple[str, str | None]:
        """A step's action, and its node."""
        name = action_name(step, self._overrides, self.index.onward)
        return name, self.index.locate(name)

    def _among_commands(
        self,
        situation: Situation,
        ranked: list[tuple[Option, float]],
        offered: Mapping[str, str | None],
        urgent: list[str],
    ) -> Outlook:
        """Names one whole command and little else: small models follow that, and get lost in more."""
        read, values = self._tracker.mentions.read, self.index.values
        scored = sorted(
            (-commands.score(situation, option.action, read(choice, option.action), chance, values), choice, option)
            for option, chance in ranked
            for choice, node in offered.items()
            if node == option.action
        )
        remarks = [Remark(0, text) for text in urgent]
        for _, choice, option in scored[:1]:
            if option.backing == "person":
                remarks += [Remark(2, text, follows=True) for text in (option.guidance, *option.pitfalls) if text]
            lead = "Best next action" if option.backing not in ("once", "untried") else "Unproven next action"
            remarks.append(Remark(1, f"{lead}: `{redact(choice)}`.", leads=True))
        actions = list(dict.fromkeys(option.action for _, _, option in scored))
        return Outlook(
            situation.last if ranked else None, actions, urgent, remarks, [entry[1] for entry in scored], True
        )

    def _suggestion(
        self, situation: Situation, ranked: list[tuple[Option, float]], *, may_be_done: bool
    ) -> list[Remark]:
        best = ranked[0][0]
        place = _place(situation)
        lead = {
            "person": f"Suggested {place}",
            "evidence": f"What {'reliably ' * best.is_validated}worked {place}",
            "stale": f"What worked {place} long ago",
            "habit": f"What unlabelled runs did {place}",
            "once": f"Seen {place} on one task only",
            "untried": f"Proposed {place}, but untried",
        }[best.backing]
        brief = f"{'If there is more to do' if may_be_done else lead}: `{best.action}`"
        remarks = [
            Remark(
                1,
                f"{brief}{_when(best, situation, only_if_it_holds=True)}.",
                f"Next: `{best.action}`.",
                leads=True,
            )
        ]
        guidance = best.guidance.replace(wording.HEAR_FIRST, "").strip() if situation.just_heard else best.guidance
        if how := guidance or self.index.descriptions.get(best.action):
            remarks.append(Remark(3, how, wording.sentences(how)[0] if how.strip() else "", follows=True))
        others = [
            f"`{option.action}`{_when(option, situation)}"
            for option, chance in ranked[1:3]
            if option.backing == "person" or (option.backing in ("evidence", "habit") and chance >= WORTH_A_MENTION)
        ]
        remarks += [Remark(4 + 3 * n, f"Or: {text}.", follows=True) for n, text in enumerate(others)]
        if later := self._later(
            situation, best, {option.action for option, chance in ranked if chance >= WORTH_A_MENTION}
        ):
            remarks.append(Remark(6, f"After that, often: `{later.action}`{_when(later, situation)}.", follows=True))
        return remarks

    def _later(self, situation: Situation, best: Option, mentioned: set[str]) -> Option | None:
        """The second hop, where this task itself points to it."""
        options = [
            option
            for option in self.index.options(best.action)
            if option.action not in (END, *mentioned, *situation.done) and option.backing == "evidence"
        ]
        imagined = situation.after(StepDigest(best.action))._replace(just_heard=True)
        reading = Reading(imagined)
        for option, chance in reading.rank(options, self.index.weights)[:2]:
            if chance >= WORTH_A_MENTION and max(reading.matches(option.action)[:2]) >= 0.5:
                return option
        return None

    def _cautions(self, situation: Situation, options: list[Option], ranked: list[tuple[Option, float]]) -> list[str]:
        """What can go wrong with the likely next steps, and the ways on from here that failed."""
        likely = [
            option for option, chance in ranked[:2] if chance >= 2 * WORTH_A_MENTION or option.backing == "person"
        ]
        offered = {option.action for option in options}
        cautions = []
        for option in likely:
            missing = [f"`{need}`" for need in self.index.needs.get(option.action, ()) if need not in situation.done]
            if missing:
                cautions.append(f"`{option.action}` depends on {wording.listed(missing)}, not yet done.")
            cautions += [text for text in option.pitfalls if not wording.lesson_error(text)]
            # A lesson whose remedy is the step just taken has been heeded.
            heeded = f"worked after `{situation.last}`."
            cautions += [text for text in self.index.pitfalls.get(option.action, ()) if not text.endswith(heeded)]
        # A step that the graph left out has its lesson on one of the edges beside it. Once is enough for that.
        for option in options if self._visits[situation.last] <= 1 else ():
            cautions += [t for t in option.pitfalls if (wording.lesson_target(t) or option.action) not in offered]
        return cautions

    def _failure_warnings(self) -> list[str]:
        if self._failure is None:
            return []
        lessons = ((text, wording.lesson_error(text)) for text in self.index.pitfalls.get(self._failure.action, ()))
        known = [
            text for text, error in lessons if error and wording.fits_template(error[1], self._failure.error or "")
        ]
        return known[:1]

    def _circle(self) -> list[str]:
        """The actions of a circle that the run has gone round with the same arguments and results."""
        recent = list(self._recent)
        for length in range(1, _LONGEST_CIRCLE + 1):
            rounds = 3 if length == 1 else 2
            lap = recent[-length:]
            if len(lap) == length and recent[-rounds * length :] == lap * rounds:
                return [action for action, _ in lap]
        return []

    @staticmethod
    def _circle_warning(circle: list[str]) -> list[str]:
        steps = ", ".join(f"`{action}`" for action in circle)
        return [f"This run is going in circles: it repeats {steps} with the same result."] if circle else []


def _is_sound(option: Option, chance: float) -> bool:
    return option.backing == "person" or (option.backing != "failing" and chance >= CONFIDENT)


def _place(situation: Situation) -> str:
    return "first" if situation.last == START else f"after `{situation.last}`"


def _either(situation: Situation, pair: list[tuple[Option, float]]) -> list[Remark]:
    """Where no one step stands out, two may."""
    if sum(chance for option, chance in pair if option.backing == "evidence") < _EITHER or len(pair) < 2:
        return []
    one, other = (f"`{option.action}`{_when(option, situation)}" for option, _ in pair)
    return [Remark(1, f"What worked {_place(situation)} varies: {one}; or {other}.", leads=True)]


def _without(ranked: list[tuple[Option, float]], action: str) -> list[tuple[Option, float]]:
    """The ranking with one action moved to the end, and its probability shared among the rest."""
    rest = sum(chance for option, chance in ranked if option.action != action) or 1.0
    changed = [(option, 0.0 if option.action == action else chance / rest) for option, chance in ranked]
    return sorted(changed, key=lambda pair: -pair[1])


def _when(option: Option, situation: Situation, *, only_if_it_holds: bool = False) -> str:
    """An option's condition; of a learned one, only the part that holds now if any does."""
    condition = option.condition.rstrip(". ")
    if true_now := wording.holding(condition, situation):
        return f", as {wording.join_clauses(true_now, 'and')}"
    if not condition or (only_if_it_holds and not option.condition_stems):
        return ""
    return (
        f", {condition}" if condition.lower().startswith(("if ", "when ", "once ", "after ")) else f", if {condition}"
    )


def _ending(options: list[Option], situation: Situation) -> tuple[list[Remark], bool]:
    """What there is to say of stopping here, and whether that is the likeliest course."""
    end = next((option for option in options if option.action == END), None)
    if end is None or end.backing not in ("person", "evidence") or situation.error is not None:
        return [], False
    others = [option for option in options if option.action != END]
    if end.backing == "person":
        reading = Reading(situation)
        is_usual = not end.condition and all(o.condition_stems and not reading.shared_words(o) for o in others)
        return [Remark(4, f"The task can end here{_when(end, Situation())}. {end.guidance}".strip())], is_usual
    # What the user has just said, or a list half gone through, is a reason to go on.
    has_more = situation.just_heard or any(cue.startswith("more:") for cue in situation.unused)
    is_usual = not has_more and all(end.prior >= option.prior for option in others)
    return [Remark(4, "Runs that went well often ended here.")] if is_usual else [], is_usual
