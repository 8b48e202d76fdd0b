"""The loop: observe, take advice, let a model choose, act, record; and refine between sessions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol

from procmem.memory import Memory
from procmem.refine.result import Refinement


class Choice(NamedTuple):
    action: str
    argument: str = ""


class Result(NamedTuple):
    observation: str
    error: bool = False
    reward: float | None = None
    done: bool = False


class Turn(NamedTuple):
    choice: Choice
    result: Result
    advice: str


class Environment(Protocol):
    """One task, for one session."""

    task: str

    def observe(self) -> str:
        """What the agent sees before its first step."""

    def actions(self) -> Mapping[str, str]:
        """What it may do now, each with what its argument is; or with "" if it takes none."""

    def act(self, choice: Choice) -> Result: ...

    def outcome(self) -> bool | None:
        """Whether the task was done, or None where the environment cannot tell."""


class Solver(Protocol):
    def __call__(self, run_id: str, environment: Environment, opening: str, turns: list[Turn], advice: str) -> Choice:
        """Choose one of the environment's actions."""


class Session(NamedTuple):
    run_id: str
    turns: list[Turn]
    success: bool | None
    refinement: Refinement


def work(
    memory: Memory,
    environments: Iterable[Environment],
    solver: Solver,
    max_steps: int,
    watch: Callable[[Turn], None] = lambda turn: None,
    branch: str | None = None,
) -> Iterator[Session]:
    """One session for each environment. Each starts from what the ones before it have taught."""
    for environment in environments:
        turns: list[Turn] = []
        opening = environment.observe()
        with memory.run(environment.task) as run:
            while len(turns) < max_steps and not (turns and turns[-1].result.done):
                advice = run.advise().text
                choice = solver(run.id, environment, opening, turns, advice)
                result = environment.act(choice)
                args = {"argument": choice.argument} if choice.argument else None
                run.record(choice.action, args, result.observation, result.error, reward=result.reward)
                turns.append(Turn(choice, result, advice))
                watch(turns[-1])
            run.finish(environment.outcome())
        yield Session(run.id, turns, environment.outcome(), memory.refine(branch=branch))
