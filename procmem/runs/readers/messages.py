"""Message lists of OpenAI (Chat Completions and Responses) and of Anthropic."""

from typing import Any

from procmem.jsontext import Json
from procmem.runs.readers.fields import BadRecord, arguments, described, first, looks_like_error, text
from procmem.runs.record import Run, Step, join_messages
from procmem.runs.redaction import without_advice

# No harness has more calls open at once; older ones were never answered.
_MOST_WAITING = 200


def is_message(value: object) -> bool:
    return isinstance(value, dict) and ("role" in value or str(value.get("type")).startswith("function_call"))


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and any(is_message(item) for item in value)


def recognises(record: Json) -> bool:
    return isinstance(record.get("messages"), list)


def read(record: Json) -> Run:
    return described(read_conversation(record["messages"]), record)


def read_conversation(messages: object) -> Run:
    """The agent's tool calls as steps. The user's first message is the task."""
    if not isinstance(messages, list):
        raise BadRecord("its messages are not a list")
    conversation = _Conversation()
    for position, message in enumerate(messages, 1):
        if not isinstance(message, dict):
            raise BadRecord(f"message {position} is not an object; give it a `role` and `content`")
        conversation.take(message)
    return Run(tuple(conversation.steps), conversation.task, heard=join_messages(conversation.heard))


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _content(value: object) -> str:
    blocks = _objects(value)
    if blocks and all("type" in block for block in blocks):
        return join_messages(text(block.get("text")) for block in blocks)
    return text(value)


class _Conversation:
    def __init__(self) -> None:
        self.task = ""
        self.steps: list[Step] = []
        self.heard: list[str] = []
        # The calls that have no result yet: call id and place in `steps`.
        self.waiting: list[tuple[Any, int]] = []
        self.in_calls = False

    def take(self, message: Json) -> None:
        role, content = str(message.get("role") or message.get("type")).lower(), message.get("content")
        if role == "assistant":
            blocks = [block for block in _objects(content) if str(block.get("type")).endswith("tool_use")]
            self._call([*_objects(message.get("tool_calls") or [message.get("function_call")]), *blocks])
        elif role == "function_call":
            self._call([message])
        elif role in ("tool", "function", "function_call_output"):
            self._result(message)
        if role in ("user", "assistant"):
            for block in _objects(content):
                if str(block.get("type")).endswith("tool_result"):
                    self._result(block)
        if role == "user" and (said := without_advice(_content(content)).strip()):
            if self.task or self.steps:
                self.heard.append(said)
            else:
                self.task = said

    def _call(self, calls: list[Json]) -> None:
        if calls and not self.in_calls:
            # Ids repeat and go missing, so a call left unanswered must not take a later call's result.
            ids = [first(call, "call_id", "id") for call in calls]
            self.waiting = [(id_, index) for id_, index in self.waiting[-_MOST_WAITING:] if id_ and id_ not in ids]
        for call in calls:
            body = next(iter(_objects([call.get("function"), call.get("custom")])), call)
            if not (name := text(body.get("name")).strip()):
                raise BadRecord(f"tool call {len(self.steps) + 1} has no `name`")
            self.waiting.append((first(call, "call_id", "id") or None, len(self.steps)))
            args = arguments(first(body, "arguments", "input"))
            self.steps.append(Step(name, args, heard=join_messages(self.heard)))
            self.heard = []
        # The Responses API gives the calls of one turn as separate items.
        self.in_calls = any(call.get("type") == "function_call" for call in calls)

    def _result(self, result: Json) -> None:
        self.in_calls = False
        call_id = first(result, "tool_call_id", "tool_use_id", "call_id", "id") or None
        calls = [call for call in self.waiting if call[0] == call_id]
        calls = calls or [call for call in self.waiting if call_id is None or call[0] is None]
        named = [call for call in calls if self.steps[call[1]].action == result.get("name")]
        if not calls:
            return
        call = (named or calls)[0]
        self.waiting.remove(call)
        observation = _content(first(result, "content", "output"))
        error = bool(first(result, "is_error", "error")) or looks_like_error(observation)
        self.steps[call[1]] = self.steps[call[1]]._replace(observation=observation, error=error)
