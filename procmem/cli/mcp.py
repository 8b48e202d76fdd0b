"""`procmem mcp`"""

from pathlib import Path

import click

from procmem.cli import options
from procmem.errors import ProcmemError


@click.command("mcp")
@options.graph
def command(graph: str | None) -> None:
    """Serve this repo's memory over MCP, on stdio."""
    from procmem.store.project import Project

    try:
        from procmem.harness.mcp_server import build_server
    except ImportError as error:
        raise ProcmemError(f'This needs the MCP SDK ({error}). In a clone of procmem: pip install ".[mcp]"') from None
    build_server(Project.find(Path.cwd()), graph).run()
