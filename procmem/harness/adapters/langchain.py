"""Memory for LangChain agents and LangGraph graphs.

A graph is built once and serves many runs, so the run travels with each call, as a callback. Callbacks also only
watch: a `ToolNode` that is given a `wrap_tool_call` catches exceptions that it would have let through.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from uuid import UUID

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import LLMResult
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableLambda, ensure_config
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from procmem.harness.adapters._conversation import Request, advice, advice_async, record_result, surviving
from procmem.recording import Run

__all__ = ["AdviceMiddleware", "Recorder", "advised"]


class Recorder(BaseCallbackHandler):
    """Ties a call of a graph to a run, and records its steps: `graph.invoke(state, {"callbacks": [Recorder(run)]})`."""

    run_inline = True

    def __init__(self, run: Run) -> None:
        self._run = run
        self._calls: dict[UUID, tuple[str, object]] = {}
        # What a tool does inside, even with an agent of its own, is part of its one step.
        self._within_tools: set[UUID] = set()

    def on_chain_start(self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **__: Any) -> None:
        if parent_run_id in self._within_tools:
            self._within_tools.add(run_id)

    def on_tool_start(
        self,
        serialized: dict[str, Any],
        input_str: str,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        **more: Any,
    ) -> None:
        if parent_run_id not in self._within_tools:
            self._calls[run_id] = serialized["name"], input_str if more.get("inputs") is None else more["inputs"]
        self._within_tools.add(run_id)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if call := self._calls.pop(run_id, None):
            if isinstance(output, Command):
                messages = output.update.get("messages", []) if isinstance(output.update, dict) else []
                output = next((message for message in reversed(messages) if isinstance(message, ToolMessage)), "")
            if isinstance(output, ToolMessage):
                record_result(self._run, *call, output.text, failed=output.status == "error")
            else:
                record_result(self._run, *call, output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        call = self._calls.pop(run_id, None)
        # A tool that is interrupted or cancelled has not failed, and runs again when the graph resumes.
        if call and isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
            record_result(self._run, *call, error)

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        with surviving(self._run):
            reply = getattr(response.generations[0][0], "message", None)
            if isinstance(reply, AIMessage) and (usage := reply.usage_metadata):
                model = reply.response_metadata.get("model_name", "")
                self._run.record_call(model, usage["input_tokens"], usage["output_tokens"])


class AdviceMiddleware(AgentMiddleware[Any, Any]):
    """Adds advice to the requests of `create_agent`, in a call that has a `Recorder`."""

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        messages = _with_advice(request.messages, request.model, request.tools)
        return handler(request.override(messages=messages))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        messages = await _with_advice_async(request.messages, request.model, request.tools)
        return await handler(request.override(messages=messages))


def advised(model: Runnable[LanguageModelInput, Any]) -> Runnable[LanguageModelInput, Any]:
    """`model`, with advice added to its requests in a call that has a `Recorder`. Bind its tools first."""
    tools = getattr(model, "kwargs", {}).get("tools")

    async def add_async(prompt: LanguageModelInput) -> Any:
        return await _with_advice_async(prompt, model, tools)

    return RunnableLambda(lambda prompt: _with_advice(prompt, model, tools), add_async, name="procmem") | model


def _with_advice(prompt: LanguageModelInput, model: object, tools: Sequence[Any] | None) -> Any:
    run = _current_run()
    text = run and advice(run, lambda: _request(prompt, model, tools))
    return [*_messages(prompt), HumanMessage(text)] if text else prompt


async def _with_advice_async(prompt: LanguageModelInput, model: object, tools: Sequence[Any] | None) -> Any:
    run = _current_run()
    text = run and await advice_async(run, lambda: _request(prompt, model, tools))
    return [*_messages(prompt), HumanMessage(text)] if text else prompt


def _current_run() -> Run | None:
    callbacks = ensure_config().get("callbacks")
    if isinstance(callbacks, BaseCallbackManager):
        for handler in callbacks.handlers:
            if isinstance(handler, Recorder) and callbacks.parent_run_id not in handler._within_tools:
                return handler._run
    return None


def _messages(prompt: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(prompt, PromptValue):
        return prompt.to_messages()
    return convert_to_messages([prompt] if isinstance(prompt, str) else prompt)


def _request(prompt: LanguageModelInput, model: object, tools: Sequence[Any] | None) -> Request:
    messages = [{"role": _role(message), "content": str(message.text)} for message in _messages(prompt)]
    # A bound tool is in its provider's form, and one that the provider runs may have no name.
    names = [tool.get("function", tool).get("name") if isinstance(tool, dict) else tool.name for tool in tools or ()]
    is_kept = bool(getattr(model, "use_previous_response_id", False))
    return Request(messages, None if tools is None or not all(names) else names, is_kept)


def _role(message: BaseMessage) -> str:
    if isinstance(message, AIMessage):
        return "assistant"
    return "user" if isinstance(message, HumanMessage) else getattr(message, "role", message.type)
