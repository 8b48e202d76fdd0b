"""`procmem rejected`"""

import click

from procmem.cli import options
from procmem.cli.output import note, say, say_json


@click.command("rejected")
@options.graph
@options.as_json
def command(graph: str | None, as_json: bool) -> None:
    """List the rejected variants, with the reasons."""
    from procmem.store.snapshot import Snapshot

    project, name, _ = options.here(graph)
    variants = Snapshot.of_work_tree(project, name).variants
    if as_json:
        entries = [
            {"id": variant.id, "file": file} | variant.to_json() for file, variant in variants.items() if variant.edits
        ]
        say_json({"graph": name, "rejected": entries})
        return
    for variant in variants.values():
        for edit in variant.edits:
            say(f"{variant.id}  {edit}", bold=True)
            for field, text in edit.texts.items():
                say(f"    {field}: {text}")
            say(f"    Rejected by {'a' if variant.by == 'person' else 'the'} {variant.by}: {variant.reason}.")
    if not variants:
        note(f"Nothing has been rejected for {name}.")
