"""Prints docs/commands.md, the reference of the command line, from the commands themselves."""

import inspect
from collections.abc import Iterator

import click

from procmem.cli import GROUPS, cli

_OPENING = """# Commands

<!-- `make docs` writes this page from the commands. Edit those. -->

Exit codes are 0 for done, 1 for failed and 2 for wrong usage. Results go to stdout, and all else to stderr."""


def _cell(text: str) -> str:
    return text.replace("|", "\\|")


def _described(command: click.Command, context: click.Context) -> Iterator[str]:
    yield f"### `{context.command_path.removeprefix('procmem ')}`"
    yield f"```\n{' '.join([context.command_path, *command.collect_usage_pieces(context)])}\n```"
    yield inspect.cleandoc(command.help or "")
    records = (option.get_help_record(context) for option in command.params if isinstance(option, click.Option))
    if options := [*filter(None, records)]:
        rows = (f"| `{_cell(name)}` | {_cell(' '.join(meaning.split()))} |" for name, meaning in options)
        yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _subcommand(command, name, context)


def _subcommand(group: click.Group, name: str, context: click.Context) -> Iterator[str]:
    if command := group.get_command(context, name):
        yield from _described(command, click.Context(command, context, name))


def reference() -> str:
    context, parts = click.Context(cli, info_name="procmem"), [_OPENING]
    for title, names in GROUPS.items():
        parts += [f"## {title}", *(part for name in names for part in _subcommand(cli, name, context))]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(reference())
