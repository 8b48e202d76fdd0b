"""Runs and graphs that the tests make up."""

import json
import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data sets are not here")

# Built from parts, so that scanners do not take this file for a leak.
TOKEN = "sk-" + "ant-api03-" + "Zx81kQ2mWv7TbN4c" * 2
PEOPLE = ("Odalys Brennik", "Tamsin Okoro", "Ravindra Pell")


def step(action, observation="ok", **more):
    return {"action": action, "observation": observation, **more}


def run(name, *actions, task=None, success=True, **more):
    steps = [step(action) if isinstance(action, str) else action for action in actions]
    return {"id": name, "task_id": name, "task": task or "Do the job", "success": success, "steps": steps, **more}


def shop_run(number):
    """A customer has an order cancelled or shipped. Every other shipment first fails for its address."""
    first, last = PEOPLE[number % 3].split()
    user, order = f"{first}_{last}_{100 + number % 3}".lower(), f"W{7000 + number}"
    details = {"name": f"{first} {last}", "address": {"street": "12 Juniper Hollow"}, "orders": [order]}
    wish = "ship" if number % 2 else "cancel"
    steps = [
        step("find_user", json.dumps(details), args={"user_id": user}, heard=f"i am {first.lower()}, id {user}"),
        step("get_order", json.dumps({"status": "pending"}), args={"order_id": order}),
    ]
    if number % 4 == 1:
        steps.append(step("ship_order", f"Error: order {order} of {first} has no address", args={"order_id": order}))
        steps.append(step("set_address", args={"address": "12 Juniper Hollow"}))
    steps.append(step(f"{wish}_order", args={"order_id": order}))
    return run(f"shop-{number}", *steps, task=f"Hello, this is {first} {last}. Please {wish} my order")


def shop_runs(count=24, start=0):
    return [shop_run(number) for number in range(start, start + count)]


def graph(*edges, **node_attributes):
    """A person's graph. An edge is "a>b", or that with its attributes."""
    entries = []
    for edge in edges:
        ends, attributes = (edge, {}) if isinstance(edge, str) else edge
        source, target = ends.split(">")
        entries.append({"source": source, "target": target, "relation": "LEADS_TO", **attributes})
    names = dict.fromkeys(["START", "END", *(entry[end] for entry in entries for end in ("source", "target"))])
    nodes = [
        {"id": name, "type": "STATE" if name in ("START", "END") else "ACTION", "description": ""}
        | node_attributes.get(name, {})
        for name in names
    ]
    meta = {"format_version": 1, "kind": "procedure"}
    return {"directed": True, "multigraph": True, "graph": meta, "nodes": nodes, "edges": entries}


def as_bytes(document):
    return json.dumps(document, indent=2).encode()


NASTY = [
    "</script><img src=x onerror=alert(1)>",
    '"]-->evil["x',
    "@name #12 https://example.org :smile:",
    "```\n# heading\n[link](x) *b* _i_ $x$",
    "\x1b[2J \\N &amp;",
]


def nasty_graph():
    """Each of the texts that could be taken for markup, as a node's id and as an edge's key and guidance."""
    document = graph("START>END")
    for text in NASTY:
        document["nodes"].append({"id": text, "type": "ACTION", "description": text})
        document["edges"] += [
            {"source": "START", "target": text, "key": text, "relation": "LEADS_TO", "guidance": text},
            {"source": text, "target": "END", "relation": "LEADS_TO"},
        ]
    return document


def program(name):
    """A program that some tests need. Without it they skip, except under CI, which installs it."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
