"""`procmem pr`"""

import json
import logging
import os
from pathlib import Path

import click

from procmem.cli.output import say
from procmem.errors import ProcmemError


@click.command("pr")
@click.option("--base", metavar="REV", help="What to compare HEAD with; by default, the pull request's base.")
@click.option("--comment/--no-comment", default=True, help="Whether to keep a comment on the pull request.")
@click.option("--strict", is_flag=True, help="Exit 1 if there is a warning.")
def command(base: str | None, comment: bool, strict: bool) -> None:
    """In GitHub Actions, report on a pull request's memory.

    It writes the Markdown diff to the job summary and to one comment, and warnings as line annotations.
    """
    from procmem.jsontext import encode
    from procmem.review import github
    from procmem.review.comparison import compare, pull_request_base
    from procmem.review.markdown import escaped, reports_markdown
    from procmem.store.files import append_line
    from procmem.store.project import Project
    from procmem.store.validation import check_file, memory_files

    project, env = Project.find(Path.cwd()), os.environ
    event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes()) if env.get("GITHUB_EVENT_PATH") else {}
    request = event.get("pull_request") or {}
    if not (request or base):
        raise ProcmemError("There is no pull request here. Run this on a `pull_request` event, or give --base REV.")
    findings = [(path, finding) for path in memory_files(project, ()) for finding in check_file(project, path)]
    for path, finding in findings:
        say(github.annotation(path.relative_to(env.get("GITHUB_WORKSPACE", project.root)).as_posix(), finding))
    sides = (
        [f"{base}...HEAD"]
        if base
        else [pull_request_base(project, request["base"]["sha"], request["head"]["sha"]), "HEAD"]
    )
    try:
        reports = compare(project, sides)
        text, has_news = reports_markdown(reports), bool(reports)
    except ProcmemError as error:
        if base and not findings:
            raise
        text, has_news = f"The memory cannot be compared: {escaped(str(error))}", True
    if findings:
        text += f"\n\n`procmem validate` has {len(findings)} warning{'s' * (len(findings) > 1)}; see the annotations."
    if summary := env.get("GITHUB_STEP_SUMMARY"):
        append_line(Path(summary), encode(f"{text}\n"))
    else:
        say(text)
    if comment and request:
        api, token = env.get("GITHUB_API_URL", "https://api.github.com"), env.get("GITHUB_TOKEN")
        try:
            if not token:
                raise OSError("GITHUB_TOKEN is not set")
            pull_request = github.PullRequest(api, env["GITHUB_REPOSITORY"], request["number"], token)
            pull_request.comment(text, only_to_update=not has_news)
        except (OSError, ValueError) as error:
            hint = (
                "It needs `pull-requests: write`, which a fork's pull request never has. The job summary has the diff."
            )
            logging.getLogger("procmem").warning("No comment was posted (%s). %s", error, hint)
    if strict and findings:
        raise SystemExit(1)
