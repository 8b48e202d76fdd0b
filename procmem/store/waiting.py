"""The side branch, on which the refinements of coding sessions wait for a person."""

from procmem.store import history
from procmem.store.git import Git
from procmem.store.project import FOLDER, Project

BRANCH = "procmem/pending"
REF = f"refs/heads/{BRANCH}"
_MOST = 10_000


def waiting(project: Project) -> list[history.Commit]:
    """Its commits to memory that HEAD does not have, the oldest first."""
    git = Git(project.root)
    if project.git_dir is None or git.commit_of(REF) is None:
        return []
    without = [f"^{head}"] if (head := git.commit_of("HEAD")) else []
    return history.commits(git, REF, [FOLDER], _MOST, "--no-merges", "--reverse", *without)


def waiting_notice(project: Project) -> str:
    if not (count := len(waiting(project))):
        return ""
    what = "1 refinement of memory waits" if count == 1 else f"{count} refinements of memory wait"
    return f"{what} on the branch {BRANCH}. `procmem adopt --dry-run` shows what is new, and `procmem adopt` merges it."


def drop(project: Project, tip: str) -> None:
    """Delete the branch, unless it has moved on or somebody has it checked out."""
    git = Git(project.root)
    if REF not in git.checked_out_refs():
        git.attempt("update-ref", "-d", REF, tip)
