"""`procmem import`"""

import logging
import sys
from collections.abc import Sequence
from typing import NamedTuple

import click

from procmem.cli import options
from procmem.cli.output import note, say, say_json
from procmem.errors import ProcmemError

_MOST_WARNINGS = 20


class Imported(NamedTuple):
    ids: set[str]
    new: int
    known: int
    skipped: list[str]

    def __str__(self) -> str:
        extras = ((self.known, "already in the log"), (len(self.skipped), "skipped"))
        return (
            ", ".join(
                [
                    f"Imported {self.new} run{'s' * (self.new != 1)}",
                    *(f"{n} {what}" for n, what in extras if n),
                ]
            )
            + "."
        )


def import_runs(here: options.Here, names: Sequence[str], *, expert: bool = False) -> Imported:
    from procmem.runs.readers import UNKNOWN, Skipped, formats
    from procmem.runs.record import EXPERT
    from procmem.store.runlog import RunLog
    from procmem.store.sources import Reports, read_file, run_files

    log = RunLog(here.project, here.name)
    outcomes: dict[str, bool | None] = {}
    skipped: list[str] = []
    new = known = 0
    reports = Reports(names)
    found = ((file, item) for file in run_files(names) for item in read_file(file, reports))
    hidden = not sys.stderr.isatty()
    with click.progressbar(found, label="Importing", show_pos=True, file=sys.stderr, hidden=hidden) as items:
        for file, item in items:
            if isinstance(item, Skipped):
                skipped.append(str(item))
            elif {outcomes.get(item.id), item.success} == {True, False}:
                skipped.append(
                    f"{file}: {item.name or item.id} came before with the other outcome; give each run its own `id`"
                )
            else:
                is_new = log.add(item._replace(agent=EXPERT, success=item.success is not False) if expert else item)
                new, known = new + is_new, known + (not is_new)
                outcomes[item.id] = outcomes.get(item.id) if item.success is None else item.success
    ids = set(outcomes)
    listed = False
    for problem in skipped[:_MOST_WARNINGS]:
        # The list of formats is long, and once is enough.
        shown = problem.removesuffix(f"; {formats()}") if listed else problem
        listed = listed or UNKNOWN in problem
        logging.getLogger("procmem").warning("Skipped %s.", shown)
    if len(skipped) > _MOST_WARNINGS:
        note(f"And {len(skipped) - _MOST_WARNINGS} more, which `procmem import --json` lists.")
    if not ids:
        raise ProcmemError("No run could be read." + ("" if skipped else f" {formats()}."))
    return Imported(ids, new, known, skipped)


@click.command("import")
@options.files
@options.expert
@options.graph
@options.as_json
def command(files: tuple[str, ...], expert: bool, graph: str | None, as_json: bool) -> None:
    """Add runs to the local log.

    A FILE may be a folder, gzipped, or - for standard input. Its format is recognised.
    """
    here = options.here(graph)
    imported = import_runs(here, files, expert=expert)
    if as_json:
        say_json({"graph": here.name, "new": imported.new, "known": imported.known, "skipped": imported.skipped})
    else:
        say(str(imported))
        note(f"Next: `procmem refine --graph {here.name}` learns from them.")
