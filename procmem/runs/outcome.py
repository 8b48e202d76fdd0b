"""Infers how a coding session ended from what happened in it, since nothing rewards one."""

import re

from procmem.runs.naming import action_name, shell_command
from procmem.runs.record import Run, Step

_EDIT = re.compile(r"(?i)edit|write|patch|replace|create|insert|sed -i|(?<![a-z])tee$")
_TEST = re.compile(r"(?i)test|:(?:tox|nox|jest|mocha|rspec|phpunit|(?:make|cargo|gradle) check|mvn verify)$")
_TEST_SCRIPT = re.compile(r"^(?!.*<<)[^\n]*\bpython[\d.]* [^\s;&|]*test[^\s;&|]*\.py")
# A pipe into `tail` hides the exit code.
_RED = re.compile(r"\b[1-9]\d* (?:failed|failing|errors? in)\b|^(?:FAILED|FAIL)\b|test result: FAILED", re.MULTILINE)
_STOPPED = re.compile(r"(?i)interrupted by (?:the )?user|user doesn't want to proceed|aborted by user|turn.aborted")
_OBJECTION = re.compile(
    r"(?i)\s*(?:no[,.!]|nope|stop\b|wrong\b|undo\b|revert (?:that|this|it)\b)"
    r"(?! ?(?:thanks|thank you|that'?s (?:all|it|fine)))"
    r"|.{0,80}?\b(?:that'?s (?:wrong|not (?:right|what))|not what i (?:asked|wanted|meant)|you broke"
    r"|(?:doesn'?t|does not|didn'?t|did not) work|still (?:fail|broken|not))"
)


def inferred_outcome(run: Run) -> bool | None:
    """None where nothing tells, which is always so for a run that neither edits nor uses a shell."""
    names = [action_name(step, {}) for step in run.steps]
    is_coding = any(map(shell_command, run.steps)) or any(name in ("Edit", "Write", "apply_patch") for name in names)
    if not is_coding:
        return None
    # The user has the last word, unless the agent went on afterwards.
    if _STOPPED.search(f"{run.heard}\n{run.steps[-1].observation[:300]}") or _OBJECTION.match(
        run.heard.rpartition("\n")[2]
    ):
        return False
    edits = [
        n for n, (name, step) in enumerate(zip(names, run.steps, strict=True)) if _EDIT.search(name) and not step.error
    ]
    tests = [n for n, (name, step) in enumerate(zip(names, run.steps, strict=True)) if _is_test(name, step)]
    if tests:
        is_red = [_is_red(run.steps[n]) for n in tests]
        if edits and edits[-1] > tests[-1]:
            return True if any(is_red) and not is_red[-1] and _only_tidies(run, edits, tests[-1]) else None
        return (False if edits else None) if is_red[-1] else True if edits or any(is_red) else None
    commands = [step for step in run.steps if shell_command(step)]
    tries = [step.error for step in commands if shell_command(step) == shell_command(commands[-1])]
    # With no tests, the last command tells, if it had failed before.
    return not tries[-1] if edits and any(tries[:-1]) else None


def _is_test(name: str, step: Step) -> bool:
    return bool((_TEST.search(name) and not name.endswith(":test")) or _TEST_SCRIPT.search(shell_command(step)[:500]))


def _is_red(step: Step) -> bool:
    return step.error or bool(_RED.search(step.observation[-3000:]))


def _only_tidies(run: Run, edits: list[int], tested: int) -> bool:
    """Whether all that was edited after the last test is prose."""
    return all(re.search(r"\.(?:md|rst|txt)\b", str(run.steps[n].args)[:300]) for n in edits if n > tested)
