"""The rollout gate: the user's own harness scores the current and the candidate memory on held-out tasks."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from procmem.errors import ProcmemError
from procmem.evidence.sequential import FEWEST_TRIALS, is_better
from procmem.jsontext import Json, content_hash
from procmem.models import calls
from procmem.models.spending import Spending
from procmem.runs.record import now
from procmem.runs.redaction import redact
from procmem.store.cache import Cache
from procmem.store.commands import run_command
from procmem.store.files import write_atomically
from procmem.store.project import MEMORY_VARIABLE, ON_TRIAL, Project
from procmem.store.settings import Settings

_SETTINGS_FILES = ("procmem.toml", "pyproject.toml")


@dataclass(frozen=True)
class Evaluation:
    # Given a folder that holds a memory, and a task: a score from 0 to 1, or an object with `score`.
    score: Callable[[Path, str], object]
    tasks: Sequence[str]
    # Tells one way of scoring from another in the cache. Without it, nothing is cached.
    name: str = ""


def command_evaluation(command: str, tasks: Sequence[str] | None, settings: Settings) -> Evaluation:
    def score(folder: Path, task: str) -> object:
        env = {MEMORY_VARIABLE: str(folder), "PROCMEM_TASK": task}
        code, output, errors = run_command(command, Path.cwd(), env, settings.gate_timeout)
        last = (output.strip().splitlines() or [""])[-1]
        if code:
            raise ProcmemError(f"it exited with {code}: {(errors or output).strip()[-300:]}")
        try:
            return json.loads(last)
        except ValueError:
            return last

    return Evaluation(score, [*map(str, range(settings.gate_trials))] if tasks is None else tasks, command)


class Rollout:
    def __init__(
        self, evaluation: Evaluation, project: Project, name: str, settings: Settings, refinement: str
    ) -> None:
        self._evaluation, self._project, self._name = evaluation, project, name
        self._cache, self._spending = Cache(project, "scores", 5000), Spending(project, settings)
        # A task tried twice would count twice, and a deterministic agent would then pass on one lucky task.
        self.tasks = list(dict.fromkeys(evaluation.tasks))[: settings.gate_trials]
        self.calls: list[calls.Call] = []
        self._refinement = refinement
        if len(self.tasks) < FEWEST_TRIALS:
            raise ProcmemError(f"No graph can show itself better on under {FEWEST_TRIALS} different tasks. Give more.")

    def compare(self, current: Mapping[str, bytes], candidate: Mapping[str, bytes]) -> tuple[bool, str]:
        """Whether the candidate's files are better, and the figures in words."""
        scores: list[tuple[float, float]] = []
        with tempfile.TemporaryDirectory(prefix="procmem-gate-") as scratch:
            sides = [self._laid_out(Path(scratch, side), files) for side, files in (("a", current), ("b", candidate))]

            def differences() -> Iterator[float]:
                for task in self.tasks:
                    scores.append((self._score(*sides[0], task), self._score(*sides[1], task)))
                    yield scores[-1][1] - scores[-1][0]

            passed = is_better(differences(), len(self.tasks))
        before, after = (fmean(side) for side in zip(*scores, strict=True))
        verdict = "clearly better" if passed else "not clearly better"
        return (
            passed,
            f"rollouts on {len(scores)} of {len(self.tasks)} tasks scored {after:.2f} against {before:.2f}, {verdict}",
        )

    def _laid_out(self, folder: Path, files: Mapping[str, bytes]) -> tuple[Project, str]:
        """A copy of a memory, with a log of its own so that the held-out runs are never learned."""
        root = self._project.root
        files = {**files, **{name: (root / name).read_bytes() for name in _SETTINGS_FILES if (root / name).is_file()}}
        for path, data in files.items():
            write_atomically(folder / path, data)
        advising = {path: content_hash(data) for path, data in files.items() if "/rejected/" not in path}
        return Project.on_trial(folder), content_hash(advising)

    def _score(self, copy: Project, version: str, task: str) -> float:
        key = content_hash([self._evaluation.name, version, task], 32)
        if self._evaluation.name and (cached := self._cache.get(key)) is not None:
            return float(cached)
        self._spending.require_room()
        started, earlier, usage = time.monotonic(), len(calls.recorded(copy)), {}
        trial = ON_TRIAL.set(str(copy.root))
        try:
            answer = self._evaluation.score(copy.root, task)
            report: Json = dict(answer) if isinstance(answer, Mapping) else {"score": answer}
            if any(figures := [report.get(name) for name in ("input_tokens", "output_tokens", "cost")]):
                usage = calls.usage(*figures)
            score = float(report["score"]) if isinstance(report.get("score"), int | float) else -1.0
            if not 0 <= score <= 1:
                raise ProcmemError(f"it gave {str(answer)[:80]!r}, and not a score from 0 to 1")
        except Exception as error:  # The evaluation is the user's code.
            reason = redact(str(error))
            raise ProcmemError(f"The evaluation failed on {task[:60]!r}: {reason}. The runs stay pending.") from None
        finally:
            ON_TRIAL.reset(trial)
            self._record(calls.recorded(copy)[earlier:], usage, time.monotonic() - started)
        if self._evaluation.name:
            self._cache.put(key, score)
        return score

    def _record(self, inner: list[calls.Call], usage: Json, seconds: float) -> None:
        """Charge the gate with the total that an evaluation reports, or else with the calls that it recorded."""
        whole = calls.Call("gate", calls.EVALUATION, self._name, now(), round(seconds, 3), **usage)
        for call in inner if inner and not usage else [whole]:
            self.calls.append(replace(call, role="gate", run="", refinement=self._refinement))
            calls.record(self._project, self.calls[-1])
