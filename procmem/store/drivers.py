"""Git's diff and merge drivers. They live in a clone's own config, which git does not copy."""

import shlex
import sys

from procmem.store.git import Git

SECTIONS = ("diff.procmem", "merge.procmem")


def _command(arguments: str, fallback: str) -> str:
    """Run this procmem, or else one on PATH, or else do what git would.

    A driver that cannot start would otherwise break `git diff`, and leave a conflict with no markers.
    -P keeps a `procmem` folder in the repo from being run in our place.
    """
    python = f"{shlex.quote(sys.executable)} -P".replace("%", "%%" if "%" in arguments else "%")
    return (
        f"if {python} -c 'import procmem' 2>/dev/null; then {python} -m procmem {arguments}; "
        f"elif command -v procmem >/dev/null; then procmem {arguments}; else {fallback}; fi"
    )


def _wanted() -> dict[str, str]:
    textconv = _command('textconv -- "$1"', 'cat -- "$1"')
    return {
        "diff.procmem.textconv": f"procmem_textconv() {{ {textconv}; }}; procmem_textconv",
        "merge.procmem.name": "procmem's field-level merge of graphs",
        # Where a criss-cross merge has two ancestors, merging those could put markers into the base.
        "merge.procmem.recursive": "binary",
        "merge.procmem.driver": _command(
            "merge-driver -- %O %A %B %L %P", "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B"
        ),
    }


def missing(git: Git) -> list[str]:
    return [key for key in _wanted() if not git.ask("config", "--get", key)]


def register(git: Git, *, replace: bool) -> bool:
    """Say whether anything changed. Without `replace`, a driver that is set is left as it is."""
    wanted = _wanted()
    keys = [key for key in wanted if git.ask("config", "--get", key) != wanted[key]] if replace else missing(git)
    for key in keys:
        git.output("config", "--local", "--replace-all", key, wanted[key])
    return bool(keys)


def unregister(git: Git) -> bool:
    removed = [git.ask("config", "--local", "--remove-section", section) for section in SECTIONS]
    return any(answer is not None for answer in removed)
