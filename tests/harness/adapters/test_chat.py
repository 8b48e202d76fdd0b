import subprocess
import sys
from pathlib import Path

from procmem.harness.adapters import chat

from .conversations import (
    TASK,
    logged,
)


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
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[3])
