"""`procmem learn`"""

import tempfile
from pathlib import Path

import click

from procmem.cli import options
from procmem.cli.import_ import import_runs
from procmem.cli.output import note
from procmem.cli.refine import report, require_one_destination


@click.command("learn")
@options.files
@options.graph
@options.model
@options.critic
@options.review
@options.branch
@options.no_commit
@options.dry_run
@options.as_json
def command(
    files: tuple[str, ...],
    graph: str | None,
    model: str | None,
    critic: str | None,
    review: bool,
    branch: str | None,
    no_commit: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Learn from recorded runs, and commit the graph.

    This is `init`, `import` and `refine` in one. It takes only the runs in these files.
    """
    from procmem.cli.reviewing import ask_reviewer
    from procmem.refine.pipeline import refine
    from procmem.store import drivers
    from procmem.store.git import Git

    require_one_destination(branch, no_commit)
    here = options.here(graph)
    with tempfile.TemporaryDirectory() as scratch:
        if dry_run:  # Runs that are only previewed must not wait in the log for the next refinement.
            here = here._replace(project=here.project._replace(log=Path(scratch)))
        imported = import_runs(here, files)
        note(str(imported))
        result = refine(
            *here,
            model=model,
            critic=critic,
            reviewer=ask_reviewer if review else None,
            branch=branch,
            commit=not no_commit,
            dry_run=dry_run,
            only=imported.ids,
        )
    if here.project.git_dir and not dry_run:
        drivers.register(Git(here.project.root), replace=False)
    report(result, branch, no_commit, dry_run, as_json)
