"""Keeps a clone's symbolic links from leading a read or a write out of its work tree."""

import os
from pathlib import Path

from procmem.errors import ProcmemError


def real_path(path: Path) -> Path:
    # Before Python 3.13, `Path.resolve` raises on a loop of links.
    return Path(os.path.realpath(path))


def followed(path: Path, root: Path) -> Path:
    """Where a path leads. One that is spelled within `root` must stay there, and clear of git's own folder."""
    real, root = real_path(path), real_path(root)
    spelled = Path(os.path.normpath(path.absolute()))
    leaves = not real.is_relative_to(root) or ".git" in map(str.lower, real.relative_to(root).parts)
    if real.is_symlink():
        raise ProcmemError(f"{path} is a link that leads back to itself. Put the file itself there.")
    if real != spelled and any(real_path(folder) == root for folder in spelled.parents) and leaves:
        name = os.path.relpath(spelled, root)
        raise ProcmemError(f"{name} is, or is behind, a link that leads out of the project. Put the file itself there.")
    return real
