"""Runs procmem in a fork of the test's warm process, and disturbs it at one of its writes or git steps."""

import json
import os
import resource
import shutil
import signal
import sys
import traceback
from pathlib import Path

from click.testing import CliRunner

from procmem.cli import cli

from samples import run

WHEN = "2025-01-01T00:00:00Z"
OLD = [run(f"old{n}", "find_user", "get_order", time=WHEN) for n in range(2)]
NEW = [run(f"new{n}", "find_user", "refund", time=WHEN) for n in range(2)]
_CHANGES = {"os.rename", "os.remove", "os.link", "os.chmod", "os.rmdir", "os.truncate", "subprocess.Popen"}


def forked(function):
    """Starts a function in a process group of its own. Gives one that waits for its result: None if it was killed."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            os.setsid()
            with os.fdopen(writing, "w") as pipe:
                json.dump(function(), pipe)
            os._exit(0)
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        finally:
            os._exit(1)
    os.close(writing)

    def result():
        with os.fdopen(reading) as pipe:
            text = pipe.read()
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code <= 0, "the fork raised"
        return None if code else json.loads(text)

    return result


def disturbed(repo, arguments, at=None, disturb=None):
    """A command's exit `code`, `output` and `steps`; None if it was killed. `disturb` is called before step `at`."""

    def command():
        steps = []

        def watch(event, details):
            if event == "open":
                is_step = not isinstance(details[0], int) and details[2] & (os.O_CREAT | os.O_APPEND)
            else:
                is_step = event in _CHANGES or (event == "os.mkdir" and not Path(details[0]).exists())
            if is_step:
                steps.append(f"git {details[1][1]}" if event == "subprocess.Popen" else f"{event} {details[0]}")
                if len(steps) - 1 == at:
                    disturb()

        os.chdir(repo.path)
        sys.dont_write_bytecode = True
        sys.addaudithook(watch)
        result = CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False)
        return {"code": result.exit_code, "output": result.output, "steps": steps}

    return forked(command)()


def kill():
    os.killpg(0, signal.SIGKILL)


def fill_disk():
    """From now on no file can grow past a few bytes."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))


def kill_within_write():
    """The system ends the process, with no clean-up, when it has written the first bytes of a file."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    fill_disk()


def copy_of(repo):
    """The same folder each time."""
    path = repo.path.with_name("copy")
    shutil.rmtree(path, ignore_errors=True)
    return type(repo)(shutil.copytree(repo.path, path, ignore=shutil.ignore_patterns("*.sample")))


def litter(repo):
    """The locks and scratch files that are left. Git sweeps its own out of `objects`."""
    found = (path.relative_to(repo.path) for path in repo.path.rglob("*"))
    return [
        str(path)
        for path in found
        if path.suffix == ".tmp"
        or path.name.startswith(("procmem-", "moving"))
        or (path.suffix == ".lock" and "procmem/cache" not in str(path))
    ]


def state(repo):
    """All that a user can see of a repo, but for the ids and times of its commits."""
    files = (path for path in repo.path.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {
        "commits": repo.git("log", "--branches", "--topo-order", "--decorate-refs=refs/heads", "--format=%T %D"),
        "index": repo.git("ls-files", "--stage"),
        "files": {str(path.relative_to(repo.path)): path.read_bytes() for path in files},
        "litter": litter(repo),
    }


def with_work_in_progress(repo):
    """Staged and unstaged edits of code and of the graph, and an untracked file."""
    repo.write("code.py", "staged\n")
    repo.edit("START>find_user", guidance="Staged.")
    repo.git("add", "code.py", "graphs")
    repo.write("code.py", "unstaged\n")
    repo.edit("find_user>get_order", guidance="Unstaged.")
    repo.write("notes", "untracked\n")
    return repo


def hook(repo, name, script):
    path = repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
