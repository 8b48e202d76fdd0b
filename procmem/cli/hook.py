"""`procmem hook`, for its help. The command itself starts in `__main__`, before click is loaded."""

import click


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="claude-code|codex|gemini [--graph NAME]")
def command(arguments: tuple[str, ...]) -> None:
    """Take one event of a coding agent, and answer with advice.

    It reads the event from standard input, and always exits 0. `procmem install` sets it up.
    """
    from procmem.harness.hooks.process import answer

    click.echo(answer(list(arguments)), nl=False)
