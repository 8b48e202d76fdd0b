"""Checks a documented command without running it."""

import re
import tomllib

import click

from procmem.cli import cli

from .pages import ROOT

QUOTED = r""""[^"]*"|'[^']*'"""


def lines(script):
    """Without comments and prompts, and with continued lines joined."""
    text = re.sub(rf"({QUOTED})|(?<!\S)#.*", lambda match: match[1] or "", script.replace("\\\n", " "))
    return [line.strip().removeprefix("$ ") for line in text.splitlines() if line.strip()]


def commands(line):
    """The words of each command on a line. In a synopsis, brackets are dropped and all alternatives kept."""
    masked = re.sub(r"\[[^][]*\]", lambda match: match[0].replace(" | ", " "), re.sub(QUOTED, "TEXT", line))
    for part in re.split(r"&&?|;|\|\|| \| |\$\(|\)", masked):
        words = re.sub(r"[][]|\.\.\.|\d?[<>]+ *\S+", " ", part).split()
        while words and re.fullmatch(r"\w+=.*|-|run:|do|then", words[0]):
            words.pop(0)
        if words:
            yield words


def parsed(words):
    """The command that the words after `procmem` name, and its arguments. Raises for what it does not take."""
    command, arguments, rest = cli, [], iter(words)
    for word in rest:
        if re.match(r"--?[a-z]", word):
            name, _, value = word.partition("=")
            params = command.get_params(click.Context(command, help_option_names=["-h", "--help"]))
            option = next((param for param in params if name in (*param.opts, *param.secondary_opts)), None)
            if option is None:
                raise click.UsageError(f"`{command.name}` has no option {name}")
            value = value or ("" if option.is_flag else next(rest, ""))
            for choice in value.split("|") if value.islower() and isinstance(option.type, click.Choice) else ():
                option.type.convert(choice, option, None)
        elif isinstance(command, click.Group) and not word.isupper():
            if (command := command.get_command(None, word)) is None:
                raise click.UsageError(f"there is no command {word}")
        else:
            arguments.append(word)
    return command, arguments


def faults(line):
    """What a line names that does not exist: commands, options, make targets, extras, and this repo's files."""
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for named in re.findall(r"\.\[([\w,]+)\]", line):
        yield from (f"there is no extra {extra}" for extra in named.split(",") if extra not in extras)
    if re.search(r"\binstall\b.*(?<![\w/-])procmem(?:-kit)?(?![\w/-]| @)", line) and not line.startswith("procmem"):
        yield "procmem must not be installed by name"
    for program, *words in commands(line):
        if program == "procmem":
            try:
                parsed(words)
            except click.UsageError as error:
                yield error.message
        elif program == "make":
            targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
            yield from (f"there is no target {word}" for word in words if word.islower() and word not in targets)
        else:
            ours = (
                w.partition("::")[0] for w in (program, *words) if re.match(r"(benchmarks|examples|scripts|tests)/", w)
            )
            yield from (f"there is no file {path}" for path in ours if not any(ROOT.glob(path.rstrip("/"))))
