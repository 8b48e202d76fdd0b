"""Runs from the files that people already have. One module a format."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from procmem.jsontext import TOO_DEEP, too_deep
from procmem.runs.readers import messages, native, tau, tau2, textlog
from procmem.runs.readers.fields import BadRecord, lower_keys
from procmem.runs.record import Run, identified
from procmem.runs.redaction import redact_run

FORMATS = 'native runs, OpenAI or Anthropic messages, tau-bench, tau2-bench, or a "> action" text log'


class Skipped(NamedTuple):
    """A record that could not be read, and why."""

    place: str
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


def read_runs(value: Any, place: str) -> Iterator[Run | Skipped]:
    """The runs in a JSON value or a text log: redacted, and with their ids."""
    for where, read in _records(value, place):
        try:
            run = read()
            if too_deep([run.config, run.cost, *(step.args for step in run.steps)]):
                raise BadRecord(TOO_DEEP)
        except BadRecord as error:
            yield Skipped(where, str(error))
        else:
            yield identified(redact_run(run))


def _records(value: Any, place: str, depth: int = 0) -> Iterator[tuple[str, Callable[[], Run]]]:
    """Each record that a value holds, with the call that reads it."""
    record = lower_keys(value)
    reader = next((module for module in (native, tau, messages, textlog) if module.recognises(record)), None)
    if reader:
        yield place, partial(reader.read, record)
    elif tau2.recognises(record):
        for number, simulation in enumerate(record["simulations"], 1):
            yield f"{place}, simulation {number}", partial(tau2.read, simulation, record)
    elif isinstance(value, str) and (logs := textlog.split(value)):
        for line, log in logs:
            yield f"{place}, line {line}", partial(textlog.read, {"traj": log})
    elif messages.is_conversation(value):
        yield place, partial(messages.read, {"messages": value})
    elif isinstance(value, list) and depth < 2:
        for number, item in enumerate(value, 1):
            yield from _records(item, f"{place}, record {number}", depth + 1)
    elif depth == 0 and isinstance(record.get("runs"), list):
        yield from _records(record["runs"], place, 1)
    elif depth == 0 and any(isinstance(item, str) and textlog.split(item) for item in record.values()):
        for name, item in value.items():
            yield f"{place}, {name}", partial(textlog.read, {"name": name, "traj": item})
    else:
        yield place, _unknown


def _unknown() -> Run:
    raise BadRecord(f"not a run in a known format; procmem reads {FORMATS}")
