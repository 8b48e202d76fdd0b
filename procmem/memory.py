"""The public API. Memory is an improvement, not a dependency: nothing here raises because it is broken."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self, SupportsFloat

from procmem.guide.advice import Advice
from procmem.guide.guide import Guide
from procmem.guide.session import Session
from procmem.jsontext import Json
from procmem.runs import record
from procmem.runs.redaction import Redactor
from procmem.store.cache import cached_settings
from procmem.store.project import FIRST_GRAPH, Project
from procmem.store.runlog import RunLog
from procmem.store.settings import Settings, read_settings

if TYPE_CHECKING:
    from procmem.recall.search import Recalled
    from procmem.recall.store import Recall
    from procmem.refine.result import Refinement

_logger = logging.getLogger("procmem")


def open(path: str | os.PathLike[str] = ".", graph: str | None = None) -> "Memory":
    """The memory of the repo that holds `path`. `graph` may be left out where there is one."""
    return Memory(path, graph)


class Memory:
    """One graph's memory. Threads and asyncio tasks may share it, each with its own run."""

    def __init__(self, path: str | os.PathLike[str] = ".", graph: str | None = None) -> None:
        self._warned: set[str] = set()
        self._project: Project | None = None
        self._guide: Guide | None = None
        self._log: RunLog | None = None
        self.graph = graph or FIRST_GRAPH
        with self._surviving("Memory could not be opened"):
            project, settings = Project.find(Path(path)), Settings()
            with self._surviving("The default settings are used"):
                settings = cached_settings(project)
            try:
                self.graph = project.choose_graph(graph, settings)
            except Exception as error:
                self.graph = FIRST_GRAPH
                self._warn(f"{error} Until then, runs are kept under {FIRST_GRAPH!r}.")
            self._project, self._log = project, RunLog(project, self.graph)
            self._guide = Guide(project, self.graph, settings, self._warn)

    def run(
        self,
        task: str = "",
        *,
        task_id: str | int | None = None,
        agent: str | None = None,
        config: object = None,
    ) -> "Run":
        """Start a run. Give all attempts at one task the same `task_id`, by default a hash of the task."""
        return Run(self, task, task_id, agent, config)

    def refine(
        self,
        *,
        model: str | None = None,
        critic: str | None = None,
        evaluate: "Callable[[Memory, str], object] | None" = None,
        tasks: Iterable[str] = (),
        branch: str | None = None,
        commit: bool = True,
        dry_run: bool = False,
    ) -> "Refinement":
        """Learn from the pending runs. If that fails they stay pending, and the result's `error` says why.

        With `evaluate`, a new graph must also beat the current one on `tasks`. It is called with each as a
        `Memory`, and with a task, and gives a score from 0 to 1.
        """
        from procmem.refine.result import Refinement

        try:
            from procmem.refine.pipeline import refine
            from procmem.refine.trial import Evaluation

            if self._project is None:
                raise OSError("memory could not be opened")
            settings, evaluation = read_settings(self._project.root), None
            if evaluate:
                # Nothing tells whether a callable still scores as it did, so its scores are not cached.
                evaluation = Evaluation(
                    lambda folder, task: evaluate(Memory(folder, self.graph), task), [*map(str, tasks)]
                )
            return refine(
                self._project,
                self.graph,
                settings,
                model=model,
                critic=critic,
                evaluation=evaluation,
                branch=branch,
                commit=commit,
                dry_run=dry_run,
            )
        except Exception as error:
            _logger.warning("Nothing was learned: %s", error)
            return Refinement(graph=self.graph, error=str(error))

    def history(self, question: str, subject: str = "", *, k: int = 10) -> Json:
        """Ask `related`, `who`, `why`, `risky`, `tried` or `log`, as `procmem history` does. Empty if it fails."""
        with self._surviving(f"History could not answer `{question} {subject}`"):
            from procmem.experience.history import ask

            if self._project:
                return ask(self._project, self.graph, question, str(subject), k)
        return {}

    def configure(self, task: str) -> Json:
        """The set-up that suits a task, as `config`, with its evidence. `config` is None where none is known."""
        from procmem.experience.setups import suggest

        with self._surviving("No set-up could be suggested"):
            from procmem.store.snapshot import Snapshot

            if self._project:
                return suggest(Snapshot.of_work_tree(self._project, self.graph).evidence.runs.values(), task)
        return suggest((), "")

    def remember(
        self, messages: "str | Mapping[str, object] | Iterable[str | Mapping[str, object]]", *, model: str | None = None
    ) -> list[str]:
        """Keep a note, or messages with `id`, `time`, `speaker` and `text`. Gives the ids of those that were new."""
        with self._surviving("Something could not be remembered", every_time=True):
            from procmem.recall.store import as_fragments

            given = [messages] if isinstance(messages, str | Mapping) else messages
            fragments = as_fragments((f"message {number}", message) for number, message in enumerate(given, 1))
            return [fragment.id for fragment in self._recall().remember(fragments, model)]
        return []

    def recall(self, query: str, k: int = 10, *, as_of: object = None) -> "list[Recalled]":
        """What is remembered of something, the best first. `as_of`, a date or a time, asks about the past."""
        with self._surviving("Nothing could be recalled"):
            return self._recall().recall(query, k, as_of)
        return []

    def _recall(self) -> "Recall":
        from procmem.recall.store import Recall

        if self._guide is None:
            raise OSError("memory could not be opened")
        return Recall(self._guide.project, self.graph, self._guide.settings)

    def _warn(self, message: str, about: str = "") -> None:
        if (about or message) not in self._warned:
            self._warned.add(about or message)
            _logger.warning("%s", message)

    @contextmanager
    def _surviving(self, consequence: str, *, every_time: bool = False) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._warn(f"{consequence}: {error}", about="" if every_time else consequence)


class Run:
    """One attempt at a task, logged as it goes. Get one from `Memory.run`."""

    def __init__(self, memory: Memory, task: str, task_id: str | int | None, agent: str | None, config: object) -> None:
        self.id = record.run_id(os.urandom(16))
        self._memory = memory
        self._lock = threading.RLock()
        self._redactor = Redactor()
        self._session: Session | None = None
        self._header: record.Run | None = None
        self._is_logged = self._is_finished = False
        self._started = time.monotonic()
        with memory._surviving("A run could not be started"):
            run = record.Run(
                (),
                task,
                "" if task_id is None else str(task_id),
                name=self.id,
                time=record.now(),
                agent=agent or "",
                config=config,
            )
            self._header = record.identified(self._redactor.run(self._redactor.run(run)))
            self._session = (
                Session(memory._guide, self._header.task, self.id, self._header.agent) if memory._guide else None
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._is_logged and not self._is_finished:
            self.finish()

    def advise(
        self, *, model: str | None = None, budget: int | None = None, choices: Iterable[str] | None = None
    ) -> Advice:
        """Advice for the next step, within `budget` tokens. With `model`, that litellm model words it.

        `choices` are the tools or the text commands that are possible now. No other is suggested.
        """
        with self._memory._surviving("No advice could be given"):
            if self._session:
                offered = None if choices is None else [choices] if isinstance(choices, str) else [*map(str, choices)]
                with self._lock:
                    answer = self._session.prepare(model, budget, choices=offered)
                return answer()
        return Advice()

    async def advise_async(
        self, *, model: str | None = None, budget: int | None = None, choices: Iterable[str] | None = None
    ) -> Advice:
        """`advise`, without blocking the event loop while a model answers."""
        import asyncio

        return await asyncio.to_thread(self.advise, model=model, budget=budget, choices=choices)

    def record(
        self,
        action: str,
        args: object = None,
        observation: object = "",
        error: bool = False,
        *,
        reward: float | None = None,
    ) -> None:
        """Note a step that was taken, with what came back."""
        with self._lock, self._memory._surviving("A step could not be recorded"):
            known = set(self._redactor.secrets)
            result = self._redactor.text(observation)
            step = self._redactor.step(record.Step(str(action), args, result, bool(error), "", _number(reward)))
            if self._redactor.secrets != known:
                step = self._redactor.step(step)
            event: Json = {"step": step.to_json() | {"action": step.action}}
            with self._memory._surviving("The guide lost track of a run"):
                if self._session and (advice := self._session.see(step)):
                    event["advice"] = advice
            self._write(event, self._redactor.secrets - known)

    def hear(self, message: str) -> None:
        """Note a later message from the user."""
        with self._lock, self._memory._surviving("A message could not be recorded"):
            known = set(self._redactor.secrets)
            if text := self._redactor.text(message):
                self._write({"heard": text}, self._redactor.secrets - known)
                if self._session:
                    self._session.hear(text)

    def record_call(
        self, model: str, input_tokens: int, output_tokens: int, *, cost: float | None = None, seconds: float = 0
    ) -> None:
        """Note a call of the agent's own model, for `procmem cost`. `cost` is in US dollars; None if unknown."""
        with self._memory._surviving("A model call could not be recorded"):
            from procmem.models import calls

            usage = calls.usage(input_tokens, output_tokens, cost)
            call = calls.Call(
                "solver", str(model), self._memory.graph, record.now(), float(seconds), run=self.id, **usage
            )
            if self._memory._project:
                calls.record(self._memory._project, call)

    def finish(self, success: bool | None = None, *, score: float | None = None, cost: object = None) -> None:
        """End the run. One that is never finished is still learned from, with an unknown outcome."""
        with self._lock, self._memory._surviving("An outcome could not be recorded"):
            outcome = None if success is None else bool(success)
            self._write(
                {
                    "end": {
                        "success": outcome,
                        "score": _number(score),
                        "cost": self._redactor.value(cost),
                        "seconds": round(time.monotonic() - self._started),
                    }
                },
                set(),
            )
            self._is_finished = True

    def _write(self, event: Json, new_secrets: set[str]) -> None:
        log = self._memory._log
        with self._memory._surviving("The run log could not be written"):
            if log and self._header:
                # A run that only asks for advice leaves nothing behind.
                if not self._is_logged:
                    log.begin(self._header)
                    self._is_logged = True
                log.append(self.id, event)
                if new_secrets:
                    log.scrub(self.id, new_secrets)


def _number(value: SupportsFloat | None) -> float | None:
    return None if value is None or not math.isfinite(float(value)) else float(value)
