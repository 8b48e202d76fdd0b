"""Notices in git that a run's work was merged or reverted."""

import re
from collections.abc import Iterator, Mapping

from procmem.evidence.records import Digest
from procmem.evidence.signals import Signal
from procmem.store import history
from procmem.store.git import Git

_RECENT = 2000
_TRAILER = re.compile(r"^Procmem-Run: *(run-[0-9a-f]{16})", re.IGNORECASE | re.MULTILINE)
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,})")


def noticed(git: Git, runs: Mapping[str, Digest]) -> Iterator[Signal]:
    """A run's commits are those that it was seen to make, and those that name it in a trailer."""
    made = [(*commit.rpartition("@")[::2], run.id) for run in runs.values() for commit in run.activity.commits]
    if not made and not history.commits(git, "HEAD", [], 1, "--regexp-ignore-case", "--grep=^Procmem-Run:"):
        return
    default = git.ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
    trunk = next((name for name in (default, "main", "master") if name and git.commit_of(name)), "HEAD")
    on_trunk = {commit.id[:7]: commit for commit in history.commits(git, trunk, [], _RECENT)}
    recent = on_trunk | {commit.id[:7]: commit for commit in history.commits(git, "HEAD", [], _RECENT)}
    made += [
        ("", id_, run) for id_, commit in recent.items() for run in _TRAILER.findall(commit.message) if run in runs
    ]
    reverts = {id_[:7]: commit for commit in recent.values() for id_ in _REVERTS.findall(commit.message)}
    for branch, id_, run in made:
        # A commit made straight on the trunk was merged by nobody.
        if id_[:7] in on_trunk and branch != trunk.rpartition("/")[2]:
            yield Signal(run, "merge", True, f"{on_trunk[id_[:7]].date}T00:00:00Z")
        if (revert := reverts.get(id_[:7])) and revert.id[:7] not in reverts:
            yield Signal(run, "revert", False, f"{revert.date}T00:00:00Z")
