"""`procmem learn`"""

import click

from procmem.cli import options
from procmem.cli.import_ import import_runs
from procmem.cli.output import note
from procmem.cli.refine import report, require_one_destination


@click.command("learn")
@options.files
@options.graph
@options.model
@options.branch
@options.no_commit
@options.dry_run
@options.as_json
def command(
    files: tuple[str, ...],
    graph: str | None,
    model: str | None,
    branch: str | None,
    no_commit: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Learn from recorded runs, and commit the graph.

    This is `init`, `import` and `refine` in one. It takes only the runs in these files.
    """
    from procmem.refine.pipeline import refine

    require_one_destination(branch, no_commit)
    here = options.here(graph)
    imported = import_runs(here, files)
    note(str(imported))
    result = refine(*here, model=model, branch=branch, commit=not no_commit, dry_run=dry_run, only=imported.ids)
    report(result, branch, no_commit, dry_run, as_json)
