"""`procmem cost`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from procmem.cli import options
from procmem.cli.output import note, say, say_json, table

if TYPE_CHECKING:
    from procmem.jsontext import Json


@click.command("cost")
@click.option("--graph", metavar="NAME", help="Only this graph.")
@options.as_json
def command(graph: str | None, as_json: bool) -> None:
    """Show what models cost per step, session and refinement."""
    from procmem.models.costs import breakdown
    from procmem.store.project import Project

    found = breakdown(Project.find(Path.cwd()), graph)
    if as_json:
        say_json(found)
        return
    if not found["total"]:
        note("No model has been called.")
        return
    titles = {
        "total": "In all",
        "per_step": f"Per step, over {found['steps']}",
        "per_session": f"Per session, over {found['sessions']}",
        "per_refinement": f"Per refinement, over {found['refinements']}",
    }
    for number, part in enumerate(part for part in titles if found[part]):
        say(("\n" if number else "") + titles[part], bold=True)
        table(
            ("ROLE", "CALLS", "TOKENS IN", "TOKENS OUT", "SECONDS", "DOLLARS"),
            [_row(*one) for one in found[part].items()],
        )


def _row(role: str, figures: "Json") -> list[str]:
    known = f"{figures['known_cost']:.4f}"
    price = known if figures["cost"] is not None else f"{known} + unknown" if figures["known_cost"] else "unknown"
    amounts = (
        f"{figures[name]:.1f}".removesuffix(".0") for name in ("calls", "input_tokens", "output_tokens", "seconds")
    )
    return [role, *amounts, price]
