"""`procmem init`"""

import click

from procmem.cli import options
from procmem.cli.output import note, say


@click.command("init")
@options.graph
@click.option("--from", "starter", metavar="STARTER", help="Start from a starter graph, such as fix-failing-test.")
def command(graph: str | None, starter: str | None) -> None:
    """Make a skeleton graph, and set up git for it."""
    from procmem.store.setup import initialise

    project, name, _ = options.here(graph or starter)
    written = initialise(project, name, starter)
    for path in written:
        say(f"Wrote {path}")
    if not written:
        say(f"The graph {name} is set up already.")
    if project.git_dir is None:
        note("This folder is not a git repo. Run `git init` so that what is learned can be committed.")
    note("Next: `procmem learn FILE` learns from recorded runs.")
