"""Memory for a plain loop over Chat Completions messages, with litellm or the OpenAI client."""

from collections.abc import Awaitable, Callable
from typing import Any, ParamSpec, TypeVar

from procmem.harness.adapters._conversation import Request, advice, advice_async, surviving
from procmem.jsontext import Json
from procmem.recording import Run

__all__ = ["advised", "advised_async"]

_P = ParamSpec("_P")
_Reply = TypeVar("_Reply")


def advised(run: Run, complete: Callable[_P, _Reply]) -> Callable[_P, _Reply]:
    """`complete`, which now records the new tool results and user messages in `messages=`, and adds advice."""

    def call(*args: _P.args, **options: _P.kwargs) -> _Reply:
        _append(options, advice(run, lambda: _request(options)))
        return _counted(run, complete(*args, **options))

    return call


def advised_async(run: Run, complete: Callable[_P, Awaitable[_Reply]]) -> Callable[_P, Awaitable[_Reply]]:
    """`advised`, for a function that is awaited."""

    async def call(*args: _P.args, **options: _P.kwargs) -> _Reply:
        _append(options, await advice_async(run, lambda: _request(options)))
        return _counted(run, await complete(*args, **options))

    return call


def _request(options: Json) -> Request:
    if "messages" not in options:
        raise TypeError("pass the conversation as `messages=`")
    # The OpenAI client takes any iterable, and one that was read here would reach it empty.
    options["messages"] = list(options["messages"])
    tools = options.get("tools")
    names = [tool.get(tool.get("type"), tool).get("name") for tool in tools] if isinstance(tools, list) else [""]
    return Request([_plain(message) for message in options["messages"]], names if all(names) else None)


def _plain(value: Any) -> Any:
    """Loops put the client's own objects in the history, as whole messages or as their tool calls."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.model_dump(warnings=False) if hasattr(value, "model_dump") else value


def _append(options: Json, text: str) -> None:
    if text:
        options["messages"] = [*options["messages"], {"role": "user", "content": text}]


def _counted(run: Run, reply: _Reply) -> _Reply:
    with surviving(run):
        if usage := getattr(reply, "usage", None):
            cost = getattr(reply, "_hidden_params", {}).get("response_cost")
            run.record_call(getattr(reply, "model", ""), usage.prompt_tokens, usage.completion_tokens, cost=cost)
    return reply
