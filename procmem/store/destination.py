"""Where a change to memory lands: the checked-out branch, another branch, or only the work tree."""

import base64
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from procmem.errors import ProcmemError
from procmem.evidence.packs import read_evidence
from procmem.graph.merge import merge_deliberate
from procmem.graph.model import Graph
from procmem.graph.reader import graph_or_empty, read_graph
from procmem.graph.writer import write_graph
from procmem.jsontext import Json, compact, content_hash, encode
from procmem.store.files import read_if_there, write_atomically
from procmem.store.git import Git
from procmem.store.project import Project, graph_file, with_parts
from procmem.store.setup import ATTRIBUTES_FILE, with_attributes
from procmem.store.snapshot import Snapshot

LOCK_SECONDS = 600
_PENDING = "The runs stay pending"

# The new content of each path; None deletes the file.
Files = Mapping[str, bytes | None]


@contextmanager
def locked(project: Project) -> Iterator[None]:
    """Be the repo's only writer of memory, and first finish any write that was cut short."""
    if project.is_on_trial:
        raise ProcmemError("This memory is on trial in the rollout gate, and must not learn from held-out tasks.")
    path = project.local_path("lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path, timeout=LOCK_SECONDS):
            _finish(project)
            yield
    except Timeout:
        raise ProcmemError(f"Another procmem is still refining. {_PENDING}; try again when it ends.") from None


class Destination:
    """The memory to build on, and the means to land a change to it. Use it under `locked`."""

    def __init__(
        self,
        project: Project,
        name: str,
        *,
        branch: str | None = None,
        commit: bool = True,
        dry_run: bool = False,
    ) -> None:
        self._project, self._name, self._git = project, name, Git(project.root)
        self._graph_files = [*map(graph_file, with_parts(name))]
        self.ref: str | None = None
        self._old: str | None = None
        self._parent: str | None = None
        self._in_place = True
        if commit:
            self._aim(branch)
            if not dry_run:
                self._require_room()
        self.base = (
            Snapshot.of_commit(self._git, self._parent, name) if commit else Snapshot.of_work_tree(project, name)
        )
        self._is_committed = commit and self.base.graph_data is not None
        working = read_if_there(project.memory_path(graph_file(name)))
        if working is not None and self._in_place:
            read_graph(working).whole(graph_file(name))
        if working is not None and self.base.graph_data is None:
            # A graph that was never committed, such as an expert's or that of `init`, is the one to start from.
            self.base = self.base.changed({graph_file(name): working})

    def _aim(self, branch: str | None) -> None:
        git = self._git
        if self._project.git_dir is None:
            raise ProcmemError(
                f"{self._project.root} is not a git repo. {_PENDING}: run `git init`, or use --no-commit."
            )
        head = git.head_ref()
        self.ref = f"refs/heads/{branch}" if branch else head
        self._in_place = self.ref == head
        if branch and git.ask("check-ref-format", "--branch", branch) != branch:
            raise ProcmemError(f"{branch!r} cannot name a branch. Choose another name.")
        self._old = git.commit_of(self.ref)
        self._parent = self._old or git.commit_of("HEAD")

    def _require_room(self) -> None:
        """Raise if a commit now would get in the user's way."""
        git, file = self._git, graph_file(self._name)
        if git.ask("check-ignore", "--quiet", file) is not None:
            raise ProcmemError(f"git ignores {file}. {_PENDING}: stop ignoring it, or use --no-commit.")
        if not self._in_place:
            if self.ref in git.checked_out_refs():
                raise ProcmemError(f"{self.ref} is checked out in a worktree. {_PENDING}: refine there.")
            return
        if operation := git.operation_under_way():
            raise ProcmemError(f"A {operation} is under way. {_PENDING}: finish it, or use --branch NAME.")
        if git.head_ref() != self.ref:
            raise ProcmemError(f"Another branch was checked out meanwhile. {_PENDING}; refine again.")
        _wait_for_index(self._project)

    def land(self, graph: Graph, files: Files, message: str) -> str | None:
        """Save the graph and the other files. Returns the commit, if one was made."""
        git, path = self._git, graph_file(self._name)
        changes = dict(files)
        if graph != self.base.graph:
            changes[path] = write_graph(graph)
        elif self.ref and not self._is_committed:
            changes[path] = self.base.graph_data
        old_attributes = (
            git.blobs(git.blob_ids(self._parent, [ATTRIBUTES_FILE])).get(ATTRIBUTES_FILE) if self._parent else None
        )
        if with_attributes(old_attributes) != old_attributes:
            changes[ATTRIBUTES_FILE] = with_attributes(old_attributes)

        journal: Json = {"ref": self.ref, "commit": None, "index": {}, "files": {}}
        if self._in_place:
            for file, data in changes.items():
                before = read_if_there(self._project.memory_path(file))
                after = self._carried(file, data, before)
                journal["files"][file] = [
                    _fingerprint(before),
                    None if after is None else base64.b64encode(after).decode(),
                ]
            journal["files"] |= {file: [_fingerprint(data), None] for file, data in self._superseded(files).items()}
        if self.ref:
            ids = {file: None if data is None else git.store(data) for file, data in changes.items()}
            journal["commit"] = git.make_commit(self._parent, ids, encode(message))
            self._require_room()
            if self._in_place:
                for file in ids.keys() & {*self._graph_files, ATTRIBUTES_FILE}:
                    ids[file] = git.store(self._carried(file, changes[file], git.staged(file)) or b"")
                journal["index"] = ids
        if self._in_place:
            write_atomically(journal_path(self._project), encode(compact(journal)), durable=True)
        try:
            if self.ref and not git.move(
                self.ref, journal["commit"], self._old, f"procmem: {message.partition(chr(10))[0]}"
            ):
                raise ProcmemError(f"The branch moved meanwhile, so this change is stale. {_PENDING}; refine again.")
        finally:
            _finish(self._project)
        commit: str | None = journal["commit"]
        return commit

    def _superseded(self, files: Files) -> dict[str, bytes]:
        """The evidence that --no-commit left in the work tree, if this commit holds all of its runs."""
        working = self._project.memory_files(self._name) if self.ref else []
        unknown = (
            file
            for file in working
            if file not in self.base.files and file not in self.base.unread and file not in files
        )
        strays = {
            file: self._project.memory_path(file).read_bytes()
            for file in unknown
            if file.endswith(".jsonl") and self._git.staged(file) is None
        }
        if not strays:
            return {}
        known = self.base.changed(files).evidence
        named = {
            file: {str(entry[0]) for batch in read_evidence(data, file) for entry in (*batch.runs, *batch.repairs)}
            for file, data in strays.items()
        }
        return {file: strays[file] for file, runs in named.items() if runs and all(map(known.counts, runs))}

    def _carried(self, file: str, ours: bytes | None, theirs: bytes | None) -> bytes | None:
        """Our change to a file, made to the user's own copy of it in the index or the work tree."""
        if file == ATTRIBUTES_FILE:
            return with_attributes(theirs)
        old = self.base.files.get(file)
        if file not in self._graph_files or theirs == old:
            return ours
        if theirs is None:
            if self._is_committed and old is not None:
                raise ProcmemError(f"{file} was deleted, and that is not committed. {_PENDING}: commit or restore it.")
            return ours
        merged = merge_deliberate(*(graph_or_empty(data, file) for data in (old, ours, theirs)))
        if merged.conflicts:
            clash = merged.conflicts[0]
            raise ProcmemError(
                f"An uncommitted edit of {file} clashes with this change ({clash.subject}: {clash.problem}). "
                f"{_PENDING}: commit or undo the edit, and refine again."
            )
        return write_graph(merged.graph)


def _fingerprint(data: bytes | None) -> str | None:
    return None if data is None else content_hash(data)


def journal_path(project: Project) -> Path:
    return project.git_dir / "procmem-journal.json" if project.git_dir else project.local_path("journal.json")


def _wait_for_index(project: Project) -> None:
    """Editors and prompts take git's index lock for a moment, all the time."""
    lock = (project.git_dir or project.local) / "index.lock"
    deadline = time.monotonic() + 2
    while lock.exists():
        if time.monotonic() > deadline:
            raise ProcmemError(f"Another git process holds {lock}. Refine again when it ends, or delete a stale lock.")
        time.sleep(0.02)


def _finish(project: Project) -> None:
    """Bring the index and the work tree up to the journal's commit, if that commit landed."""
    path = journal_path(project)
    if (data := read_if_there(path)) is None:
        return
    journal, git = json.loads(data), Git(project.root)
    if journal["ref"] is None or (git.head_ref() == journal["ref"] and git.commit_of("HEAD") == journal["commit"]):
        for file, (before, after) in journal["files"].items():
            target = project.memory_path(file)
            # A file that is no longer as we found it has been written already, by us or by a person.
            if _fingerprint(read_if_there(target)) != before:
                continue
            if after is None:
                target.unlink(missing_ok=True)
            else:
                write_atomically(target, base64.b64decode(after))
        if journal["index"]:
            _wait_for_index(project)
            git.stage(journal["index"])
    path.unlink()
