"""A litellm model that chooses the next action."""

import json
from collections.abc import Mapping
from pathlib import Path
from string import Template

from procmem.errors import ProcmemError
from procmem.harness.loop import Choice, Environment, Turn
from procmem.jsontext import Json
from procmem.models import tokens
from procmem.models.client import Model

_RESULT_TOKENS, _HISTORY_TOKENS, _REPLY_TOKENS = 700, 4000, 400
_TRIES = 2


class ModelSolver:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._template = Template(Path(__file__).with_suffix(".md").read_text("utf-8"))

    def __call__(self, run_id: str, environment: Environment, opening: str, turns: list[Turn], advice: str) -> Choice:
        actions = environment.actions()
        # What only grows comes first and the advice last, so that a provider's prompt cache survives each step.
        prompt = self._template.substitute(
            task=environment.task,
            opening=opening,
            turns=_history(turns),
            actions="\n".join(f"- {name}: {about}" if about else f"- {name}" for name, about in actions.items()),
            advice=advice,
            form='{"action": "...", "argument": "..."}' if any(actions.values()) else '{"action": "..."}',
        )
        for _ in range(_TRIES):
            reply = self._model.ask(prompt, _REPLY_TOKENS, _schema(actions), run=run_id)
            if choice := _choice(reply, actions):
                return choice
            prompt += "\nYour last reply was not JSON that names one of those actions."
        raise ProcmemError(f"The model {self._model.name} chose no valid action. Try a stronger one with --model.")


def _history(turns: list[Turn]) -> str:
    lines: list[str] = []
    left = _HISTORY_TOKENS
    for choice, result, _ in reversed(turns):
        observation = tokens.shortened(result.observation.strip(), _RESULT_TOKENS) if left > 0 else "(left out)"
        lines.append(f"> {choice.action} {choice.argument}".rstrip() + f"\n{observation}")
        left -= tokens.estimate(lines[-1])
    return "\n".join(reversed(lines))


def _schema(actions: Mapping[str, str]) -> Json:
    """A server that enforces this makes even a tiny model a legal player."""
    properties: Json = {"action": {"type": "string", "enum": list(actions)}}
    if any(actions.values()):
        properties["argument"] = {"type": "string"}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _choice(reply: str, actions: Mapping[str, str]) -> Choice | None:
    try:
        data, _ = json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))
    except (ValueError, RecursionError):
        return None
    action = str(data.get("action"))
    return Choice(action, str(data.get("argument") or "") if actions[action] else "") if action in actions else None
