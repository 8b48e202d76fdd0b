from contextlib import nullcontext

import pytest

from .conversations import (
    CANCEL,
    FIND,
    MISSING,
    TASK,
    TOOLS,
    advice,
    logged,
    steps,
)
from .frameworks import langchain, langgraph, talk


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
    assert not any(advice(solver)) and not logged(run).steps[0].heard
