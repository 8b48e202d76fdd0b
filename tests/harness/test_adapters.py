"""Each adapter with its real framework, against a scripted model on loopback."""

import asyncio
import inspect
import json
import os
import runpy
import subprocess
import sys
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

import pytest

import procmem
from procmem.harness.adapters import chat
from procmem.models import calls
from procmem.store.project import Project
from procmem.store.runlog import RunLog

from samples import graph

EXAMPLES = Path(__file__).parents[2] / "examples"
TASK = "Please cancel my order"
FIND = ("find_user", {"user_id": "ada_1"})
GET = ("get_order", {"order_id": "W1"})
CANCEL = ("cancel_order", {"order_id": "W1"})
MISSING = ("get_order", {"order_id": "W0"})


class Solver(ThreadingHTTPServer):
    """Speaks Chat Completions and Responses. A reply is a text, or a list of tool calls."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests = [], []

    @property
    def advice(self):
        """What each request ended with, if that is advice; which must stand nowhere else."""
        assert "<procmem>" not in json.dumps([messages[:-1] for messages in self.requests])
        return [str(messages[-1]) if "<procmem>" in str(messages[-1]) else "" for messages in self.requests]

    def assert_history_only_grows(self):
        for earlier, later in pairwise(self.requests):
            kept = earlier[:-1] if "<procmem>" in str(earlier[-1]) else earlier
            assert json.dumps(later[: len(kept)]) == json.dumps(kept)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request.get("messages") or request["input"])
        reply, turn = self.server.replies.pop(0), len(self.server.requests)
        text, wanted = (reply, []) if isinstance(reply, str) else (None, reply)
        made = {f"call_{turn}_{n}": {"name": name, "arguments": json.dumps(a)} for n, (name, a) in enumerate(wanted)}
        body = {"id": f"reply_{turn}", "model": "scripted"} | (_chat if "messages" in request else _response)(
            text, made
        )
        if request.get("stream"):
            event = {"type": "response.completed", "sequence_number": 0, "response": body}
            kind, data = "text/event-stream", f"data: {json.dumps(event)}\n\n".encode()
        else:
            kind, data = "application/json", json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


def _chat(text, made):
    tool_calls = [{"id": id_, "type": "function", "function": call} for id_, call in made.items()]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls or None}
    choice = {"index": 0, "finish_reason": "tool_calls" if made else "stop", "message": message}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def _response(text, made):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = {"type": "message", "id": f"m_{text}", "role": "assistant", "status": "completed", "content": content}
    output = [{"type": "function_call", "call_id": id_, **call} for id_, call in made.items()] or [said]
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    return {"object": "response", "created_at": 1, "status": "completed", "output": output, "usage": usage}


@pytest.fixture(autouse=True)
def solver(isolated, monkeypatch):
    server = Solver()
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_", "OTEL_", "LOGFIRE_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        "OPENAI_API_KEY": "none",
        "OPENAI_MODEL": "scripted",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_MODE": "PRODUCTION",
    }.items():
        monkeypatch.setenv(name, value)
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def memory(repo, monkeypatch):
    repo.write("graphs/main.json", graph("START>find_user", "find_user>get_order", "get_order>cancel_order"))
    monkeypatch.chdir(repo.path)
    return procmem.open()


@pytest.fixture
def run(memory):
    return memory.run(TASK)


def logged(run):
    return RunLog(Project.find(Path.cwd()), "main").get(run.id)


def steps(run):
    return [(step.action, step.args, step.observation, step.error) for step in logged(run).steps]


def find_user(user_id: str) -> str:
    """List a user's orders."""
    return "W1"


def get_order(order_id: str) -> str:
    """Get an order's status."""
    if order_id == "W0":
        raise ValueError("no such order")
    return f"{order_id} is pending"


def cancel_order(order_id: str) -> str:
    """Cancel an order."""
    return "cancelled"


TOOLS = [find_user, get_order, cancel_order]


# Each of these builds an agent, and gives a function that says one more thing to it: with a run, or with None for
# the framework alone. That function returns the stored history, or with `is_async` something to await for it.


def openai_agents(tools, is_async=False):
    from agents import Agent, Runner, SQLiteSession, function_tool

    from procmem.harness.adapters.openai_agents import AdvisedRunner

    agent = Agent(name="Support", instructions="Help.", model="scripted", tools=[*map(function_tool, tools)])
    session = SQLiteSession("one")

    async def say_async(run, text):
        await (AdvisedRunner(run) if run else Runner).run(agent, text, session=session)
        return await session.get_items()

    def say(run, text):
        (AdvisedRunner(run) if run else Runner).run_sync(agent, text, session=session)
        return asyncio.run(session.get_items())

    return say_async if is_async else say


def _talk_to_graph(compiled, is_async):
    from procmem.harness.adapters.langchain import Recorder

    def say(run, text):
        config = {"configurable": {"thread_id": "one"}, "callbacks": [Recorder(run)] if run else []}
        state = {"messages": [text]} if isinstance(text, str) else text
        return (compiled.ainvoke if is_async else compiled.invoke)(state, config)

    return say


def langchain(tools, is_async=False):
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver

    from procmem.harness.adapters.langchain import AdviceMiddleware

    options = {"system_prompt": "Help.", "middleware": [AdviceMiddleware()], "checkpointer": InMemorySaver()}
    return _talk_to_graph(create_agent("openai:scripted", tools, **options), is_async)


def langgraph(tools, is_async=False, **tool_options):
    from langchain.chat_models import init_chat_model
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from procmem.harness.adapters.langchain import advised

    model = advised(init_chat_model("openai:scripted").bind_tools(tools))
    builder = StateGraph(MessagesState)
    builder.add_node("model", (lambda state: state["messages"]) | model | (lambda reply: {"messages": [reply]}))
    builder.add_node("tools", ToolNode(tools, **tool_options))
    builder.add_edge(START, "model").add_edge("tools", "model").add_conditional_edges("model", tools_condition)
    return _talk_to_graph(builder.compile(InMemorySaver()), is_async)


def pydantic_ai(tools, is_async=False):
    from pydantic_ai import Agent

    from procmem.harness.adapters.pydantic_ai import MemoryCapability

    agent, history = Agent("openai-chat:scripted", instructions="Help.", tools=tools), []

    def options(run):
        return {"message_history": history, "capabilities": [MemoryCapability(run)] if run else []}

    def keep(result):
        history[:] = result.all_messages()
        return history

    async def say_async(run, text):
        return keep(await agent.run(text, **options(run)))

    return say_async if is_async else lambda run, text: keep(agent.run_sync(text, **options(run)))


def openai_loop(tools, is_async=False):
    import openai

    named, history = {tool.__name__: tool for tool in tools}, [{"role": "system", "content": "Help."}]
    schemas = [{"type": "function", "function": {"name": name}} for name in named]

    async def say(run, text):
        complete = (openai.AsyncOpenAI if is_async else openai.OpenAI)().chat.completions.create
        complete = (chat.advised_async if is_async else chat.advised)(run, complete) if run else complete
        history.append({"role": "user", "content": text})
        while True:
            reply = complete(model="scripted", messages=history, tools=schemas)
            history.append(message := (await reply if is_async else reply).choices[0].message)
            if not message.tool_calls:
                return history
            for call in reversed(message.tool_calls):
                try:
                    result = named[call.function.name](**json.loads(call.function.arguments))
                except ValueError as error:
                    result = f"ValueError: {error}"
                history.append({"role": "tool", "tool_call_id": call.id, "content": result})

    return say if is_async else lambda run, text: asyncio.run(say(run, text))


each_framework = pytest.mark.parametrize("framework", [openai_agents, langchain, langgraph, pydantic_ai, openai_loop])
sync_and_async = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


def talk(say, *turns):
    """The history after the last turn. Async clients are tied to a loop, so all turns share one."""
    with asyncio.Runner() as loop:
        for turn in turns:
            history = say(*turn)
            history = loop.run(history) if inspect.isawaitable(history) else history
    return history


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("with_*.py")))
def test_an_example_gets_advice_and_records_its_run(example, memory, solver, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.delitem(sys.modules, "shop", raising=False)
    solver.replies = [[FIND], [GET], [CANCEL], "It is cancelled."]
    run = runpy.run_path(str(EXAMPLES / example))["run"]
    assert capsys.readouterr().out.endswith("It is cancelled.\n")
    assert all(f"`{name}`" in text for (name, _), text in zip([FIND, GET, CANCEL], solver.advice, strict=False))
    solver.assert_history_only_grows()
    assert steps(run) == [
        (*FIND, "Orders of ada_1: W1", False),
        (*GET, "pending", False),
        (*CANCEL, "cancelled", False),
    ]
    assert logged(run).success and not logged(run).steps[0].heard
    spent = [(call.model, call.input_tokens, call.output_tokens) for call in calls.recorded(Project.find(Path.cwd()))]
    assert spent == [("scripted", 100, 20)] * 4


@each_framework
@sync_and_async
def test_a_conversation_is_recorded_once_and_keeps_no_advice(framework, is_async, run, solver):
    solver.replies = [[FIND], "That one?", "Sure?", [GET], "Really?", [CANCEL], "Done"]
    history = talk(framework(TOOLS, is_async), (run, TASK), (run, "yes"), (run, "yes"), (run, "Go on"))
    heard = [(step.heard.split(), step.action) for step in logged(run).steps]
    assert heard == [([], "find_user"), (["yes", "yes"], "get_order"), (["Go", "on"], "cancel_order")]
    assert all(solver.advice[:6]) and "<procmem>" not in str(history)
    solver.assert_history_only_grows()


@each_framework
def test_a_new_run_leaves_out_what_an_earlier_one_recorded(framework, memory, run, solver):
    solver.replies = [[FIND], "Which?", "Done", [GET], "Pending"]
    later = memory.run("And W1?")
    talk(framework(TOOLS), (run, TASK), (run, "None"), (later, "And W1?"))
    assert [(step.heard, step.action) for step in logged(later).steps] == [("", "get_order")]


@each_framework
@sync_and_async
def test_parallel_calls_each_keep_their_own_result(framework, is_async, run, solver):
    wanted = [("get_order", {"order_id": order}) for order in ("W1", "W2", "W3")]
    solver.replies = [wanted, "Done"]
    talk(framework(TOOLS, is_async), (run, TASK))
    assert sorted(steps(run), key=str) == [(*call, f"{call[1]['order_id']} is pending", False) for call in wanted]


@each_framework
@sync_and_async
def test_a_tools_exception_is_an_error_step_and_is_handled_as_without_memory(framework, is_async, run, solver):
    ends = []
    for chosen in (None, run):
        solver.replies, solver.requests = [[MISSING], "Sorry"], []
        try:
            talk(framework(TOOLS, is_async), (chosen, TASK))
            ends.append([message for message in solver.requests[-1] if "<procmem>" not in str(message)])
        except ValueError as error:
            ends.append(repr(error))
    assert ends[0] == ends[1]
    assert steps(run) == [(*MISSING, "ValueError: no such order", True)]


@each_framework
def test_broken_memory_changes_no_request(framework, memory, repo, solver):
    repo.write("graphs/main.json", "<<<<<<< not JSON")
    local = Project.find(repo.path).local
    local.parent.mkdir(parents=True, exist_ok=True)
    local.write_text("a file where the run log should go")
    sent = []
    for run in (None, procmem.open().run(TASK)):
        solver.replies, solver.requests = [[FIND], "Done"], []
        talk(framework(TOOLS), (run, TASK))
        sent.append(solver.requests)
    assert sent[0] == sent[1]


@each_framework
def test_a_tool_that_is_not_on_offer_is_not_suggested(framework, run, solver):
    solver.replies = [[FIND], "Done"]
    talk(framework([find_user]), (run, TASK))
    assert "`find_user`" in solver.advice[0] and "get_order" not in solver.advice[1]


@each_framework
def test_slow_advice_does_not_block_the_event_loop(framework, run, solver, monkeypatch):
    say, solver.replies = framework(TOOLS, is_async=True), ["Done"]

    async def main():
        loop, ran = asyncio.get_running_loop(), threading.Event()

        def advise(**_):
            loop.call_soon_threadsafe(ran.set)
            return procmem.Advice("<procmem>In time</procmem>" if ran.wait(5) else "")

        monkeypatch.setattr(run, "advise", advise)
        await say(run, TASK)

    asyncio.run(main())
    assert "In time" in solver.advice[0]


@pytest.mark.parametrize("framework", [openai_agents, langchain, langgraph, pydantic_ai])
def test_arguments_that_a_tool_refuses_are_an_error_step(framework, run, solver):
    solver.replies = [[("get_order", {"id": 1})], "Sorry"]
    talk(framework(TOOLS), (run, TASK))
    assert [(action, args, error) for action, args, _, error in steps(run)] == [("get_order", {"id": 1}, True)]


def test_an_agent_used_as_a_tool_is_one_step_in_the_agents_sdk(run, solver):
    from agents import Agent, function_tool

    from procmem.harness.adapters.openai_agents import AdvisedRunner

    clerk = Agent(name="Clerk", model="scripted", tools=[function_tool(find_user)])
    agent = Agent(name="Support", model="scripted", tools=[clerk.as_tool("ask", "Ask the clerk")])
    solver.replies = [[("ask", {"input": "Who?"})], [FIND], "Ada", "Done"]
    AdvisedRunner(run).run_sync(agent, TASK)
    assert steps(run) == [("ask", {"input": "Who?"}, "Ada", False)]
    assert not any(solver.advice) and not logged(run).steps[0].heard


def test_the_agents_sdk_keeps_the_users_hooks_and_filters_across_a_handoff(run, solver):
    from agents import Agent, RunConfig, RunHooks, function_tool
    from agents.run_config import ModelInputData

    from procmem.harness.adapters.openai_agents import AdvisedRunner

    events = []

    class Hooks(RunHooks):
        async def on_agent_start(self, context, agent):
            events.append(agent.name)

        async def on_tool_end(self, context, agent, tool, result):
            events.append(result)

    def add_rule(call):
        return ModelInputData([{"role": "developer", "content": "Be brief"}, *call.model_data.input], None)

    clerk = Agent(name="clerk", model="scripted", tools=[*map(function_tool, TOOLS)])
    config = RunConfig(call_model_input_filter=add_rule, tool_error_formatter=lambda failure: "Try later")
    solver.replies = [[FIND], [("transfer_to_clerk", {})], [MISSING], "Sorry"]
    agent = Agent(name="desk", model="scripted", tools=[function_tool(find_user)], handoffs=[clerk])
    AdvisedRunner(run).run_sync(agent, TASK, hooks=Hooks(), run_config=config)
    assert events == ["desk", "W1", "clerk", "Try later"] and solver.requests[1][0]["content"] == "Be brief"
    assert "get_order" not in solver.advice[1] and "`get_order`" in solver.advice[2]
    assert [(step[0], step[3]) for step in steps(run)[1:]] == [("transfer_to_clerk", False), ("get_order", True)]


@pytest.mark.parametrize("is_streamed", [False, True])
def test_an_exception_that_ends_an_agents_sdk_run_is_laid_to_its_own_call(is_streamed, run, solver):
    from agents import Agent, UserError, function_tool

    from procmem.harness.adapters.openai_agents import AdvisedRunner

    @function_tool(name_override="get_order", failure_error_function=None)
    async def slow(order_id: str) -> str:
        await asyncio.sleep(0 if order_id == "W0" else 5)
        return get_order(order_id)

    async def main():
        agent = Agent(name="Support", model="scripted", tools=[function_tool(find_user), slow])
        if is_streamed:
            return [event async for event in AdvisedRunner(run).run_streamed(agent, TASK).stream_events()]
        return await AdvisedRunner(run).run(agent, TASK)

    solver.replies = [[FIND], [GET, MISSING]]
    with pytest.raises(UserError, match="no such order"):
        asyncio.run(main())
    assert steps(run) == [(*FIND, "W1", False), (*MISSING, "ValueError: no such order", True)] and all(solver.advice)


@pytest.mark.parametrize("name", ["openai_agents", "langchain", "pydantic_ai"])
def test_no_advice_goes_into_a_history_that_the_provider_keeps(name, run, solver, caplog):
    solver.replies = [[FIND], "Done"]
    if name == "openai_agents":
        from agents import Agent, function_tool

        from procmem.harness.adapters.openai_agents import AdvisedRunner

        agent = Agent(name="Support", model="scripted", tools=[*map(function_tool, TOOLS)])
        AdvisedRunner(run).run_sync(agent, TASK, auto_previous_response_id=True)
    elif name == "langchain":
        from langchain.agents import create_agent
        from langchain_openai import ChatOpenAI

        from procmem.harness.adapters.langchain import AdviceMiddleware

        model = ChatOpenAI(model="scripted", use_previous_response_id=True)
        _talk_to_graph(create_agent(model, TOOLS, middleware=[AdviceMiddleware()]), is_async=False)(run, TASK)
    else:
        from pydantic_ai import Agent

        from procmem.harness.adapters.pydantic_ai import MemoryCapability

        agent = Agent("openai-responses:scripted", tools=TOOLS, model_settings={"openai_previous_response_id": "auto"})
        agent.run_sync(TASK, capabilities=[MemoryCapability(run)])
    assert solver.advice == ["", ""] and steps(run) == [(*FIND, "W1", False)]
    assert caplog.text.count("would pile up") == 1


@pytest.mark.parametrize(("handled", "escapes"), [(True, False), ((KeyError,), True)])
def test_a_tool_node_handles_the_exceptions_that_it_was_told_to(handled, escapes, run, solver):
    solver.replies = [[MISSING], "Sorry"]
    with pytest.raises(ValueError) if escapes else nullcontext():
        langgraph(TOOLS, handle_tool_errors=handled)(run, TASK)
    assert steps(run) == [(*MISSING, "ValueError: no such order", True)]


def test_an_interrupted_tool_is_one_step_with_the_result_in_its_command(run, solver):
    from langchain.tools import ToolRuntime
    from langchain_core.messages import ToolMessage
    from langgraph.types import Command, interrupt

    def cancel_order(order_id: str, runtime: ToolRuntime) -> Command:
        """Cancel an order, once a person agrees."""
        return Command(update={"messages": [ToolMessage(interrupt("Sure?"), tool_call_id=runtime.tool_call_id)]})

    solver.replies = [[CANCEL], "Done"]
    talk(langchain([cancel_order]), (run, TASK), (run, Command(resume="agreed")))
    assert steps(run) == [(*CANCEL, "agreed", False)]


def test_an_agent_inside_a_langchain_tool_is_one_step(run, solver):
    from langchain.agents import create_agent

    from procmem.harness.adapters.langchain import AdviceMiddleware

    def ask(question: str) -> str:
        """Ask the clerk."""
        clerk = create_agent("openai:scripted", TOOLS, middleware=[AdviceMiddleware()])
        return clerk.invoke({"messages": [question]})["messages"][-1].text

    solver.replies = [[("ask", {"question": "Who?"})], [FIND], "Ada", "Done"]
    langchain([ask])(run, TASK)
    assert steps(run) == [("ask", {"question": "Who?"}, "Ada", False)]
    assert not any(solver.advice) and not logged(run).steps[0].heard


def test_pydantic_ai_records_a_retry_but_not_a_call_that_awaits_approval(run, solver):
    from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, ModelRetry

    from procmem.harness.adapters.pydantic_ai import MemoryCapability

    def get_order(order_id: str) -> str:
        raise ModelRetry("no such order") if order_id == "W0" else ApprovalRequired()

    solver.replies = [[MISSING], [GET]]
    agent = Agent("openai-chat:scripted", tools=[get_order], output_type=[str, DeferredToolRequests])
    assert agent.run_sync(TASK, capabilities=[MemoryCapability(run)]).output.approvals
    assert steps(run) == [(*MISSING, "ModelRetry: no such order", True)]


def said(text, role="user"):
    return {"role": role, "content": text}


def turn(name, result):
    call = {"id": "same", "function": {"name": name, "arguments": "not JSON"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "same", "content": result}]


def test_a_loop_that_retries_and_trims_its_history_records_each_thing_once(run):
    complete = chat.advised(run, lambda messages: messages)
    opening = [said(f"Task: {TASK}"), said("I am Ada")]
    first, second = [*turn("find_user", "W1"), said("Hurry")], turn("get_order", "pending")
    for messages in (opening, opening + first, [said("Summary"), *first, *second]):
        assert complete(messages=messages) == complete(messages=iter(messages))
    assert [(step.heard, step.action, step.args, step.observation) for step in logged(run).steps] == [
        ("I am Ada", "find_user", "not JSON", "W1"),
        ("Hurry", "get_order", "not JSON", "pending"),
    ]


def test_a_request_that_advice_cannot_follow_goes_out_as_it_came(run, caplog):
    complete = chat.advised(run, lambda messages: messages)
    for messages in ([said(TASK), said("Here is the JSON: {", "assistant")], [42], None):
        assert complete(messages=messages) == messages
    assert complete([said(TASK)]) == [said(TASK)]
    assert caplog.text.count("could not follow") == 1


def test_only_its_own_adapter_imports_a_framework():
    heavy = "{'agents', 'langchain_core', 'litellm', 'openai', 'pydantic'}"
    code = f"import sys, procmem.harness.adapters.chat; sys.exit(bool({heavy} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=EXAMPLES.parent)
