"""`procmem forget`"""

import click

from procmem.cli import options
from procmem.cli.output import note, say


@click.command("forget")
@click.argument("run", metavar="RUN")
@options.graph
def command(run: str, graph: str | None) -> None:
    """Remove a run, and what rested only on it."""
    from procmem.refine.personal import forget

    here = options.here(graph)
    run_id = options.run_id(here, run)
    commit = forget(here.project, here.name, run_id)
    say(f"Forgot {run_id}" + (f" in {commit[:10]}." if commit else "."))
    if commit:
        note("Git history still holds its evidence, as may other branches and clones. Only rewriting it removes that.")
