"""Runs a shell command that the user has named."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

TIMED_OUT = 124


def run_command(
    command: str, folder: Path, env: Mapping[str, str], seconds: float, *, merge_errors: bool = False
) -> tuple[int, str, str]:
    """The exit code, the output and the errors. After `seconds`, it is ended with all that it started."""
    with subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | dict(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT if merge_errors else subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            message = f"Error: the command was stopped after {seconds:g} s"
            return TIMED_OUT, message, message
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    return process.returncode, output, errors or ""
