"""Refines onto the side branch when a session ends, and brings what waits there onto the user's own."""

from contextlib import suppress
from itertools import repeat

from procmem.errors import ProcmemError
from procmem.experience.history import learn as learn_history
from procmem.graph.merge import Side, merge
from procmem.graph.reader import graph_or_empty
from procmem.graph.writer import write_graph
from procmem.refine.pipeline import refine
from procmem.refine.result import Refinement
from procmem.store import history, mined, waiting
from procmem.store.destination import Destination, locked
from procmem.store.git import Git
from procmem.store.project import Project, graph_file, with_parts
from procmem.store.settings import Settings
from procmem.store.snapshot import Snapshot


def refine_after_session(project: Project, name: str, settings: Settings) -> Refinement:
    if mined.is_mined(project):
        with suppress(ProcmemError):
            learn_history(project)
    return refine(project, name, settings, branch=side_branch(project, settings))


def side_branch(project: Project, settings: Settings) -> str | None:
    """The branch for what an agent's own sessions teach; None for the current one."""
    if settings.hooks_in_place:
        return None
    with locked(project):
        waiting.begin(project)
    return waiting.BRANCH


def preview(project: Project, keep: Side | None = None) -> list[tuple[Snapshot, Snapshot]]:
    """Each memory as it is and as it would be. Raises where a person's edit clashes with what waits."""
    git, now, later = Git(project.root), dict[str, Snapshot](), dict[str, Snapshot]()
    for commit in waiting.waiting(project):
        for old, new in _changed(git, commit):
            base = later.get(new.name) or now.setdefault(new.name, Destination(project, new.name, dry_run=True).base)
            files = base.files | _carried(base, old, new, keep)
            later[new.name] = Snapshot(new.name, {path: data for path, data in files.items() if data is not None})
    return [(now[name], later[name]) for name in sorted(now)]


def adopt(project: Project, keep: Side | None = None) -> list[str]:
    """Make each waiting commit again on this branch, and give the subjects of those that brought anything.

    A plain merge would also bring the code of whichever branch the first session ran on.
    """
    with locked(project):
        git, subjects = Git(project.root), []
        if git.head_ref() == waiting.REF:
            raise ProcmemError(f"{waiting.BRANCH} is checked out. Switch to the branch that is to adopt it.")
        tip = git.commit_of(waiting.REF)
        preview(project, keep)
        for commit in waiting.waiting(project):
            for old, new in _changed(git, commit):
                destination = Destination(project, new.name)
                if files := _carried(destination.base, old, new, keep):
                    data = files.pop(graph_file(new.name), None)
                    destination.land(
                        graph_or_empty(data, new.name) if data else destination.base.graph, files, commit.message
                    )
                    subjects.append(commit.subject)
        if tip:
            waiting.settle(project, tip)
    return subjects


def _changed(git: Git, commit: history.Commit) -> list[tuple[Snapshot, Snapshot]]:
    parent = commit.parents[0] if commit.parents else None
    sides = (
        [Snapshot.of_commit(git, at, name) for at in (parent, commit.id)]
        for name in sorted(history.graph_names(git, commit.id))
    )
    return [(old, new) for old, new in sides if old.files != new.files]


def _carried(base: Snapshot, old: Snapshot, new: Snapshot, keep: Side | None) -> dict[str, bytes | None]:
    """The change from `old` to `new`, as changes to the files of `base`."""
    graphs = {graph_file(name) for name in with_parts(new.name)}
    files = {
        path: new.files.get(path) for path in {*old.files, *new.files} if old.files.get(path) != new.files.get(path)
    }
    for path in graphs & files.keys():
        before, ours, theirs = (graph_or_empty(side.files.get(path), path) for side in (old, base, new))
        merged = merge(before, ours, theirs, repeat(keep or "ours"))
        if merged.conflicts and not keep:
            raise ProcmemError(
                f"{path}: {merged.conflicts[0]}. Nothing was adopted. "
                "Choose a side with `--keep ours` or `--keep theirs`."
            )
        files[path] = write_graph(merged.graph)
    return {path: data for path, data in files.items() if data != base.files.get(path)}
