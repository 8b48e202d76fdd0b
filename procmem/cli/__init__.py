"""The command line. Each command is a module, loaded only when it is used."""

import functools
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from procmem.errors import ProcmemError, explained

_MAIN = "Main commands"
GROUPS = {
    _MAIN: ("learn", "guide", "refine", "diff", "status"),
    "Harnesses": ("install", "adopt", "mcp", "export", "hook"),
    "Runs": ("import", "runs", "align", "plan"),
    "Experience": ("history", "note", "signal", "configure"),
    "Long-term memory": ("remember", "recall", "forget"),
    "Reviewing": ("show", "why", "rejected", "revert", "resolve", "validate", "fmt", "pr"),
    "Measuring": ("agent", "stats", "cost"),
    "Setting up": ("demo", "init", "doctor", "compact", "uninstall"),
}
_FOR_PROGRAMS = ("merge-driver", "textconv", "session-end")
_COMMANDS = (*(name for names in GROUPS.values() for name in names), *_FOR_PROGRAMS)


def _module(name: str) -> str:
    return "import_" if name == "import" else name.replace("-", "_")


def _summary(name: str) -> str:
    """The first line of a command's docstring, read from its source: importing every command takes too long."""
    source = Path(__file__).with_name(f"{_module(name)}.py").read_text("utf-8")
    found = re.search(r'^def command\(.*?^    """([^\n]*?)(?:""")?$', source, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"procmem.cli.{_module(cmd_name)}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests only among commands that are loaded already.
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for meant in get_close_matches(args[0], _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {meant!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(len(name) for names in GROUPS.values() for name in names)
        for title, names in GROUPS.items():
            shown = functools.partial(click.style, bold=True) if title == _MAIN else str
            with formatter.section(shown(title)):
                formatter.write_dl([(shown(name.ljust(width)), _summary(name)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        import logging

        from procmem.cli.output import WarningHandler

        logger, handler = logging.getLogger("procmem"), WarningHandler()
        logger.addHandler(handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ProcmemError, OSError) as error:
            raise click.ClickException(explained(error)) from None
        finally:
            logger.removeHandler(handler)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="procmem-kit")
def cli() -> None:
    """Procedural memory for LLM agents that lives in git and is reviewed like code.

    New here? Try `procmem demo`.
    """
