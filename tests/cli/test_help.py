import re
import subprocess
import sys

from click.testing import CliRunner

from procmem.cli import cli


def test_help_lists_each_visible_command_with_the_first_line_of_its_own_help(repo):
    listed = dict(re.findall(r"^  ([a-z]+)  +(.*)$", repo.procmem("--help").stdout, re.MULTILINE))
    commands = {name: cli.get_command(None, name) for name in cli.list_commands(None)}
    assert listed == {name: command.help.split("\n")[0] for name, command in commands.items() if not command.hidden}


def test_the_main_five_come_first_and_are_bold_on_a_terminal():
    shown = CliRunner().invoke(cli, ["--help"], color=True).stdout
    assert re.findall(r"\x1b\[1m(\w+)", shown) == ["Main", "learn", "guide", "refine", "diff", "status"]
    assert shown.index("status") < shown.index("Harnesses:")


def test_help_imports_no_command():
    command = [sys.executable, "-X", "importtime", "-m", "procmem", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert set(re.findall(r"procmem\.[\w.]+", imports)) == {"procmem.cli", "procmem.errors"}


def test_a_mistyped_command_gets_a_suggestion(repo):
    assert "Did you mean 'learn'?" in repo.procmem("lern", code=2).stderr
