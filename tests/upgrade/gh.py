"""Stands in for `gh api`, with a repository that has pull requests, and no checks or reviews.

`$PULLS` is the file that holds the pull requests, and `$REMOTE` the bare repository.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from system import run

NOTHING = {
    "check-runs": {"check_runs": []},
    "runs": {"workflow_runs": []},
    "status": {"statuses": []},
    "user": {"login": "relay"},
}


def answer(path: str, body: Any, pulls: list[Any]) -> Any:
    address = urlsplit(path)
    *_, collection, last = f"/{address.path}".split("/")
    if last == "pulls" and body is not None:
        pulls.append(new_pull_request(len(pulls) + 1, body))
        return pulls[-1]
    if last == "pulls":
        branch = parse_qs(address.query).get("head", [""])[0].partition(":")[2]
        return [pull for pull in pulls if pull["head"]["ref"] == branch]
    if collection == "pulls":
        pulls[int(last) - 1].update(body or {})
        return pulls[int(last) - 1]
    return NOTHING.get(last, [])


def new_pull_request(number: int, request: Any) -> Any:
    head = run("git", "-C", os.environ["REMOTE"], "rev-parse", request["head"])
    return {
        "number": number,
        "html_url": f"https://github.example/shop/shop/pull/{number}",
        "state": "open",
        "body": request["body"],
        "head": {"ref": request["head"], "sha": head},
        "base": {"ref": request["base"]},
        "mergeable": True,
        "mergeable_state": "clean",
    }


def main() -> None:
    arguments = sys.argv[1:]
    path = arguments[-1] if "--" in arguments else arguments[1]
    body = json.load(sys.stdin) if "--input" in arguments else None
    store = Path(os.environ["PULLS"])
    pulls = json.loads(store.read_text())
    reply = answer(path, body, pulls)
    if body is not None:
        save(store, pulls)
    if "--include" in arguments:
        print("HTTP/2.0 200 OK\r\nContent-Type: application/json\r\n\r")
    print(json.dumps(reply))


def save(store: Path, pulls: list[Any]) -> None:
    """Replaces the file whole, since a runner may be reading it."""
    fresh = store.with_suffix(".new")
    fresh.write_text(json.dumps(pulls))
    fresh.replace(store)


if __name__ == "__main__":
    main()
