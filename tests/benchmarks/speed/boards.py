"""The templates that the rows work on."""

from itertools import pairwise
from typing import Any

from connection import Connection

Json = dict[str, Any]


def flow(stage: str, isolation: str, nodes: list[Json]) -> Json:
    """A flow that runs the nodes one after another."""
    keys = [f"step{number}" for number in range(len(nodes))]
    onward = [
        {"from": source, "on": "succeeded", "to": target}
        for source, target in pairwise([*keys, "done"])
    ]
    return {
        "key": stage.lower(),
        "trigger": {"stage": stage},
        "isolation": isolation,
        "nodes": [{"key": key, **node} for key, node in zip(keys, nodes)],
        "edges": [{"from": "start", "to": keys[0]}, *onward],
    }


def template(*flows: Json) -> Json:
    """A board with a queue before each flow's stage: a card in "To Work" is pulled into "Work"."""
    stages = [("Ideas", "queue"), ("Backlog", "queue")]
    for each in flows:
        name = each["trigger"]["stage"]
        stages += [(f"To {name}", "queue"), (name, "work")]
    stages.append(("Done", "done"))
    return {"stages": [{"name": name, "type": kind} for name, kind in stages], "flows": flows}


def shell_chain(isolation: str, run: str, steps: int) -> Json:
    return template(flow("Work", isolation, [{"type": "shell", "run": run}] * steps))


async def create(connection: Connection, stage: str, title: str = "Reject empty passwords") -> Json:
    card: Json = await connection.call("POST", "/cards", {"title": title, "stage": stage})
    return card
