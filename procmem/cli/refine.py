"""`procmem refine`"""

from typing import IO, TYPE_CHECKING

import click

from procmem.cli import options
from procmem.cli.output import note, say, say_json

if TYPE_CHECKING:
    from procmem.refine.result import Refinement


def report(result: "Refinement", branch: str | None, no_commit: bool, dry_run: bool, as_json: bool) -> None:
    from dataclasses import asdict

    if as_json:
        say_json(asdict(result))
        return
    if not result.message:
        say(f"Nothing to learn: {result.graph} has no pending runs.")
        return
    subject, _, body = result.message.rstrip().partition("\n")
    say(subject, bold=True)
    say(body)
    if dry_run:
        note("\nThis was a dry run: nothing was changed.")
    elif result.commit:
        short = result.commit[:10]
        note(f"\nCommitted {short}{f' on {branch}' if branch else ''}. Next: `git show {short}`, or `procmem guide`.")
    elif no_commit:
        note("\nNothing was committed. Next: `git status` shows the changed files.")
    else:
        note("\nNothing changed, so nothing was committed.")


def require_one_destination(branch: str | None, no_commit: bool) -> None:
    if branch and no_commit:
        raise click.UsageError("--branch makes a commit, so it cannot go with --no-commit.")


@click.command("refine")
@options.graph
@options.model
@options.critic
@options.review
@options.branch
@options.no_commit
@options.dry_run
@click.option("--prompt", is_flag=True, help="Print the refiner's request, for any agent or person to answer.")
@click.option(
    "--proposal",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    metavar="FILE",
    help="Judge the edits in this answer too; - is standard input.",
)
@options.as_json
def command(
    graph: str | None,
    model: str | None,
    critic: str | None,
    review: bool,
    branch: str | None,
    no_commit: bool,
    dry_run: bool,
    prompt: bool,
    proposal: IO[str] | None,
    as_json: bool,
) -> None:
    """Propose edits from the pending runs, gate them and commit."""
    from procmem.cli.reviewing import ask_reviewer
    from procmem.refine import pipeline
    from procmem.refine.proposal import MAX_CHARACTERS, read_proposal

    require_one_destination(branch, no_commit)
    if prompt:
        if model or proposal or as_json:
            raise click.UsageError("--prompt only prints the request; it cannot go with --model, --proposal or --json.")
        say(pipeline.request(*options.here(graph), branch))
        note("Next: save the answer, and pass it to `procmem refine --proposal FILE`.")
        return
    edits = read_proposal(proposal.read(MAX_CHARACTERS + 1), "The proposal", may_be_human=True) if proposal else None
    result = pipeline.refine(
        *options.here(graph),
        model=model,
        critic=critic,
        reviewer=ask_reviewer if review else None,
        proposal=edits,
        branch=branch,
        commit=not no_commit,
        dry_run=dry_run,
    )
    report(result, branch, no_commit, dry_run, as_json)
