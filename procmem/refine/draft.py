"""A refinement in the making: the graph as the proposals and the gate have left it so far."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from procmem.errors import ProcmemError
from procmem.evidence.privacy import Vocabulary
from procmem.evidence.records import Batch, Evidence, batch_name, write_batch
from procmem.evidence.tally import Tally
from procmem.graph.edits import Edit, aimed, apply
from procmem.graph.model import with_skeleton
from procmem.graph.variants import Variant
from procmem.procedure.proposer import propose_shape, propose_text
from procmem.refine.critic import Critic
from procmem.refine.gate import Rejection, judge
from procmem.refine.intake import Studier
from procmem.refine.proposal import Proposal
from procmem.refine.rejections import Rejections, deleted_by_a_person, elements
from procmem.refine.replay import Replay
from procmem.refine.request import build_request
from procmem.runs.record import Run
from procmem.store.project import evidence_folder, graph_file, rejected_folder
from procmem.store.runlog import RunLog
from procmem.store.settings import Settings
from procmem.store.snapshot import Snapshot

# How many raw runs the refiner's request may quote, and the critic compares text with.
_RAW_RUNS = 300


class Draft:
    def __init__(self, base: Snapshot, log: RunLog, settings: Settings, only: Collection[str] | None) -> None:
        if not base.graph.is_procedure:
            raise ProcmemError(f"{graph_file(base.name)} is not a procedure graph. Choose another with --graph.")
        self.base, self._log, self._settings = base, log, settings
        self.start = self.graph = with_skeleton(base.graph)
        self.intake = Studier(log, base.evidence, self.graph, settings).take(only)
        self._batch = Batch(base.evidence.generation + 1, self.intake.runs, self.intake.labels)
        self.evidence = Evidence([*base.evidence.batches, self._batch])
        # With its file gone the graph starts afresh; nobody rejected all that was in it.
        self.variants = deleted_by_a_person(self.graph, base.evidence) if base.graph_data is not None else []
        self.accepted: list[Edit] = []
        self.skipped: list[tuple[Edit, Variant]] = []
        self.remarks: dict[str, str] = {}
        self.measured: set[str] = set()
        self.rationales: list[str] = []
        self.faults: list[str] = []
        self.was_replayed = False

    @cached_property
    def tally(self) -> Tally:
        return Tally(self.evidence.runs.values(), self.start.aliases())

    @cached_property
    def replay(self) -> Replay:
        self.was_replayed = True
        return Replay(self.tally, self.start)

    @cached_property
    def _rejections(self) -> Rejections:
        return Rejections([*self.base.variants.values(), *self.variants], self.tally)

    @cached_property
    def _raw(self) -> tuple[list[Run], Vocabulary]:
        studier = Studier(self._log, self.evidence, self.graph, self._settings)
        runs = studier.latest(_RAW_RUNS)
        return runs, studier.vocabulary(runs)[0]

    def learn(self) -> None:
        """Take what the statistical proposer has to propose."""

        def allowed(edit: Edit) -> bool:
            return not self._rejections.standing_against(edit)

        self._judge([*filter(allowed, propose_shape(self.graph, self.tally, allowed, self._settings.refine_max_edges))])
        # Replay cannot judge wording, and generated text does not change the ranking.
        for edit in filter(allowed, propose_text(self.graph, self.tally)):
            self.graph = apply(edit, self.graph)
            self.accepted.append(edit)

    def request(self, budget: int) -> str:
        """The refiner's request. It shows no run of the held-out tasks, which are to judge the answer."""
        runs, vocabulary = self._raw
        shown = [run for run in self.tally.runs if run.task not in self.replay.tasks]
        variants = [variant for variant in (*self.variants, *self.base.variants.values()) if variant.edits]
        raw = {run.id: run for run in runs}
        return build_request(self.graph, self.tally, shown, raw, vocabulary, variants, budget)

    def consider(self, proposal: Proposal) -> None:
        """Put a model's or a person's edits before the critic and the gate."""
        critic = Critic(self.graph, self.tally, *self._raw)
        self.faults += map(critic.harmless, proposal.faults)
        self.rationales += [critic.harmless(proposal.rationale)] if proposal.rationale else []
        heard: dict[str, Edit] = {}
        for proposed in proposal.edits:
            edit = replace(aimed(proposed, self.graph), why=critic.harmless(proposed.why))
            objection = critic.objection(edit)
            kept = critic.defused(edit) if objection else edit
            if variant := self._rejections.standing_against(kept):
                self.skipped.append((kept, variant))
            elif objection:
                self._reject(Rejection(kept, "critic", objection))
            else:
                heard[edit.signature] = edit
                if remark := critic.remark(edit):
                    self.remarks[edit.signature] = remark
        self._judge(sorted(heard.values(), key=lambda edit: (str(edit), edit.signature)))

    def _judge(self, edits: list[Edit]) -> None:
        verdict = judge(self.graph, edits, lambda: self.replay)
        self.graph = verdict.graph
        self.accepted += verdict.accepted
        self.measured |= verdict.measured
        for rejection in verdict.rejected:
            self._reject(rejection)

    def _reject(self, rejection: Rejection) -> None:
        variant = Variant(rejection.by, rejection.reason, (rejection.edit,), self._rejections.support(rejection.edit))
        if variant not in self.variants:
            self.variants.append(variant)

    @property
    def is_empty(self) -> bool:
        return not (self.intake.runs or self.intake.labels or self.variants or self.graph != self.start)

    def files(self) -> dict[str, bytes]:
        """The new files beside the graph: the evidence, and one for each rejected variant."""
        name, before, after = self.base.name, self.base.evidence.elements(), elements(self.graph)
        batch = self._batch._replace(added=tuple(after - before), removed=tuple(before - after))
        files = {f"{rejected_folder(name)}/{variant.file_name}": variant.write() for variant in self.variants}
        if batch != Batch(batch.generation):
            data = write_batch(batch)
            files[f"{evidence_folder(name)}/{batch_name(data)}"] = data
        return files
