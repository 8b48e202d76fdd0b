"""The guide's side of one run. Nothing here raises because memory is missing, broken or slow."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from procmem.guide.advice import Advice, fit
from procmem.guide.loading import IndexLoader
from procmem.jsontext import Json
from procmem.procedure.advisor import Advisor
from procmem.procedure.index import Index
from procmem.runs.record import Step, join_messages
from procmem.store.project import Project
from procmem.store.settings import Settings

if TYPE_CHECKING:
    from procmem.guide.guidance import Guidance

_LAST_STEPS = 3


class Guide:
    """Advises any number of runs from one graph."""

    def __init__(self, project: Project, name: str, settings: Settings, warn: Callable[[str], None]) -> None:
        self.settings, self.warn = settings, warn
        self.control = 0 if project.is_on_trial else settings.guide_control
        self._project, self._name = project, name
        self._loader = IndexLoader(project, name, warn)
        self._models: dict[str, Guidance] = {}

    def follow(self, task: str, run_id: str = "") -> "Session":
        """Start on a run. It keeps the graph as it is now, whatever is learned meanwhile."""
        try:
            index, version = self._loader.load()
        except Exception as error:
            self.warn(f"The graph {self._name} could not be loaded, so there is no advice: {error}")
            index, version = Index.empty(), ""
        return Session(self, index, task, version, run_id)

    def guidance(self, model: str) -> "Guidance":
        from procmem.guide.guidance import Guidance

        if model not in self._models:
            self._models[model] = Guidance(self._project, self._name, model, self.settings)
        return self._models[model]


class Session:
    """Takes text that is already redacted."""

    def __init__(self, guide: Guide, index: Index, task: str, version: str, run_id: str) -> None:
        self._version, self._run_id = version, run_id
        # A run's id is random, so it can also draw the lot for the control group.
        self._is_withheld = bool(run_id) and int(run_id[-8:], 16) / 2**32 < guide.control
        # The step that the advice for the coming step suggests, "" for none; None if none was asked for.
        self._suggested: str | None = None
        self._guide, self._index, self._task = guide, index, task
        self._advisor = Advisor(index, task, guide.settings.actions)
        self._steps: deque[Step] = deque(maxlen=_LAST_STEPS)
        self._heard = ""

    def hear(self, message: str) -> None:
        self._advisor.hear(message)
        self._heard = join_messages([self._heard[-1000:], message])

    def see(self, step: Step) -> Json | None:
        """Take in a step. If advice was asked for before it, say what became of that."""
        action, suggested, self._suggested = self._advisor.see(step), self._suggested, None
        self._steps.append(step._replace(heard=step.heard or self._heard))
        self._heard = ""
        if suggested is None:
            return None
        followed = action == suggested if suggested else None
        return {
            "version": self._version,
            "control": self._guide.control,
            "withheld": self._is_withheld,
            "followed": followed,
        }

    def prepare(
        self,
        model: str | None = None,
        budget: int | None = None,
        *,
        names_only: bool = False,
        choices: Sequence[str] | None = None,
    ) -> Callable[[], Advice]:
        """Take stock of the run. The call returned gives the advice, and may be slow while the run goes on."""
        guide, outlook = self._guide, self._advisor.outlook(names_only=names_only, choices=choices)
        tokens = guide.settings.guide_budget if budget is None else budget
        name = os.environ.get("PROCMEM_GUIDE_MODEL") if model is None else model
        steps = [*self._steps, Step("", heard=self._heard)]

        def answer() -> Advice:
            worded = None
            if name and not self._is_withheld:
                try:
                    worded = guide.guidance(name).advise(self._index, outlook, self._task, steps, tokens, self._run_id)
                except Exception as error:
                    guide.warn(f"The default advice is used instead of the model's. {error}")
            advice = worded or Advice(
                fit(outlook.remarks, tokens), outlook.node, outlook.next, outlook.warnings, outlook.choices
            )
            self._suggested = next((action for action in advice.next[:1] if action in advice.text), "")
            return Advice() if self._is_withheld else advice

        return answer
