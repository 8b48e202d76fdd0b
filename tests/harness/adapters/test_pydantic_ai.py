from .conversations import (
    GET,
    MISSING,
    TASK,
    steps,
)


def test_pydantic_ai_records_a_retry_but_not_a_call_that_awaits_approval(run, solver):
    from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, ModelRetry

    from procmem.harness.adapters.pydantic_ai import MemoryCapability

    def get_order(order_id: str) -> str:
        raise ModelRetry("no such order") if order_id == "W0" else ApprovalRequired()

    solver.replies = [[MISSING], [GET]]
    agent = Agent("openai-chat:scripted", tools=[get_order], output_type=[str, DeferredToolRequests])
    assert agent.run_sync(TASK, capabilities=[MemoryCapability(run)]).output.approvals
    assert steps(run) == [(*MISSING, "ModelRetry: no such order", True)]
