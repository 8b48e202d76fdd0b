"""Finds the fragments for a query, and scores them by similarity, time and the forgetting curve."""

import math
import re
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from procmem.evidence import cues
from procmem.recall import entities, summaries
from procmem.recall.indexing import OVERLAPS, telling
from procmem.recall.periods import DAY, relevance
from procmem.recall.planning import SubQuery, plan
from procmem.recall.tree import LEVELS

# The paper's weights of similarity, time and retention, and its forgetting curve.
SIMILARITY, TIME, RETENTION = 0.70, 0.15, 0.15
_TAU_DAYS, _ETA = 365, 0.5
# What makes up similarity. Chosen on the benchmark's two tuning conversations.
WEIGHTS = {
    "words": 1.0,
    "meaning": 0.7,
    "neighbours": 1.2,
    "tree": 0.2,
    "entities": 0.1,
    "follow-up": 0.1,
    "speaker": 0.65,
}
_NEIGHBOURS = {1: 0.5, 2: 0.25, -1: 0.25, -2: 0.1}
# These bound a query's work in a store of any size.
_FOUND, _POSTINGS, _HUB, _HOPS = 60, 6000, 30, 2
_RIVALS = 20
_SAME_TALK = 3 * 3600
_CHANGE = re.compile(
    r"(?i)\b(?:now|no longer|instead|moved|changed|switched|actually|anymore|correction|new|updated?)\b"
)


class Recalled(NamedTuple):
    text: str
    time: str
    speaker: str
    sources: list[str]
    """The ids of the messages that it comes from."""
    score: float
    kind: str
    """"fragment", or the level of a summary: "day", "week", "month" or "year"."""
    parts: dict[str, float]
    """What the score is made of."""


class Row(NamedTuple):
    n: int
    key: str
    id: str
    stated: str
    speaker: str
    text: str
    time: float
    about_from: float | None
    about_to: float | None
    parent: int
    is_run: bool
    uses: int
    used: float


class Search(NamedTuple):
    database: sqlite3.Connection
    until: float = math.inf
    with_runs: bool = True
    # The likeness by meaning of the fragments nearest to a text; and a model's verdict on some texts for a query.
    by_meaning: Callable[[str], Mapping[int, float]] | None = None
    rerank: Callable[[str, Sequence[str]], Sequence[float]] | None = None
    # The parts of the score to leave out, for the benchmark's ablation.
    without: Collection[str] = ()

    def find(self, query: str, count: int) -> list[tuple[Row | None, Recalled]]:
        """Each result, with its row unless it is a summary."""
        (newest,) = self.database.execute("SELECT max(time) FROM fragments WHERE time <= ?", [self.until]).fetchone()
        if newest is None:
            return []
        # In a store that has long been still, "last week" is the one before its end.
        now = self.until if self.until < math.inf else time.time() if time.time() - newest < 90 * DAY else newest
        speakers = [name for (name,) in self.database.execute("SELECT name FROM speakers LIMIT 1000")]
        lists = [self._answer(sub, newest, count) for sub in plan(query, speakers, now)]
        # Sub-queries take turns, so that each gets its share.
        turns = (found[n] for n in range(count) for found in lists if n < len(found))
        return list({(row and row.n, result.text): (row, result) for row, result in turns}.values())[:count]

    def rows(self, numbers: Iterable[int]) -> dict[int, Row]:
        query = f"SELECT * FROM fragments WHERE n IN ({','.join(map(str, numbers))}) AND +time <= ? AND is_run <= ?"
        return {row[0]: Row(*row) for row in self.database.execute(query, (self.until, self.with_runs))}

    def _by_words(self, words: Sequence[str], period: tuple[float, float] | None = None) -> dict[int, float]:
        """BM25. A word that very many fragments hold is slow to rank by and says little, so the rarest go first."""
        count = f"SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT {_POSTINGS})"
        counts = {word: self.database.execute(count, [f'"{word}"']).fetchone()[0] for word in words}
        chosen, total = [], 0
        for word in sorted(filter(counts.__getitem__, words), key=counts.__getitem__):
            if (total := total + counts[word]) <= _POSTINGS:
                chosen.append(f'"{word}"')
        first, last = period or (-math.inf, math.inf)
        matches = (
            "SELECT n, bm25(words) AS rank FROM words CROSS JOIN fragments ON n = words.rowid "
            "WHERE words MATCH ? AND time BETWEEN ? AND ? AND is_run <= ?"
        )
        values = (" OR ".join(chosen), first, min(last, self.until), self.with_runs)
        rows = self.database.execute(f"{matches} ORDER BY 2, n DESC LIMIT {_FOUND}", values) if chosen else ()
        return {n: -rank for n, rank in rows}

    def _by_entities(self, sub: SubQuery) -> dict[int, float]:
        """The fragments of the entities that a query names, and of those some hops away."""
        run, names = self.database.execute, {*entities.named_in(f"- {sub.text}"), *sub.words}.difference(sub.speakers)
        reached = {
            e: 1.0 for (e,) in run(f"SELECT e FROM entities WHERE name IN ({','.join('?' * len(names))})", [*names])
        }
        found: dict[int, float] = {}
        for hop in range(_HOPS + 1):
            ids = ",".join(str(e) for e in list(reached)[:_HUB])
            # An entity that nearly everything mentions leads nowhere in particular.
            telling_ones = f"SELECT e FROM entities WHERE e IN ({ids}) AND count <= {_HUB}"
            for e, n in run(f"SELECT e, n FROM mentions WHERE e IN ({telling_ones}) LIMIT 200").fetchall():
                found.setdefault(n, reached[e])
            ways = run(f"SELECT a, b FROM relations WHERE a IN ({ids}) AND label = '{OVERLAPS}' LIMIT 20").fetchall()
            ways += run(
                f"SELECT m.e, o.e FROM mentions m JOIN mentions o USING (n) WHERE m.e IN ({telling_ones}) LIMIT 100"
            ).fetchall()
            reached = {other: 0.5 ** (hop + 1) for _, other in ways if other not in reached}
        return found

    def _follow_up(self, sub: SubQuery, best: list[Row]) -> dict[int, float]:
        """Where the best fragments lack some of the query's words, those are asked for beside what the best did say."""
        said = Counter(
            word for row in best for word in dict.fromkeys(cues.WORD.findall(row.text.lower())) if telling(word)
        )
        missing = [
            word for word in sub.words if not set(telling(word)) <= set(telling(" ".join(row.text for row in best[:1])))
        ]
        more = [word for word, count in said.most_common(8) if word not in sub.words and (count > 1 or len(best) < 3)]
        return self._by_words([*missing, *more]) if missing or sub.scope != "short" else {}

    def _evidence(self, sub: SubQuery) -> tuple[dict[str, Mapping[int, float]], dict[int, Row]]:
        """Each part of similarity, from 0 to 1 for the fragments that it found."""
        words = self._by_words(sub.words)
        if sub.period:
            first, last = sub.period[0] - DAY, min(sub.period[1] + 7 * DAY, self.until)
            within = self.database.execute(
                f"SELECT n, 0 FROM fragments WHERE time BETWEEN ? AND ? LIMIT {_FOUND}", (first, last)
            )
            words = dict(within) | self._by_words(sub.words, (first, last)) | words
        parts: dict[str, Mapping[int, float]] = {"words": _scaled(words)}
        parts["meaning"] = _scaled(self.by_meaning(sub.without_speakers())) if self.by_meaning else {}
        parts["entities"] = {} if "entities" in self.without else self._by_entities(sub)
        direct = {
            n: sum(WEIGHTS[name] * parts[name].get(n, 0) for name in ("words", "meaning"))
            for n in {*words, *parts["meaning"]}
        }
        rows = self.rows({n + step for n in direct for step in (0, *_NEIGHBOURS)} | {*parts["entities"]})
        best = [rows[n] for n in sorted(direct, key=lambda n: (-direct[n], n)) if n in rows and direct[n]]
        parts["follow-up"] = {} if "follow-up" in self.without else _scaled(self._follow_up(sub, best[:4]))
        neighbours: dict[int, float] = defaultdict(float)
        topics: dict[int, float] = defaultdict(float)
        for row in best:
            topics[row.parent] += direct[row.n] ** 2
            for step, share in _NEIGHBOURS.items():
                # An answer often has none of the words of the question before it.
                if (other := rows.get(row.n + step)) and abs(other.time - row.time) < _SAME_TALK:
                    neighbours[other.n] = max(
                        neighbours[other.n], share * direct[row.n] * (1 if step != 1 or "?" in row.text else 0.6)
                    )
        tops = ",".join(map(str, sorted(topics, key=lambda node: -topics[node])[:3]))
        siblings = [
            n for (n,) in self.database.execute(f"SELECT n FROM fragments WHERE parent IN ({tops}) LIMIT {_FOUND}")
        ]
        rows |= self.rows({*siblings, *parts["follow-up"]} - rows.keys())
        scaled = _scaled(topics)
        parts |= {"neighbours": neighbours, "tree": {n: scaled.get(row.parent, 0) for n, row in rows.items()}}
        return {name: found for name, found in parts.items() if name not in self.without}, rows

    def _answer(self, sub: SubQuery, newest: float, count: int) -> list[tuple[Row | None, Recalled]]:
        evidence, rows = self._evidence(sub)
        sums = {n: sum(WEIGHTS[name] * found.get(n, 0) for name, found in evidence.items()) for n in rows}
        for n, row in rows.items():
            sums[n] *= 1 - WEIGHTS["speaker"] * bool(sub.speakers and entities.normal(row.speaker) not in sub.speakers)
        similarity = _scaled(sums)
        if self.rerank and similarity:
            top = sorted(similarity, key=lambda n: -similarity[n])[: 3 * count]
            verdicts = self.rerank(sub.text, [f"{rows[n].speaker}: {rows[n].text}" for n in top])
            similarity = _scaled(
                similarity | {n: similarity[n] + max(v, 0) for n, v in zip(top, verdicts, strict=True)}
            )
        scored = []
        for n, row in rows.items():
            own = {
                "similarity": similarity[n],
                "time": self._timeliness(sub, row),
                "retention": self._retention(row, newest),
            }
            if own["similarity"] or own["time"] > 0.4:
                score = SIMILARITY * own["similarity"] + TIME * own["time"] + RETENTION * own["retention"]
                scored.append((score, row, own))
        scored.sort(key=lambda entry: (-entry[0], -entry[1].time, entry[1].n))
        results: list[tuple[Row | None, Recalled]] = []
        for score, row, own in (scored if sub.period else _latest_first(scored[:_RIVALS], sub) + scored[_RIVALS:])[
            :count
        ]:
            own |= {name: found[row.n] for name, found in evidence.items() if found.get(row.n)}
            parts = {name: round(value, 3) for name, value in own.items()}
            results.append(
                (row, Recalled(row.text, row.stated, row.speaker, [row.id], round(score, 3), "fragment", parts))
            )
        place = {"long": 0, "mixed": max(count - 1, 1), "short": count}[sub.scope]
        above = self._summaries(scored[:count], 3 if sub.scope == "long" else 1) if place < count else []
        return results[:place] + [(None, result) for result in above] + results[place:]

    def _timeliness(self, sub: SubQuery, row: Row) -> float:
        if not sub.period or "time" in self.without:
            return 0.0
        about = [(row.about_from, row.about_to)] if row.about_from and row.about_to else []
        return max(relevance(period, sub.period) for period in [(row.time, row.time + 1), *about])

    def _retention(self, row: Row, newest: float) -> float:
        age = max(newest - max(row.time, row.used), 0) / DAY
        return 0.0 if "forgetting" in self.without else math.exp(-age / (_TAU_DAYS * (1 + _ETA * math.log1p(row.uses))))

    def _summaries(self, scored: list[tuple[float, Row, dict[str, float]]], count: int) -> list[Recalled]:
        """Those of the nodes that gather most of the leaves found, climbing from each to its year."""
        gathered: dict[tuple[int, int, str], list[float]] = defaultdict(list)
        for score, row, _ in scored if "tree" not in self.without else ():
            node = row.parent
            while node:
                level, span, parent = self.database.execute(
                    "SELECT level, span, parent FROM tree WHERE n = ?", [node]
                ).fetchone()
                gathered[level, node, span].append(score)
                node = parent
        found: dict[str, Recalled] = {}
        for (level, node, span), scores in sorted(gathered.items(), key=lambda pair: -sum(pair[1]) * 0.7 ** pair[0][0]):
            if len(scores) > 1 and len(found) < count:
                # A stored summary may hold what this search is not to see.
                made = summaries.summary(self.database, node) if self.until == math.inf and self.with_runs else None
                leaves = [] if made else summaries.leaves(self.database, node, self.until, self.with_runs)
                made = made or summaries.extract(leaves, Counter(word for leaf in leaves for word in telling(leaf[2])))
                result = Recalled(
                    made["text"], span.rpartition(" ")[2], "", made["sources"], round(max(scores), 3), LEVELS[level], {}
                )
                found.setdefault(made["text"], result)
        return list(found.values())


def _scaled(scores: Mapping[int, float]) -> dict[int, float]:
    top = max(scores.values(), default=0) or 1
    return {n: score / top for n, score in scores.items()}


def _latest_first(
    scored: list[tuple[float, Row, dict[str, float]]], sub: SubQuery
) -> list[tuple[float, Row, dict[str, float]]]:
    """A later statement takes the place of one that it replaces: much the same words, or some and a word of change."""
    words = {row.n: set(telling(row.text)) for _, row, _ in scored}

    asked = set(telling(" ".join(sub.words)))

    def replaces(new: Row, old: Row) -> bool:
        shared = len(words[old.n] & words[new.n])
        is_change = old.speaker == new.speaker and _CHANGE.search(new.text)
        # What is said of Bob does not replace what was asked of Alice.
        lacking = (words[old.n] - words[new.n]) & asked
        if lacking and not (is_change and lacking.isdisjoint(telling(" ".join(old.text.split()[:1])))):
            return False
        enough = (0.33 if is_change else 0.65) * min(len(words[old.n]), len(words[new.n]))
        return new.time > old.time and "?" not in new.text + old.text and shared >= max(enough, 1 if is_change else 2)

    for place, other in combinations(range(len(scored)), 2):
        (score, upper, upper_parts), (lower, under, under_parts) = scored[place], scored[other]
        if replaces(under, upper):
            scored[place], scored[other] = (score, under, under_parts), (lower, upper, upper_parts | {"replaced": 1.0})
        elif replaces(upper, under):
            under_parts["replaced"] = 1.0
    return scored
