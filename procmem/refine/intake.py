"""Turns the pending runs of the local log into evidence."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from procmem.evidence.privacy import Vocabulary
from procmem.evidence.records import Digest, Evidence
from procmem.graph.model import Graph
from procmem.runs.naming import action_name
from procmem.runs.record import Run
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


def pending_runs(log: RunLog, evidence: Evidence, only: Collection[str] | None = None) -> Iterator[Run]:
    """The runs that are over and that the evidence does not name."""
    for run_id in log.ids() if only is None else sorted(only):
        if run_id not in evidence.named and (run := log.get(run_id, if_over=True)):
            yield run


def pending_labels(log: RunLog, evidence: Evidence) -> dict[str, bool | None]:
    learned = evidence.runs
    labels = log.labels().items()
    return {
        run: won for run, won in labels if run in learned and (learned[run].success != won or learned[run].inferred)
    }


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
        digests: list[Digest] = []
        pending = pending_runs(self._log, self._evidence, only)
        while group := [run for _, run in zip(range(_GROUP), pending, strict=False)]:
            vocabulary, raw = self.vocabulary(group + self.latest(max(_CONTEXT - len(group), 0)))
            digests += map(vocabulary.clean, raw[: len(group)])
        labels = pending_labels(self._log, self._evidence).items()
        return Intake(
            tuple(sorted(digests, key=lambda digest: (digest.time, digest.id))),
            tuple((run, success) for run, success in labels if only is None or run in only),
        )
