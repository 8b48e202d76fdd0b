"""`procmem export`"""

from pathlib import Path

import click

from procmem.cli import options
from procmem.cli.output import note, say_styled
from procmem.errors import ProcmemError


@click.command("export")
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["skill", "agents"], case_sensitive=False),
    help="If FILE's name does not say.",
)
@options.graph
def command(file: Path | None, form: str | None, graph: str | None) -> None:
    """Write a graph as instructions, for an agent without hooks.

    A FILE called SKILL.md is written whole, as an Agent Skill. In any other, such as AGENTS.md, only a marked
    section is. With no FILE, it is printed.
    """
    from procmem.jsontext import encode
    from procmem.review import export
    from procmem.store.files import read_if_there, write_atomically
    from procmem.store.snapshot import Snapshot

    project, name, _ = options.here(graph)
    memory = Snapshot.of_work_tree(project, name)
    old = (read_if_there(project.checked_path(file)) if file else None) or b""
    if form == "skill" or (form is None and (file is None or file.name == "SKILL.md")):
        folder = file.resolve().parent.name if file else export.skill_name(name)
        if folder != export.skill_name(folder):
            raise ProcmemError(
                f"A skill's folder names it, in lower case with hyphens. Try {export.skill_name(name)}/SKILL.md."
            )
        if old and export.GENERATED.encode() not in old:
            raise ProcmemError(f"{file} is a skill that procmem did not write. Choose another folder, or delete it.")
        data = encode(export.skill(memory, folder))
    else:
        data = export.with_section(old.decode("utf-8", "surrogateescape"), memory, str(file)).encode(
            "utf-8", "surrogateescape"
        )
    if file:
        write_atomically(file.resolve(), data)
        note(f"Wrote {file}. Export again after memory changes.")
    else:
        say_styled(data.decode().rstrip("\n"))
