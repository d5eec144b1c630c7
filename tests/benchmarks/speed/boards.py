"""The templates that the rows work on."""

from typing import Any

from wire import Wire

Json = dict[str, Any]


def flow(stage: str, isolation: str, nodes: list[Json]) -> Json:
    """The nodes, one after another."""
    keys = [f"step{number}" for number in range(len(nodes))]
    onward = [{"from": a, "on": "succeeded", "to": b} for a, b in zip(keys, [*keys[1:], "done"])]
    return {
        "key": stage.lower(),
        "trigger": {"stage": stage},
        "isolation": isolation,
        "nodes": [{"key": key, **node} for key, node in zip(keys, nodes)],
        "edges": [{"from": "start", "to": keys[0]}, *onward],
    }


def template(*flows: Json) -> Json:
    """Each flow's stage has a queue before it, so a card in "To Work" is pulled into "Work"."""
    stages = [("Ideas", "queue"), ("Backlog", "queue")]
    for each in flows:
        name = each["trigger"]["stage"]
        stages += [(f"To {name}", "queue"), (name, "work")]
    stages.append(("Done", "done"))
    return {"stages": [{"name": name, "type": kind} for name, kind in stages], "flows": flows}


def shell_chain(isolation: str, run: str, steps: int) -> Json:
    return template(flow("Work", isolation, [{"type": "shell", "run": run}] * steps))


async def create(wire: Wire, stage: str, title: str = "Reject empty passwords") -> Json:
    card: Json = await wire.call("POST", "/cards", {"title": title, "stage": stage})
    return card
