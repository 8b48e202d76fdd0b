"""`procmem textconv`, which git calls."""

from pathlib import Path

import click


@click.command("textconv", hidden=True)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Print a graph as lines for `git diff`; or, if it cannot be read whole, as it is."""
    from procmem.graph.outline import outline
    from procmem.graph.reader import read_graph
    from procmem.jsontext import encode

    data = file.read_bytes()
    reading = read_graph(data)
    click.echo(data if reading.damage else encode(outline(reading.graph)), nl=False)
