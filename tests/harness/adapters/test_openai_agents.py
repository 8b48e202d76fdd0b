import asyncio

import pytest

from .conversations import (
    FIND,
    GET,
    MISSING,
    TASK,
    TOOLS,
    advice,
    find_user,
    get_order,
    histories,
    logged,
    steps,
)


def test_an_agent_used_as_a_tool_is_one_step_in_the_agents_sdk(run, solver):
    from agents import Agent, function_tool

    from procmem.harness.adapters.openai_agents import AdvisedRunner

    clerk = Agent(name="Clerk", model="scripted", tools=[function_tool(find_user)])
    agent = Agent(name="Support", model="scripted", tools=[clerk.as_tool("ask", "Ask the clerk")])
    solver.replies = [[("ask", {"input": "Who?"})], [FIND], "Ada", "Done"]
    AdvisedRunner(run).run_sync(agent, TASK)
    assert steps(run) == [("ask", {"input": "Who?"}, "Ada", False)]
    assert not any(advice(solver)) and not logged(run).steps[0].heard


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
    assert events == ["desk", "W1", "clerk", "Try later"] and histories(solver)[1][0]["content"] == "Be brief"
    assert "get_order" not in advice(solver)[1] and "`get_order`" in advice(solver)[2]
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
    assert steps(run) == [(*FIND, "W1", False), (*MISSING, "ValueError: no such order", True)] and all(advice(solver))
