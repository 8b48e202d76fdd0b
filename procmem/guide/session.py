"""The guide's side of one run. Nothing here raises because memory is missing, broken or slow."""

import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from procmem.corrections import risk
from procmem.corrections.advisor import Corrector
from procmem.evidence import cues
from procmem.experience.advisor import NOTE, facts_about
from procmem.guide.advice import Advice, choose, fit
from procmem.guide.loading import Compiled, Loader
from procmem.jsontext import Json
from procmem.procedure.advisor import Advisor, Outlook, Remark
from procmem.runs.naming import shell_command
from procmem.runs.paths import mentioned_in, named_paths
from procmem.runs.record import Step, join_messages
from procmem.store.project import Project
from procmem.store.settings import Settings

if TYPE_CHECKING:
    from procmem.guide.guidance import Guidance
    from procmem.recall.advisor import Reminder

_LAST_STEPS, _PATHS = 3, 100


class Guide:
    """Advises any number of runs from one graph.

    A hook has no time to load an embedding model, and does not see the whole run that a risk is of.
    """

    def __init__(
        self, project: Project, name: str, settings: Settings, warn: Callable[[str], None], *, is_hook: bool = False
    ) -> None:
        self.settings, self.warn, self.is_hook = settings, warn, is_hook
        self.control = 0 if project.is_on_trial else settings.guide_control
        self.project, self._name = project, name
        self.loader = Loader(project, name, warn)
        self._models: dict[str, Guidance] = {}

    def follow(self, task: str, run_id: str = "", agent: str = "") -> "Session":
        """Start on a run. It keeps the graph as it is now, whatever is learned meanwhile."""
        try:
            memory = self.loader.load()
        except Exception as error:
            self.warn(f"The graph {self._name} could not be loaded, so there is no advice: {error}")
            memory = Compiled.empty()
        return Session(self, memory, task, run_id, agent)

    def reminder(self) -> "Reminder | None":
        """Someone who has remembered nothing pays nothing for recall, not even its import."""
        if not self.project.has_fragments(self._name):
            return None
        from procmem.recall.advisor import Reminder

        return Reminder(self.project, self._name)

    def by_meaning(self, task: str, stored: Json) -> dict[str, float]:
        """The likeness of each stored task to this one, if an embedding model is chosen and answers."""
        if not self.is_hook and task and (name := os.environ.get("PROCMEM_EMBED_MODEL")):
            try:
                from procmem.models.embeddings import Embedder

                texts = [task[: cues.MAX_READ], *(" ".join(entry["words"]) for entry in stored.values())]
                vectors = Embedder(name, self.project, self._name, self.settings).vectors(texts)
                return dict(zip(stored, (vectors[1:] @ vectors[0]).tolist(), strict=True))
            except Exception as error:
                self.warn(f"Tasks are compared by their words alone. {error}")
        return {}

    def guidance(self, model: str) -> "Guidance":
        from procmem.guide.guidance import Guidance

        if model not in self._models:
            self._models[model] = Guidance(self.project, self._name, model, self.settings)
        return self._models[model]


class Session:
    """Takes text that is already redacted."""

    def __init__(self, guide: Guide, memory: Compiled, task: str, run_id: str, agent: str) -> None:
        self._memory, self._run_id = memory, run_id
        # A run's id is random, so it can also draw the lot for the control group.
        self._is_withheld = bool(run_id) and int(run_id[-8:], 16) / 2**32 < guide.control
        # The step that the advice for the coming step suggests, "" for none; None if none was asked for.
        self._suggested: str | None = None
        self._guide, self._task = guide, task
        self._advisor = Advisor(memory.procedure, task, guide.settings.actions)
        words, stored = self._advisor.situation.task, memory.corrections
        self._corrector = Corrector(stored, words, lambda: guide.by_meaning(task, stored))
        fitted = None if guide.is_hook else memory.models.get("risk")
        self._risk = risk.RiskModel(*fitted) if fitted else None
        self._trail = self._risk and risk.Trail(self._risk, words, agent)
        self._steps: deque[Step] = deque(maxlen=_LAST_STEPS)
        self._heard = ""
        # The files that the task, the last message or the last step named.
        self._paths = mentioned_in(task)
        self._history: Mapping[str, Any] | None = None
        self._query, self._reminder = task, guide.reminder()
        # The remarks that the last advice held.
        self.said: list[Remark] = []

    def resume(self, done: Sequence[str], recent: Sequence[Step]) -> None:
        """Pick up a run from the actions that it has taken, and its last steps."""
        self._advisor.resume(done)
        for step in recent:
            self.see(step)

    def advice_record(self) -> Json:
        """What the run log keeps of the last advice, with the step that it `suggested`."""
        return {
            "version": self._memory.version,
            "control": self._guide.control,
            "withheld": self._is_withheld,
            "suggested": self._suggested,
        }

    def hear(self, message: str) -> None:
        self._advisor.hear(message)
        self._paths = [*mentioned_in(message), *self._paths][:_PATHS]
        self._query = message or self._query
        self._heard = join_messages([self._heard[-1000:], message])

    def see(self, step: Step) -> Json | None:
        """Take in a step. If advice was asked for before it, say what became of that."""
        if self._reminder:
            with suppress(OSError):
                self._reminder.see(step, self._advisor.situation.last)
        self._query = step.heard or self._query
        digest, record, self._suggested = self._advisor.see(step), self.advice_record(), None
        self._corrector.hear(digest.heard or ())
        self._paths = [*named_paths(step), *mentioned_in(shell_command(step).partition("\n")[0])][:_PATHS]
        if self._trail:
            self._trail.see(digest)
        self._steps.append(step._replace(heard=step.heard or self._heard))
        self._heard = ""
        if (suggested := record.pop("suggested")) is None:
            return None
        return record | {"followed": digest.action == suggested if suggested else None}

    def prepare(
        self,
        model: str | None = None,
        budget: int | None = None,
        *,
        names_only: bool = False,
        choices: Sequence[str] | None = None,
        only: Callable[[Remark], bool] = lambda remark: True,
    ) -> Callable[[], Advice]:
        """Take stock of the run. The call returned gives the advice, and may be slow while the run goes on."""
        guide, outlook = self._guide, self._advisor.outlook(names_only=names_only, choices=choices)
        danger = self._trail.risk() if self._trail else None
        outlook = self._experienced(self._corrected(outlook, danger))
        outlook = outlook._replace(remarks=[*filter(only, [*outlook.remarks, *self._recalled()])])
        tokens = guide.settings.guide_budget if budget is None else budget
        name = os.environ.get("PROCMEM_GUIDE_MODEL") if model is None else model
        steps = [*self._steps, Step("", heard=self._heard)]

        def answer() -> Advice:
            worded = None
            if name and not self._is_withheld:
                try:
                    worded = guide.guidance(name).advise(
                        self._memory.procedure, outlook, self._task, steps, tokens, self._run_id
                    )
                except Exception as error:
                    guide.warn(f"The default advice is used instead of the model's. {error}")
            advice = worded or Advice(
                fit(outlook.remarks, tokens), outlook.node, outlook.next, outlook.warnings, outlook.choices
            )
            advice.risk = danger
            lines, reasons = choose(outlook.remarks, tokens)
            self.said = [outlook.remarks[n] for n in lines]
            advice.left_out = [{"text": outlook.remarks[n].text, "reason": why} for n, why in reasons.items()]
            self._suggested = next((action for action in advice.next[:1] if action in advice.text), "")
            return Advice() if self._is_withheld else advice

        return answer

    def _corrected(self, outlook: Outlook, danger: float | None) -> Outlook:
        """The procedure's outlook, with what the corrections and the risk have to add."""
        situation, model = self._advisor.situation, self._risk
        self._corrector.hear(situation.heard)
        due = self._corrector.due(situation, outlook.next, outlook.next[1 if outlook.is_command else 3 :])
        at_risk = [risk.WARNING] if model and danger and situation.done and model.is_high(danger) else []
        added = [Remark(2 + 3 * n, text) for n, text in enumerate(due[:2])]
        added += [Remark(4, text) for text in self._corrector.briefing(situation) if text not in due[:2]]
        added += [Remark(4, text) for text in at_risk]

        def is_new(text: str) -> bool:
            # A general correction is also a pitfall in the procedure graph.
            return not any(correction.startswith(text.removeprefix("Watch out: ")) for correction in due[:2])

        remarks = [remark for remark in outlook.remarks if is_new(remark.text)]
        return outlook._replace(
            warnings=[*filter(is_new, outlook.warnings), *due[:3], *at_risk],
            # A correction names a verb, and cannot tell one command from another. It only distracts from the best.
            remarks=remarks if outlook.is_command else remarks + added,
        )

    def _experienced(self, outlook: Outlook) -> Outlook:
        """The outlook, with what is known of the files that have just come up."""
        if self._history is None:
            self._history = self._guide.loader.history_facts()
        if not (self._paths and (self._memory.facts or self._history)):
            return outlook
        facts = facts_about(self._paths, [self._memory.facts, self._history], str(self._guide.project.root))
        notes, others = ([Remark(*fact) for fact in facts if (fact[0] == NOTE) == is_note] for is_note in (True, False))
        return outlook._replace(
            warnings=[*(note.text for note in notes), *outlook.warnings], remarks=[*notes, *outlook.remarks, *others]
        )

    def _recalled(self) -> list[Remark]:
        situation = self._advisor.situation
        # A hook has time for a search only when the user has just spoken.
        if self._reminder is None or (self._guide.is_hook and not situation.just_heard):
            return []
        try:
            facts = self._reminder.facts(self._query, situation.last)
        except Exception as error:
            self._guide.warn(f"Advice does without recall: {error}")
            return []
        # They are worth most when the user has just said what called them up.
        return [Remark((2 if situation.just_heard else 4) + 3 * n, text) for n, text in enumerate(facts)]
