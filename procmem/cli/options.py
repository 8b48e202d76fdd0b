"""The options that several commands take, and the repo that they act on."""

from pathlib import Path
from typing import NamedTuple

import click

from procmem.store.project import PARTS, Project, part_name
from procmem.store.settings import Settings, read_settings

graph = click.option("--graph", metavar="NAME", help="The graph; may be left out where there is one.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON for programs.")
expert = click.option("--expert", is_flag=True, help="These runs show how their tasks ought to be done.")
files = click.argument("files", nargs=-1, required=True, metavar="FILE...")


class Here(NamedTuple):
    project: Project
    name: str
    settings: Settings


def here(name: str | None, *, or_part: bool = False) -> Here:
    """With `or_part`, the name may also be that of another kind of memory, such as `main/corrections`."""
    # `--graph` may also stand before a subcommand.
    parent = click.get_current_context().parent
    name = name or (parent.params.get("graph") if parent else None)
    project = Project.find(Path.cwd())
    settings = read_settings(project.root)
    whole, _, kind = (name or "").rpartition("/")
    if or_part and kind in PARTS:
        return Here(project, part_name(project.choose_graph(whole, settings), kind), settings)
    return Here(project, project.choose_graph(name, settings), settings)
