"""The command line. Each command is a module, loaded only when it is used."""

import logging
from importlib import import_module
from typing import Any

import click

from procmem.errors import ProcmemError

_GROUPS = {
    "Main commands": ("learn", "guide", "refine", "diff", "status"),
    "Harnesses": ("install", "adopt", "mcp", "export", "hook"),
    "Runs": ("import", "runs", "align", "plan"),
    "Experience": ("history", "note", "signal", "configure"),
    "Long-term memory": ("remember", "recall", "forget"),
    "Reviewing": ("show", "why", "rejected", "revert", "resolve", "validate", "fmt", "pr"),
    "Measuring": ("agent", "stats", "cost"),
    "Setting up": ("demo", "init", "doctor", "compact", "uninstall"),
}
_FOR_PROGRAMS = ("merge-driver", "textconv", "session-end")
_COMMANDS = (*(name for names in _GROUPS.values() for name in names), *_FOR_PROGRAMS)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"procmem.cli.{'import_' if cmd_name == 'import' else cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _GROUPS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), c.get_short_help_str(70)) for name, c in commands if c])

    def invoke(self, ctx: click.Context) -> Any:
        from procmem.cli.output import WarningHandler

        logger, handler = logging.getLogger("procmem"), WarningHandler()
        logger.addHandler(handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ProcmemError, OSError) as error:
            raise click.ClickException(str(error)) from None
        finally:
            logger.removeHandler(handler)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="procmem-kit")
def cli() -> None:
    """Procedural memory for LLM agents that lives in git and is reviewed like code.

    New here? Try `procmem demo`.
    """
