"""The refinement that a hook starts when a session ends."""

import click

from procmem.cli import options
from procmem.cli.output import say


@click.command("session-end", hidden=True)
@options.graph
def command(graph: str | None) -> None:
    from procmem.refine.adoption import refine_after_session

    say(refine_after_session(*options.here(graph)).message.partition("\n")[0] or "Nothing to learn.")
