"""What each coding agent calls its events, and how it reports a step."""

import re
from typing import Any, NamedTuple

from procmem.jsontext import Json, compact
from procmem.runs.record import INTERRUPTED, Step

START, PROMPT, STEP, END = "start", "prompt", "step", "end"
SECONDS = 10
# Set for the refinement that a session's end starts, so that an agent which it runs starts no other.
INSIDE = "PROCMEM_INSIDE_HOOK"


class Harness(NamedTuple):
    file: str
    # The events to listen to. Advice given before a call would arrive only with its result, too late to steer it.
    events: dict[str, str]
    # The variable that names the project, wherever the agent has gone with `cd`.
    project_variable: str = ""
    # Time-outs in its settings file, by kind of event: SECONDS in its own unit, or the most that it allows.
    timeout: int = SECONDS
    end_timeout: int = SECONDS
    afterword: str = ""


_SESSION = {"SessionStart": START, "SessionEnd": END}
HARNESSES = {
    "claude-code": Harness(
        ".claude/settings.json",
        _SESSION | {"UserPromptSubmit": PROMPT, "PostToolUse": STEP, "PostToolUseFailure": STEP},
        "CLAUDE_PROJECT_DIR",
    ),
    "codex": Harness(
        ".codex/hooks.json",
        _SESSION | {"UserPromptSubmit": PROMPT, "PostToolUse": STEP},
        end_timeout=3,
        afterword="Codex skips new hooks until you trust them: run /hooks in it.",
    ),
    "gemini": Harness(
        ".gemini/settings.json",
        _SESSION | {"BeforeAgent": PROMPT, "AfterTool": STEP},
        "GEMINI_PROJECT_DIR",
        1000 * SECONDS,
        1000 * SECONDS,
    ),
}


def step_of(event: Json) -> Step:
    response = event.get("tool_response")
    fields = response if isinstance(response, dict) else {}
    observation = _text(event.get("error") or response)
    failed = event.get("hook_event_name") == "PostToolUseFailure" or any(
        fields.get(name) for name in ("error", "is_error", "isError", "exit_code", "exitCode")
    )
    # Codex has no flag, and to Gemini a command that ran is no error. Both say the exit code in words.
    if not failed and "stdout" not in fields and "file" not in fields:
        ends = f"{observation[:300]}\n{observation[-300:]}"
        failed = bool(re.search(r"(?im)^(?:exit code:?|process exited with code) -?[1-9]", ends))
        failed = failed or observation.startswith("apply_patch verification failed")
    if event.get("is_interrupt") or fields.get("interrupted"):
        failed, observation = True, f"{INTERRUPTED}\n{observation}"
    return Step(str(event.get("tool_name") or "unnamed"), event.get("tool_input"), observation, failed)


def _text(response: Any) -> str:
    """What the model was shown, as near as the event tells."""
    if not isinstance(response, dict):
        return response if isinstance(response, str) else "" if response is None else compact(response)
    if "stdout" in response:
        return "\n".join(str(response[name]) for name in ("stdout", "stderr") if response.get(name))
    inner = next(filter(None, map(response.get, ("llmContent", "error", "file", "content", "output", "message"))), None)
    return _text(inner) if inner else compact(response)
