"""The guide's side of one run. Nothing here raises because memory is missing, broken or slow."""

import os
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from procmem.guide.advice import Advice, fit
from procmem.guide.loading import IndexLoader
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
        self._project, self._name = project, name
        self._loader = IndexLoader(project, name, warn)
        self._models: dict[str, Guidance] = {}

    def follow(self, task: str) -> "Session":
        """Start on a run. It keeps the graph as it is now, whatever is learned meanwhile."""
        try:
            index = self._loader.load()
        except Exception as error:
            self.warn(f"The graph {self._name} could not be loaded, so there is no advice: {error}")
            index = Index.empty()
        return Session(self, index, task)

    def guidance(self, model: str) -> "Guidance":
        from procmem.guide.guidance import Guidance

        if model not in self._models:
            self._models[model] = Guidance(self._project, self._name, model, self.settings.guide_timeout)
        return self._models[model]


class Session:
    """Takes text that is already redacted."""

    def __init__(self, guide: Guide, index: Index, task: str) -> None:
        self._guide, self._index, self._task = guide, index, task
        self._advisor = Advisor(index, task, guide.settings.actions)
        self._steps: deque[Step] = deque(maxlen=_LAST_STEPS)
        self._heard = ""

    def hear(self, message: str) -> None:
        self._advisor.hear(message)
        self._heard = join_messages([self._heard[-1000:], message])

    def see(self, step: Step) -> None:
        self._advisor.see(step)
        self._steps.append(step._replace(heard=step.heard or self._heard))
        self._heard = ""

    def prepare(
        self, model: str | None = None, budget: int | None = None, *, names_only: bool = False
    ) -> Callable[[], Advice]:
        """Take stock of the run. The call returned gives the advice, and may be slow while the run goes on."""
        guide, outlook = self._guide, self._advisor.outlook(names_only=names_only)
        tokens = guide.settings.guide_budget if budget is None else budget
        name = os.environ.get("PROCMEM_GUIDE_MODEL") if model is None else model
        steps = [*self._steps, Step("", heard=self._heard)]

        def answer() -> Advice:
            try:
                if name and (advice := guide.guidance(name).advise(self._index, outlook, self._task, steps, tokens)):
                    return advice
            except Exception as error:
                guide.warn(f"The default advice is used instead of the model's. {error}")
            return Advice(fit(outlook.remarks, tokens), outlook.node, outlook.next, outlook.warnings)

        return answer
