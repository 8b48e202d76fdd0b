"""`procmem uninstall`"""

from pathlib import Path

import click

from procmem.cli.output import note, say


@click.command("uninstall")
def command() -> None:
    """Undo the git set-up. Graphs and runs stay."""
    from procmem.store import drivers
    from procmem.store.git import Git
    from procmem.store.project import Project
    from procmem.store.setup import ATTRIBUTES_FILE, remove_attributes

    project = Project.find(Path.cwd())
    had_drivers = project.git_dir and drivers.unregister(Git(project.root))
    if had_drivers:
        say("Removed the diff and merge drivers from this clone.")
    if remove_attributes(project):
        say(f"Removed procmem's lines from {ATTRIBUTES_FILE}.")
        note("That file is shared: commit the change only if the whole team is to do without the drivers.")
    elif not had_drivers:
        say("Nothing was set up.")
