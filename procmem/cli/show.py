"""`procmem show`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from procmem.cli import options
from procmem.cli.output import note, say_styled
from procmem.errors import ProcmemError

if TYPE_CHECKING:
    from procmem.evidence.tally import Tally
    from procmem.graph.model import Graph
    from procmem.review.pages import Trace
    from procmem.store.snapshot import Snapshot

_VERSIONS, _RUNS = 50, 40


@click.command("show")
@options.graph
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "mermaid", "dot", "html", "json"], case_sensitive=False),
    default="text",
)
@click.option("--run", metavar="RUN", help="Trace this run, an id or a file, over the HTML page.")
def command(graph: str | None, form: str, run: str | None) -> None:
    """Show a graph as text, Mermaid, DOT, an HTML page or JSON.

    The page stands alone: `procmem show --format html > memory.html`.
    """
    from procmem.graph.writer import write_graph
    from procmem.recall import graphs
    from procmem.recall.index import opened
    from procmem.review import diagrams, picture, terminal
    from procmem.store.project import graph_file
    from procmem.store.snapshot import Snapshot

    if run and form != "html":
        raise click.UsageError("--run needs --format html. `procmem runs show RUN` prints a run as text.")
    here = options.here(graph, or_part=True, derived=graphs.KINDS)
    whole, _, kind = here.name.partition("/")
    if kind in graphs.KINDS:
        with opened(here.project, whole) as database:
            snapshot = Snapshot(here.name, {graph_file(here.name): write_graph(graphs.graph_of(database, kind))})
    else:
        snapshot = Snapshot.of_work_tree(here.project, here.name)
    if snapshot.graph_data is None:
        raise ProcmemError(f"There is no graph {here.name} yet. `procmem learn FILE` or `procmem init` makes one.")
    tally = snapshot.tally
    if form == "html":
        say_styled(_page(here, snapshot, tally, run))
    elif form == "json":
        say_styled(write_graph(snapshot.graph).decode().rstrip())
    elif form == "text":
        say_styled(terminal.graph_text(snapshot.graph, tally))
    else:
        most = diagrams.MERMAID_EDGES if form == "mermaid" else len(snapshot.graph.edges) + len(snapshot.graph.nodes)
        drawn = picture.whole(snapshot.graph, tally, most)
        say_styled(diagrams.mermaid(drawn) if form == "mermaid" else diagrams.dot(drawn))
        if drawn.left_out:
            note(f"{drawn.left_out} transitions are left out for Mermaid's size limit; --format dot has all.")


def _page(here: options.Here, snapshot: "Snapshot", tally: "Tally", run: str | None) -> str:
    from procmem.review.pages import Trace, Version, graph_page
    from procmem.runs.record import outcome_word
    from procmem.store import history
    from procmem.store.git import Git

    past = history.versions(Git(here.project.root), here.name, _VERSIONS) if here.project.git_dir else ()
    versions = [Version(f"{commit.date} {commit.id[:8]} {commit.subject}", graph) for commit, graph in past]
    if not versions or versions[-1].graph != snapshot.graph:
        versions.append(Version("Not committed yet", snapshot.graph))
    traces = [_trace(here, snapshot.graph, run)] if run else []
    traces += [
        Trace(
            f"{r.id[:12]} {outcome_word(r.success)}: {' '.join(r.cues[:6])}",
            [(s.action, s.error is not None) for s in r.steps],
        )
        for r in tally.runs[: -_RUNS - 1 : -1]
    ]
    return graph_page(here.name, versions, tally, snapshot.variants.values(), traces, traced=bool(run))


def _trace(here: options.Here, graph: "Graph", wanted: str) -> "Trace":
    from procmem.review.pages import Trace
    from procmem.runs.naming import action_name
    from procmem.store.runlog import RunLog
    from procmem.store.sources import last_run

    run = last_run(wanted) if Path(wanted).is_file() else RunLog(here.project, here.name).find(wanted)
    aliases = graph.aliases()
    names = ((action_name(step, here.settings.actions, graph.nodes), step.error) for step in run.steps)
    return Trace(f"{run.id[:12]} {run.outcome}", [(aliases.get(name, name), error) for name, error in names])
