"""`procmem compact`"""

import click

from procmem.cli import options
from procmem.cli.output import note, say, say_json


@click.command("compact")
@options.graph
@click.option(
    "--keep", type=click.IntRange(0), metavar="N", help="Leave the newest N runs whole.  [default: 600 or more]"
)
@click.option("--no-commit", is_flag=True, help="Change the work tree only.")
@click.option("--dry-run", is_flag=True, help="Say what would be packed.")
@options.as_json
def command(graph: str | None, keep: int | None, no_commit: bool, dry_run: bool, as_json: bool) -> None:
    """Pack old evidence into fewer, smaller files.

    Packed runs still count, but lose the cues of their steps. `refine` packs too, when there is enough to pack.
    """
    from procmem.refine.compaction import compact

    project, name, _ = options.here(graph)
    result = compact(project, name, keep, commit=not no_commit, dry_run=dry_run)
    if as_json:
        say_json({"graph": name, "commit": result.commit, "message": result.message})
        return
    say(result.message.rstrip() or f"Nothing to pack: all the evidence of {name} is recent, or packed already.")
    if result.message:
        note(f"\nCommitted {result.commit[:10]}." if result.commit else "\nNothing was committed.")
