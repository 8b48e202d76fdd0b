"""An agent in each real framework.

Each builder gives a function that says one more thing to its agent: with a run, or with None for the framework alone.
That function returns the stored history, or with `is_async` something to await for it.
"""

import asyncio
import inspect
import json

from procmem.harness.adapters import chat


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


def talk_to_graph(compiled, is_async):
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
    return talk_to_graph(create_agent("openai:scripted", tools, **options), is_async)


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
    return talk_to_graph(builder.compile(InMemorySaver()), is_async)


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


def talk(say, *turns):
    """The history after the last turn. Async clients are tied to a loop, so all turns share one."""
    with asyncio.Runner() as loop:
        for turn in turns:
            history = say(*turn)
            history = loop.run(history) if inspect.isawaitable(history) else history
    return history
