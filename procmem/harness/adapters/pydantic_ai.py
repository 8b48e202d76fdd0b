"""Memory for Pydantic AI, as a capability."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext, exceptions
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelRequest, ModelResponse, TextContent, ToolCallPart, ToolReturn, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_core import to_jsonable_python

from procmem.harness.adapters._conversation import Request, advice_async, record_result, surviving
from procmem.jsontext import Json
from procmem.recording import Run

__all__ = ["MemoryCapability"]

_NOT_FAILURES = (
    exceptions.ApprovalRequired,
    exceptions.CallDeferred,
    exceptions.SkipToolExecution,
    exceptions.SkipToolValidation,
)
_WRAPPERS = (exceptions.ToolRetryError, exceptions.ToolFailedError, exceptions.ToolRetriesExceeded)


@dataclass
class MemoryCapability(AbstractCapability[Any]):
    """Advises and records one run: `agent.run(task, capabilities=[MemoryCapability(run)])`."""

    run: Run

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if text := await advice_async(self.run, lambda: _request(request_context)):
            return replace(request_context, messages=[*request_context.messages, ModelRequest.user_text_prompt(text)])
        return request_context

    async def after_model_request(self, ctx: RunContext[Any], *, response: ModelResponse, **_: Any) -> ModelResponse:
        with surviving(self.run):
            self.run.record_call(response.model_name or "", response.usage.input_tokens, response.usage.output_tokens)
        return response

    async def wrap_tool_validate(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, handler: Any, **_: Any
    ) -> Any:
        with self._recording_failure(call):
            return await handler(args)

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, handler: Any, **_: Any
    ) -> Any:
        with self._recording_failure(call):
            result = await handler(args)
        with surviving(self.run):
            value = result.return_value if isinstance(result, ToolReturn) else result
            record_result(self.run, call.tool_name, call.args, _plain(value))
        return result

    @contextmanager
    def _recording_failure(self, call: ToolCallPart) -> Iterator[None]:
        try:
            yield
        except _NOT_FAILURES:
            raise
        except Exception as error:
            cause = error.__cause__ if isinstance(error, _WRAPPERS) else None
            record_result(self.run, call.tool_name, call.args, cause or error)
            raise


def _plain(value: object) -> object:
    # Serialising an iterator would use it up before the model saw it.
    return "" if isinstance(value, Iterator) else to_jsonable_python(value, bytes_mode="base64", fallback=str)


def _request(context: ModelRequestContext) -> Request:
    messages: list[Json] = []
    for message in context.messages:
        if isinstance(message, ModelResponse):
            messages.append({"role": "assistant", "content": message.text})
        else:
            messages += [
                {"role": "user", "content": _said(part)} if isinstance(part, UserPromptPart) else {"role": "tool"}
                for part in message.parts
            ]
    parameters, settings = context.model_request_parameters, dict(context.model_settings or {})
    is_kept = any(settings.get(name) for name in ("openai_previous_response_id", "openai_conversation_id"))
    return Request(messages, list(parameters.tool_defs), is_kept)


def _said(part: UserPromptPart) -> str:
    items = [part.content] if isinstance(part.content, str) else part.content
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n".join(text for text in texts if isinstance(text, str))
