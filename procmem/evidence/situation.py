"""Where a run stands before a step: all that the choice of that step may depend on."""

from collections.abc import Iterator
from typing import NamedTuple

from procmem.evidence.records import Digest, StepDigest, Words

START = "START"
_MAX_DONE = 30


class Situation(NamedTuple):
    task: Words = ()
    last: str = START
    before_last: str = START
    done: Words = ()
    # The user's last message, and whether it came since the last step.
    heard: Words = ()
    just_heard: bool = True
    result: Words = ()
    earlier_result: Words = ()
    error: str | None = None
    unused: Words = ()
    # The actions that have earned a reward.
    earned: Words = ()

    @classmethod
    def opening(cls, task: Words) -> "Situation":
        return cls(task, heard=task)

    def hearing(self, heard: Words | None, unused: Words) -> "Situation":
        if heard is None:
            return self._replace(unused=unused)
        return self._replace(heard=heard, just_heard=True, unused=unused)

    def after(self, step: StepDigest) -> "Situation":
        done = (*(action for action in self.done if action != step.action), step.action)[-_MAX_DONE:]
        earned = tuple(sorted({*self.earned, step.action})) if step.reward > 0 else self.earned
        return Situation(
            self.task, step.action, self.last, done, self.heard, False, step.result, self.result, step.error, (), earned
        )

    def features(self) -> list[str]:
        last = self.last
        features = [f"last:{last}", f"before:{self.before_last}", f"pair:{self.before_last}>{last}"]
        features += [f"{'replied' if self.just_heard else 'quiet'}:{last}"]
        features += ["replied"] if self.just_heard else []
        features += [] if self.error is None else [f"failed:{last}"]
        unfinished = [cue for cue in self.unused if cue.startswith("more:")]
        features += [f"unused:{last}>{cue}" for cue in unfinished]
        features += [f"unfinished:{last}>{self.just_heard}>{' '.join(unfinished)}"]
        for prefix, words in (
            ("done:", self.done),
            ("task:", self.task),
            ("heard:" if self.just_heard else "earlier:", self.heard),
            ("result:", self.result),
            ("prior:", self.earlier_result),
            ("unused:", self.unused),
        ):
            features += [prefix + word for word in words]
        return features


def situations(run: Digest) -> Iterator[tuple[Situation, StepDigest]]:
    """Each step of a run, with the situation in which it was taken."""
    situation = Situation.opening(run.cues)
    for step in run.steps:
        yield situation.hearing(step.heard, step.unused), step
        situation = situation.hearing(step.heard, ()).after(step)
