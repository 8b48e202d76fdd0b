"""Turns the pending runs of the local log into evidence."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from procmem.evidence.privacy import Vocabulary
from procmem.evidence.records import Digest, Evidence
from procmem.evidence.signals import Signal
from procmem.experience.activity import Locator, activity_of
from procmem.graph.model import Graph
from procmem.refine.noticing import noticed
from procmem.runs.naming import action_name
from procmem.runs.record import Run
from procmem.store.git import Git
from procmem.store.runlog import RunLog
from procmem.store.settings import Settings

# Runs are judged for privacy in groups of this size, which bounds the memory that raw digests take.
_GROUP = 2000
# A small batch is judged beside runs learned before, or no word of it would stand in two runs.
_CONTEXT = 40
_COMMITTED_CUES_FROM = 500


@dataclass(frozen=True)
class Intake:
    runs: tuple[Digest, ...]
    labels: tuple[tuple[str, bool | None], ...]
    signals: tuple[Signal, ...]


def pending_runs(log: RunLog, evidence: Evidence, only: Collection[str] | None = None) -> Iterator[Run]:
    """The runs that are over and that the evidence does not name."""
    for run_id in log.ids() if only is None else sorted(only):
        if run_id not in evidence.named and (run := log.get(run_id, if_over=True)):
            yield run


def pending_labels(log: RunLog, evidence: Evidence) -> dict[str, bool | None]:
    given = log.labels().items()
    return {run: won for run, won in given if run in evidence.runs and evidence.labels.get(run, "inferred") != won}


class Studier:
    """Reads raw runs for a graph: their action names, and which of their words are private."""

    def __init__(self, log: RunLog, evidence: Evidence, graph: Graph, settings: Settings) -> None:
        self._log, self._evidence, self._settings = log, evidence, settings
        self._known = {node for node, attributes in graph.nodes.items() if attributes.get("origin") != "observed"}
        self._known.update(graph.aliases())

    def vocabulary(self, runs: list[Run]) -> tuple[Vocabulary, list[Digest]]:
        """What these runs show of their words, and their raw digests."""
        committed = list(self._evidence.runs.values())[-_COMMITTED_CUES_FROM:]
        vocabulary, overrides = Vocabulary(self._settings.private_words, committed), self._settings.actions
        names = ([action_name(step, overrides, self._known) for step in run.steps] for run in runs)
        return vocabulary, [vocabulary.study(run, actions) for run, actions in zip(runs, names, strict=True)]

    def latest(self, count: int) -> list[Run]:
        """The raw runs behind the newest evidence, as far as this clone has them."""
        ids = list(self._evidence.runs)[-count:] if count > 0 else []
        return [run for run_id in ids if (run := self._log.get(run_id))]

    def take(self, only: Collection[str] | None) -> Intake:
        project, digests = self._log.project, list[Digest]()
        git = Git(project.root)
        tracked = cache(lambda: set(git.text("ls-files", "-z").split("\0")) if project.git_dir else set[str]())
        locate = Locator(tracked, str(project.root), self._settings.private_words)
        pending = pending_runs(self._log, self._evidence, only)
        while group := [run for _, run in zip(range(_GROUP), pending, strict=False)]:
            vocabulary, raw = self.vocabulary(group + self.latest(max(_CONTEXT - len(group), 0)))
            digests += [
                vocabulary.clean(digest)._replace(activity=activity_of(run, [s.action for s in digest.steps], locate))
                for run, digest in zip(group, raw, strict=False)
            ]
        runs = self._evidence.runs | {digest.id: digest for digest in digests}
        heard = {signal[:3] for signal in self._evidence.signals}
        signals = {
            *self._log.signals(),
            *(s for s in (noticed(git, runs) if project.git_dir else ()) if s[:3] not in heard),
        }
        labels = pending_labels(self._log, self._evidence).items()
        return Intake(
            tuple(sorted(digests, key=lambda digest: (digest.time, digest.id))),
            tuple((run, success) for run, success in labels if only is None or run in only),
            tuple(
                sorted(
                    s
                    for s in signals.difference(self._evidence.signals)
                    if s.run in runs and (only is None or s.run in only)
                )
            ),
        )
