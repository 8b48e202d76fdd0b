"""What all adapters do, each with its real framework, against a scripted model on loopback."""

import asyncio
import threading

import pytest

import procmem
from procmem.store.project import Project

from .conversations import (
    CANCEL,
    FIND,
    GET,
    MISSING,
    TASK,
    TOOLS,
    advice,
    assert_history_only_grows,
    find_user,
    histories,
    logged,
    steps,
)
from .frameworks import langchain, langgraph, openai_agents, openai_loop, pydantic_ai, talk, talk_to_graph

each_framework = pytest.mark.parametrize("framework", [openai_agents, langchain, langgraph, pydantic_ai, openai_loop])
sync_and_async = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


@each_framework
@sync_and_async
def test_a_conversation_is_recorded_once_and_keeps_no_advice(framework, is_async, run, solver):
    solver.replies = [[FIND], "That one?", "Sure?", [GET], "Really?", [CANCEL], "Done"]
    history = talk(framework(TOOLS, is_async), (run, TASK), (run, "yes"), (run, "yes"), (run, "Go on"))
    heard = [(step.heard.split(), step.action) for step in logged(run).steps]
    assert heard == [([], "find_user"), (["yes", "yes"], "get_order"), (["Go", "on"], "cancel_order")]
    assert all(advice(solver)[:6]) and "<procmem>" not in str(history)
    assert_history_only_grows(solver)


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
            ends.append([message for message in histories(solver)[-1] if "<procmem>" not in str(message)])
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
        sent.append(histories(solver))
    assert sent[0] == sent[1]


@each_framework
def test_a_tool_that_is_not_on_offer_is_not_suggested(framework, run, solver):
    solver.replies = [[FIND], "Done"]
    talk(framework([find_user]), (run, TASK))
    assert "`find_user`" in advice(solver)[0] and "get_order" not in advice(solver)[1]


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
    assert "In time" in advice(solver)[0]


@pytest.mark.parametrize("framework", [openai_agents, langchain, langgraph, pydantic_ai])
def test_arguments_that_a_tool_refuses_are_an_error_step(framework, run, solver):
    solver.replies = [[("get_order", {"id": 1})], "Sorry"]
    talk(framework(TOOLS), (run, TASK))
    assert [(action, args, error) for action, args, _, error in steps(run)] == [("get_order", {"id": 1}, True)]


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
        talk_to_graph(create_agent(model, TOOLS, middleware=[AdviceMiddleware()]), is_async=False)(run, TASK)
    else:
        from pydantic_ai import Agent

        from procmem.harness.adapters.pydantic_ai import MemoryCapability

        agent = Agent("openai-responses:scripted", tools=TOOLS, model_settings={"openai_previous_response_id": "auto"})
        agent.run_sync(TASK, capabilities=[MemoryCapability(run)])
    assert advice(solver) == ["", ""] and steps(run) == [(*FIND, "W1", False)]
    assert caplog.text.count("would pile up") == 1
