"""The one home of git's quirks."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from procmem.errors import ProcmemError

# Inside a git hook these point at the hook's own repo and index, whichever folder git is run in.
_INHERITED = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)  # fmt: skip
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _INHERITED}


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *args],
                cwd=self.root,
                input=stdin,
                capture_output=True,
                env=_environment() | dict(env or {}),
            )
        except FileNotFoundError:
            raise ProcmemError("git was not found. Install it, or put it on PATH.") from None

    def output(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            raise ProcmemError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def stream(self, *args: str) -> Iterator[str]:
        """The NUL-separated fields of an output that may be too large to hold."""
        with (
            tempfile.TemporaryFile() as errors,
            subprocess.Popen(
                ["git", *args], cwd=self.root, env=_environment(), stdout=subprocess.PIPE, stderr=errors
            ) as git,
        ):
            rest = b""
            while git.stdout and (chunk := git.stdout.read(2**20)):
                *fields, rest = (rest + chunk).split(b"\0")
                yield from (field.decode(errors="replace") for field in fields)
            if git.wait():
                errors.seek(0)
                raise ProcmemError(f"git {args[0]} failed: {errors.read().decode(errors='replace').strip()}")

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.output(*args, stdin=stdin, env=env)).strip()

    def ask(self, *args: str) -> str | None:
        """The answer of a command that says "no" by failing."""
        done = self.attempt(*args)
        return None if done.returncode else os.fsdecode(done.stdout).strip()

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def head_ref(self) -> str:
        """The checked-out branch, even one with no commits yet; or HEAD where it is detached."""
        return self.ask("symbolic-ref", "--quiet", "HEAD") or "HEAD"

    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def git_dir(self) -> Path:
        return Path(self.text("rev-parse", "--absolute-git-dir"))

    def operation_under_way(self) -> str | None:
        folder = self.git_dir()
        return next((name for marker, name in _UNDER_WAY.items() if (folder / marker).exists()), None)

    def checked_out_refs(self) -> set[str]:
        lines = self.text("worktree", "list", "--porcelain").splitlines()
        return {line.removeprefix("branch ") for line in lines if line.startswith("branch ")}

    def blob_ids(self, commit: str, paths: Iterable[str]) -> dict[str, str]:
        """The files at or under some paths of a commit."""
        listing = self.output("ls-tree", "-r", "-z", commit, "--", *paths).split(b"\0")
        entries = (os.fsdecode(entry).partition("\t") for entry in listing if entry)
        return {path: about.split()[2] for about, _, path in entries if about.split()[1] == "blob"}

    def blobs(self, ids: Mapping[str, str]) -> dict[str, bytes]:
        data = self.output("cat-file", "--batch", stdin="".join(f"{id_}\n" for id_ in ids.values()).encode())
        files, position = {}, 0
        for path in ids:
            start = data.index(b"\n", position) + 1
            size = data[position:start].split()[-1]
            if not size.isdigit():
                raise ProcmemError(f"git has lost the content of {path}. Run `git fsck`.")
            files[path] = data[start : start + int(size)]
            position = start + int(size) + 1
        return files

    def file_at(self, revision: str, path: str) -> bytes | None:
        done = self.attempt("cat-file", "blob", f"{revision}:{path}")
        return None if done.returncode else done.stdout

    def staged(self, path: str) -> bytes | None:
        return self.file_at(":0", path)

    def unmerged(self) -> dict[str, dict[str, str]]:
        """For each path in conflict, its blobs by stage: 1 is the base, 2 ours and 3 theirs."""
        stages: dict[str, dict[str, str]] = {}
        for entry in filter(None, os.fsdecode(self.output("ls-files", "--unmerged", "-z")).split("\0")):
            about, _, path = entry.partition("\t")
            stages.setdefault(path, {})[about.split()[2]] = about.split()[1]
        return stages

    def added_files(self, commit: str, folder: str) -> dict[str, str]:
        """The blobs that a commit has under a folder and its first parent has not."""
        before = self.blob_ids(parent, [folder]) if (parent := self.commit_of(f"{commit}^")) else {}
        return {path: blob for path, blob in self.blob_ids(commit, [folder]).items() if path not in before}

    def store(self, data: bytes) -> str:
        return self.text("hash-object", "-w", "--stdin", stdin=data)

    def stage(self, ids: Mapping[str, str | None], env: Mapping[str, str] | None = None) -> None:
        """Set the index entries of some paths, or remove those with no id."""
        removal = f"0 {'0' * len(self.text('hash-object', '--stdin'))}" if None in ids.values() else ""
        entries = "".join(f"{f'100644 {id_}' if id_ else removal}\t{path}\0" for path, id_ in ids.items())
        self.output("update-index", "--add", "-z", "--index-info", stdin=os.fsencode(entries), env=env)

    def make_commit(self, parent: str | None, ids: Mapping[str, str | None], message: bytes) -> str:
        """A commit of the parent plus these files. It touches no ref, nor the user's index, and runs no hook."""
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self.output("read-tree", parent or "--empty", env=env)
            self.stage(ids, env)
            tree = self.text("write-tree", env=env)
        options = ["-p", parent] if parent else []
        # Unlike `git commit`, commit-tree does not read this setting.
        if self.ask("config", "--type=bool", "commit.gpgSign") == "true":
            options.append("-S")
        return self.text("commit-tree", *options, tree, stdin=message, env=self._identity())

    def move(self, ref: str, new: str, old: str | None, reason: str) -> bool:
        """Move a ref, unless somebody else has moved it from `old`."""
        done = self.attempt("update-ref", "-m", reason, ref, new, old or "", env=self._identity())
        if done.returncode and self.commit_of(ref) == old:
            raise ProcmemError(f"git could not move {ref}: {done.stderr.decode(errors='replace').strip()}")
        return not done.returncode

    def _identity(self) -> dict[str, str]:
        """Our own name for the commit where git knows nobody, as on a fresh CI machine."""
        missing = [role for role in ("AUTHOR", "COMMITTER") if self.ask("var", f"GIT_{role}_IDENT") is None]
        own = {"NAME": "procmem", "EMAIL": "procmem@localhost"}
        return {f"GIT_{role}_{part}": value for role in missing for part, value in own.items()}
