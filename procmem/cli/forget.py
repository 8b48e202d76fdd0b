"""`procmem forget`"""

import click

from procmem.cli import options
from procmem.cli.output import note, say


@click.command("forget")
@click.argument("what", metavar="RUN|MESSAGE")
@options.graph
def command(what: str, graph: str | None) -> None:
    """Remove a run or a message, and what rested only on it."""
    from procmem.recall.store import Recall
    from procmem.refine.personal import forget

    here = options.here(graph)
    count, commit = Recall(*here).forget(what)
    if not count:
        what = options.run_id(here, what)
        commit = forget(here.project, here.name, what)
    say(f"Forgot {f'{count} messages called ' * (count > 1)}{what}" + (f" in {commit[:10]}." if commit else "."))
    if commit:
        note("Git history still holds it, as may other branches and clones. Only rewriting history removes that.")
