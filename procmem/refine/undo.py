"""Takes back a decision: reverts a refinement, or restores a rejected variant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from procmem.errors import ProcmemError
from procmem.evidence.records import Batch
from procmem.evidence.summary import counted
from procmem.graph.diff import edits_between
from procmem.graph.edits import OPS, DoesNotApply, Edit, apply, without_strays
from procmem.graph.merge import merge_deliberate, with_deletions
from procmem.graph.model import Graph, with_skeleton
from procmem.graph.variants import Variant
from procmem.graph.writer import write_graph
from procmem.refine.correcting import Correcting
from procmem.refine.ledger import new_files
from procmem.refine.message import inert, section
from procmem.refine.part import Experiencing, Part
from procmem.refine.rejections import Rejections, deleted_by_a_person, support_in
from procmem.refine.result import Refinement
from procmem.runs.redaction import redact
from procmem.store import history
from procmem.store.destination import Destination, locked
from procmem.store.git import Git
from procmem.store.project import FOLDER, Project, evidence_folder, graph_file
from procmem.store.settings import Settings
from procmem.store.snapshot import Snapshot, runs_brought


def revert(
    project: Project, name: str, settings: Settings, revision: str | None, reason: str, *, dry_run: bool = False
) -> Refinement:
    """Undo a refinement, by default the last that still stands. Later changes stay."""
    with locked(project):
        destination, git = Destination(project, name, dry_run=dry_run), Git(project.root)
        base = destination.base
        for commit in _candidates(git, name, revision):
            graph, runs = _without(git, base, commit)
            if graph != base.graph or runs:
                break
        else:
            what = f"Nothing of {revision} is left" if revision else "This branch has no refinement left"
            raise ProcmemError(f"{what} in {name} to revert. `git log -- {FOLDER}` lists the commits.")
        why = redact(reason) or "no reason given"
        edits = edits_between(graph, base.graph)
        rejections = Rejections((), support_in(base.tally))
        variant = replace(rejections.variant("revert", why, edits), runs=tuple(sorted(runs)))
        batch = Batch(base.evidence.generation + 1, withdrawn=tuple((run, True) for run in runs))
        variants = [*deleted_by_a_person(base.graph, base.evidence), *([variant] if edits else [])]
        left = base.evidence.plus(batch)
        corrections = Correcting(base, left, settings)
        corrections.learn(graph)
        paragraphs = [
            f"Revert {name}: {inert(commit.subject)}"[:100],
            f"This undoes {commit.id}.\nReason: {inert(why)}",
            *section("Undone, and kept as rejected", [str(edit) for edit in _without_new_texts(edits)]),
            *section("Corrections", corrections.other_changes()),
            f"Evidence: {counted(len(runs), 'run')} withdrawn. They will not be learned again.",
        ]
        message = "\n\n".join(paragraphs) + "\n"
        files = new_files(base, graph, batch, variants) | corrections.files() | Experiencing(base, left).files()
        landed = None if dry_run else destination.land(graph, files, message)
    rejected = [edit.to_json() | {"by": "revert", "reason": why} for edit in edits]
    return Refinement(graph=name, rejected=rejected, commit=landed, message=message)


def _candidates(git: Git, name: str, revision: str | None) -> Iterator[history.Commit]:
    """The named commit, or else the refinements, newest first."""
    if revision is not None:
        found = history.commits(git, revision, [], 1)
        if not found or not git.is_ancestor(found[0].id, "HEAD"):
            raise ProcmemError(f"{revision!r} is not a commit of this branch. `git log -- {FOLDER}` lists them.")
        yield found[0]
        return
    paths = [graph_file(name), evidence_folder(name)]
    for commit in history.commits(git, "HEAD", paths, 200, "--no-merges", "--date-order"):
        # A squash or an amendment changes the subject, but not the runs that the commit brought.
        if commit.subject.startswith(f"Refine {name}:") or runs_brought(git, commit.id, name):
            yield commit


def _without(git: Git, base: Snapshot, commit: history.Commit) -> tuple[Graph, set[str]]:
    """The graph without a commit's changes, and the standing runs that the commit brought."""
    before = Snapshot.of_commit(git, history.tree_of(git, f"{commit.id}^"), base.name)
    after = Snapshot.of_commit(git, commit.id, base.name)
    brought = before.evidence.unnamed(run.id for run in runs_brought(git, commit.id, base.name))
    runs = set(filter(base.evidence.counts, brought))
    return _undone(base.graph, with_skeleton(before.graph), with_skeleton(after.graph)), runs


def _undone(now: Graph, before: Graph, after: Graph) -> Graph:
    merged = merge_deliberate(after, now, before)
    if merged.conflicts:
        clash = merged.conflicts[0]
        raise ProcmemError(f"A person has since edited {clash.subject}, which the revert would undo. Undo that first.")
    return without_strays(with_deletions(merged.graph, after, now), now)


def _without_new_texts(edits: list[Edit]) -> list[Edit]:
    added = {edit.subject for edit in edits if edit.op.startswith("add")}
    return [edit for edit in edits if not (edit.op.startswith("rewrite") and edit.subject in added)]


def find_variants(snapshot: Snapshot, ids: Sequence[str]) -> dict[str, Variant]:
    """Variants by their id or its start, or by their file."""
    found: dict[str, Variant] = {}
    for wanted in ids:
        matches = {
            path: variant
            for path, variant in snapshot.variants.items()
            if variant.id.startswith(wanted) or path.rpartition("/")[2] == wanted.rpartition("/")[2]
        }
        if len(matches) != 1:
            problem = f"{len(matches)} rejected variants match" if matches else "No rejected variant matches"
            raise ProcmemError(f"{problem} {wanted!r}. `procmem rejected` lists their ids.")
        found |= matches
    return found


def with_variants(graph: Graph, variants: Sequence[Variant]) -> Graph:
    """The graph as it would be had these variants been accepted."""
    for edit in _edits(variants):
        try:
            graph = apply(edit, graph)
        except DoesNotApply as problem:
            # The removal of a step has already taken its transitions.
            if not edit.op.startswith("remove"):
                raise ProcmemError(
                    f"Cannot {edit} now: {problem}. If that step was rejected too, name both variants."
                ) from None
    return graph


def _edits(variants: Sequence[Variant]) -> list[Edit]:
    # To overrule the gate or the critic is a person's decision, which the next refinement must not undo.
    edits = (replace(e, origin="human") if v.by in ("gate", "critic") else e for v in variants for e in v.edits)
    return sorted(edits, key=lambda edit: OPS.index(edit.op))


def restore(project: Project, name: str, settings: Settings, ids: Sequence[str]) -> Refinement:
    """Apply rejected variants after all, and stop keeping them as rejected."""
    with locked(project):
        whole, _, kind = name.partition("/")
        destination = Destination(project, whole)
        base = destination.base
        found = find_variants(base.part(kind) if kind else base, ids)
        variants = list(found.values())
        graph, files = _restored_part(base, kind, variants) if kind else _restored(base, variants)
        after = base.changed({**files, **dict.fromkeys(found)})
        corrections = Correcting(after, after.evidence, settings)
        corrections.learn(graph)
        edits = _edits(variants)
        paragraphs = [
            f"Restore {counted(len(variants), 'rejected variant')} of {name}",
            *section("Applied by a person's decision", [str(edit) for edit in edits]),
            *section("Had been rejected because", [f"{variant.reason} ({variant.by})" for variant in variants]),
        ]
        message = "\n\n".join(paragraphs) + "\n"
        commit = destination.land(
            graph,
            {
                **files,
                **corrections.files(),
                **Experiencing(after, after.evidence).files(),
                **dict.fromkeys(found),
            },
            message,
        )
    return Refinement(graph=name, accepted=[edit.to_json() for edit in edits], commit=commit, message=message)


def _restored(base: Snapshot, variants: Sequence[Variant]) -> tuple[Graph, dict[str, bytes]]:
    graph = with_variants(base.graph, variants)
    if stranded := sorted(graph.stranded() - base.graph.stranded()):
        raise ProcmemError(f"That would cut {stranded[0]} off from START or END. Name the variants that go with it.")
    runs = tuple((run, False) for variant in variants for run in variant.runs)
    # What the variants remove stays out as a person's deletion does.
    deleted = deleted_by_a_person(graph, base.evidence)
    return graph, new_files(base, graph, Batch(base.evidence.generation + 1, withdrawn=runs), deleted)


def _restored_part(base: Snapshot, kind: str, variants: Sequence[Variant]) -> tuple[Graph, dict[str, bytes]]:
    """Only what overrules the gate or the critic is written. The rest follows from the evidence again."""
    part = base.part(kind)
    graph = with_variants(Part(base, kind).start, [v for v in variants if v.by in ("gate", "critic")])
    return base.graph, {graph_file(part.name): write_graph(graph)}
