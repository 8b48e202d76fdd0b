"""Seeded changes to a JSON value that keep most of its shape, so that they reach past a reader's first check."""

import copy
import json
import os
from random import Random

# For a longer hunt: PROCMEM_FUZZ=50 pytest tests/fuzz
EFFORT = int(os.environ.get("PROCMEM_FUZZ", 1))
ODD = [
    *(None, True, False, 0, -1, 1.5, 2.0, 10**30, 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "\n", "\0", "\ud800", "²", "٣", "ß", "../x", "START", "END", "{", "[]", "null", "1" * 30, "x" * 300),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "2026-13-45", "1e999", "<<<<<<< a"),
    *([], {}, [[]], [None], [{}], {"": {}}, {"a": [1]}, json.loads("[" * 70 + "]" * 70)),
]


def places(value):
    """Each container in a value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(value, random, odd=ODD):
    value = copy.deepcopy(value)
    for _ in range(random.choice((1, 1, 2, 4))):
        if not (spots := list(places(value))):
            break
        (holder, key), (donor, other) = random.choice(spots), random.choice(spots)
        match random.randrange(8):
            case 0:
                del holder[key]
            case 1:
                holder[key] = copy.deepcopy(donor[other])
            case 2 if isinstance(holder, list):
                holder.insert(random.randrange(len(holder)), copy.deepcopy(holder[key]))
            case 2:
                holder[str(other)] = copy.deepcopy(donor[other])
            case 3:
                holder[key] = random.choice(([holder[key]], json.dumps(holder[key])))
            case _:
                holder[key] = copy.deepcopy(random.choice(odd))
    return value


def garbled(data, random):
    """The bytes with a stretch cut out, doubled, or replaced."""
    start = random.randrange(len(data) + 1)
    end = min(len(data), start + random.choice((0, 1, 10, 10**6)))
    filling = random.choice((b"", data[start:end] * 2, b"\xff", b"\0", b"\n", b'"', b"\n=======\n", b"}\n{"))
    return data[:start] + filling + data[end:]


def mutants(value, count, write=json.dumps):
    """Files made from a value. The same ones every time."""
    random = Random(0)
    for number in range(count * EFFORT):
        data = write(mutated(value, random)).encode("utf-8", "backslashreplace")
        yield garbled(data, random) if number % 5 == 4 else data


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
