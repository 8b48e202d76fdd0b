"""Fits the weights with which cues order the next steps: a softmax over each step's successors."""

import math
from collections import Counter
from itertools import chain

import numpy as np

from procmem.evidence.tally import Tally
from procmem.graph.model import END
from procmem.procedure.ranking import MATCH_PRIOR, SMOOTHING, Reading, Weights

# Chosen on the tuning tasks of benchmarks/next_action.py.
EPOCHS = 12
BATCHES = 12
RATE = 0.25
DECAY = 0.08
MAX_CANDIDATES = 14
# The steps of one run are much alike, so the decay grows where runs are longer than this.
_SHORT_RUN = 12
_NEGLIGIBLE = 0.004


def train(tally: Tally) -> Weights:
    candidates = {source: _candidates(tally, source) for source in tally.after}
    examples = [
        (Reading(situation), step.action, worth or tally.count(situation.last, step.action).bad_step_weight)
        for _, situation, step, worth in tally.sample
        if len(candidates[situation.last]) > 1 and step.action in candidates[situation.last] and step.reward >= 0
    ]
    if not examples:
        return Weights({})
    seen = Counter(chain.from_iterable(reading.features for reading, _, _ in examples))
    features = {feature: n for n, feature in enumerate(sorted(f for f, count in seen.items() if count > 1))}
    actions = {action: n for n, action in enumerate(sorted(set(chain.from_iterable(candidates.values()))))}
    batches = [_Batch(part, candidates, features, actions) for n in range(BATCHES) if (part := examples[n::BATCHES])]

    # Only the pairs of feature and action that occur get a weight, so the size follows the evidence.
    pairs = np.unique(np.concatenate([batch.pairs for batch in batches]))
    places = [np.searchsorted(pairs, batch.pairs) for batch in batches]
    weights = np.concatenate([np.zeros(len(pairs)), MATCH_PRIOR])
    squares = np.ones_like(weights)
    decay = DECAY * max(1, len(tally.sample) / len({run.id for run, *_ in tally.sample}) / _SHORT_RUN)
    for _ in range(EPOCHS):
        for batch, place in zip(batches, places, strict=True):
            own = np.concatenate([place, np.arange(len(pairs), len(weights))])
            gradient = batch.gradient(weights[own]) + decay * weights[own]
            squares[own] += gradient**2
            weights[own] -= RATE * gradient / np.sqrt(squares[own])

    # Rounded, so that the last bits of a machine's arithmetic do not reach the advice.
    rounded: list[float] = weights.round(3).tolist()
    feature_names, action_names = list(features), list(actions)
    by_action: dict[str, dict[str, float]] = {}
    for pair, weight in zip(pairs.tolist(), rounded, strict=False):
        if abs(weight) > _NEGLIGIBLE:
            feature, action = divmod(pair, len(actions))
            by_action.setdefault(action_names[action], {})[feature_names[feature]] = weight
    return Weights(by_action, rounded[len(pairs) :])


def _candidates(tally: Tally, source: str) -> dict[str, float]:
    """A step's commonest successors, each with the score it has before any cue."""
    masses = sorted((-count.mass, target) for target, count in tally.after[source].items() if target != END)
    return {target: math.log(SMOOTHING - negative) for negative, target in masses[:MAX_CANDIDATES]}


class _Batch:
    """Some examples as flat arrays. A row is one candidate of one example; an entry, one feature of a row."""

    def __init__(
        self,
        examples: list[tuple[Reading, str, float]],
        candidates: dict[str, dict[str, float]],
        features: dict[str, int],
        actions: dict[str, int],
    ) -> None:
        rows, entries, sizes = [], [], []
        for number, (reading, taken, weight) in enumerate(examples):
            priors = candidates[reading.situation.last]
            known = np.array([features[f] for f in reading.features if f in features], dtype=np.int64)
            entries.append(np.add.outer([actions[action] for action in priors], known * len(actions)).ravel())
            sizes += [len(known)] * len(priors)
            rows += [
                (number, prior, action == taken, weight, *reading.matches(action)) for action, prior in priors.items()
            ]
        table = np.array(rows, dtype=float)
        self.example, self.matches = table[:, 0].astype(np.intp), table[:, 4:]
        self.prior, self.taken, self.weight = table[:, 1], table[:, 2], table[:, 3]
        self.pairs, self.pair_of_entry = np.unique(np.concatenate(entries), return_inverse=True)
        self.row_of_entry = np.repeat(np.arange(len(rows)), sizes)

    def gradient(self, weights: "np.typing.NDArray[np.float64]") -> "np.typing.NDArray[np.float64]":
        """`weights` are those of this batch's pairs, then those of the matches."""
        scores = self.prior + (self.matches * weights[len(self.pairs) :]).sum(axis=1)
        scores += np.bincount(self.row_of_entry, weights[self.pair_of_entry], len(scores))
        odds = np.exp(scores.clip(-50, 50))
        miss = (odds / np.bincount(self.example, odds)[self.example] - self.taken) * self.weight
        by_pair = np.bincount(self.pair_of_entry, miss[self.row_of_entry], len(self.pairs))
        return np.concatenate([by_pair, (self.matches * miss[:, None]).sum(axis=0)])
