"""Memory for the OpenAI Agents SDK, as a stand-in for its `Runner`."""

import inspect
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from agents import Agent, Handoff, ModelResponse, RunConfig, RunHooks, Runner, RunResult, RunResultStreaming, Tool
from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs
from agents.sandbox import SandboxAgent
from agents.tool_context import ToolContext

from procmem.harness.adapters._conversation import Request, advice_async, record_result, surviving
from procmem.jsontext import Json
from procmem.recording import Run

__all__ = ["AdvisedRunner"]

_KEPT_BY_PROVIDER = ("conversation_id", "previous_response_id", "auto_previous_response_id")
# All that the SDK shows of a time-out, or of a failure in an MCP tool or an agent used as a tool.
_FAILED = re.compile(r"An error occurred while running the tool|Tool '.+' timed out after")


class AdvisedRunner:
    """`agents.Runner` with advice and recording for one run. Its methods take the same arguments."""

    def __init__(self, run: Run) -> None:
        self._run = run

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        watcher = _Watcher(self._run, options)
        with watcher.recording_failure():
            return await Runner.run(starting_agent, input, **watcher.options)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        watcher = _Watcher(self._run, options)
        with watcher.recording_failure():
            return Runner.run_sync(starting_agent, input, **watcher.options)

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        watcher = _Watcher(self._run, options)
        result = Runner.run_streamed(starting_agent, input, **watcher.options)
        if task := result.run_loop_task:
            task.add_done_callback(lambda task: None if task.cancelled() else watcher.record_failure(task.exception()))
        return result


class _Watcher(RunHooks[Any]):
    """Follows one call of the runner, and passes every event on to the user's own hooks and filters."""

    def __init__(self, run: Run, options: Json) -> None:
        config = options.get("run_config") or RunConfig()
        self._run, self._hooks = run, options.get("hooks") or RunHooks()
        self._config: RunConfig = RunConfig(**config) if isinstance(config, dict) else config
        self._is_kept_by_provider = any(options.get(name) for name in _KEPT_BY_PROVIDER)
        # The calls under way, by the id of their context; and the exceptions that the SDK hid from the model.
        self._calls: dict[int, ToolContext[Any]] = {}
        self._errors: dict[int, Exception] = {}
        for name in dir(RunHooks[Any]()):
            if name.startswith("on_") and name not in vars(_Watcher):
                setattr(self, name, getattr(self._hooks, name))
        config = replace(self._config, call_model_input_filter=self._add_advice, tool_error_formatter=self._note_error)
        self.options: Json = options | {"hooks": self, "run_config": config}

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        with surviving(self._run):
            model = self._config.model or agent.model or "default"
            name = model if isinstance(model, str) else getattr(model, "model", type(model).__name__)
            self._run.record_call(name, response.usage.input_tokens, response.usage.output_tokens)
        await self._hooks.on_llm_end(context, agent, response)

    async def on_handoff(self, context: Any, from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        with surviving(self._run):
            self._run.record(_handoffs(from_agent).get(to_agent.name) or Handoff.default_tool_name(to_agent))
        await self._hooks.on_handoff(context, from_agent, to_agent)

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Tool) -> None:
        if isinstance(context, ToolContext):
            self._calls[id(context)] = context
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Tool, result: object) -> None:
        call, error = self._calls.pop(id(context), None), self._errors.pop(id(context), None)
        failed = isinstance(result, str) and bool(_FAILED.match(result))
        record_result(self._run, tool.name, call and call.tool_arguments, error or result, failed=failed)
        await self._hooks.on_tool_end(context, agent, tool, result)

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.record_failure(error)
            raise

    def record_failure(self, error: BaseException | None) -> None:
        """No hook fires for an exception that ends the run, and only its traceback tells parallel calls apart."""
        if error is None:
            return
        for frame, _ in traceback.walk_tb(error.__traceback__):
            for value in frame.f_locals.values():
                if call := self._calls.pop(id(value), None):
                    record_result(self._run, call.tool_name, call.tool_arguments, error.__cause__ or error)

    async def _note_error(self, failure: ToolErrorFormatterArgs[Any]) -> Any:
        if failure.error and id(failure.run_context) in self._calls:
            self._errors[id(failure.run_context)] = failure.error
        theirs = self._config.tool_error_formatter
        return await _settled(theirs(failure)) if theirs else None

    async def _add_advice(self, call: CallModelData[Any]) -> ModelInputData:
        theirs = self._config.call_model_input_filter
        data: ModelInputData = await _settled(theirs(call)) if theirs else call.model_data
        # An agent used as a tool inherits this filter, but what it does is part of one step.
        if self._calls:
            return data
        text = await advice_async(
            self._run, lambda: Request([*map(_message, data.input)], _tools(call.agent), self._is_kept_by_provider)
        )
        return replace(data, input=[*data.input, {"role": "user", "content": text}]) if text else data


async def _settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _message(item: Any) -> Json:
    if "role" in item:
        return {"role": item["role"], "content": item.get("content")}
    return {"role": "tool" if item.get("type", "").endswith(("_output", "_response")) else "assistant"}


def _tools(agent: Agent[Any]) -> list[str] | None:
    if agent.mcp_servers or isinstance(agent, SandboxAgent):
        return None
    enabled = (tool.name for tool in agent.tools if getattr(tool, "is_enabled", True))
    return [*enabled, *_handoffs(agent).values()]


def _handoffs(agent: Agent[Any]) -> dict[str, str]:
    """The name of the tool that leads to each other agent."""
    return dict(
        (to.agent_name, to.tool_name) if isinstance(to, Handoff) else (to.name, Handoff.default_tool_name(to))
        for to in agent.handoffs
    )
