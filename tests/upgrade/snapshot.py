"""All that a board says of itself, through every GET route of the release's OpenAPI document."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from changelog import require_step
from compare import Difference, changed_values
from network import Api
from system import expect_none

# These tell of the daemon and its binary, and hold nothing that anyone stored.
NOT_STORED = [
    "/healthz",
    "/metrics",
    "/api/backup",
    "/api/changes",
    "/api/doctor",
    "/api/openapi.json",
    "/api/scaffold",
    "/api/scaffold/{path}",
    "/api/time",
    "/api/version",
]
# What changes by itself, as patterns of a request with the path of a value in its reply.
PASSING = [
    # A daemon that starts gives each runner its whole time again.
    r".*\.(lease_until|runner_gone_at)",
    # The board has no copy of the last two, so they are the binary's own.
    r"/api/harnesses \.(digest|harnesses\.[34]\..*)",
    # Sentences that Relay words anew for each request.
    r".*(/diagnosis |\.why)\.(detail|fix)",
    r"/api/setup .*\.evidence",
]
# What the upgrade changes, each with the words of its step in the changelog.
ANNOUNCED = {
    r"/api/cards/.*/diff\?since_review=1 .*": "`relay diff --since-review` with another key",
    r"/api/flows/\w+/metrics .*work_(total|count)": "Saved figures from Insights",
    r"/api/triggers \.\d\.(when|description)": "A trigger from the preset `github-workflow`",
}

Snapshot = dict[str, Any]


def list_requests(api: Api) -> list[str]:
    """Each GET route, for each card, flow and other thing that it can be asked about."""
    requests = ["/api/cards?include_done=1", "/api/cards?archived=1", "/api/board?include_done=1"]
    requests += ["/api/cards?q=review", f"/api/cards?q={quote('größe')}"]
    cards = [api.get(f"/cards/{ref}") for ref in all_refs(api)]
    for card in cards:
        requests += requests_about(api, card)
    for flow in api.get("/flows"):
        place = f"/flows/{flow['key']}"
        requests += [f"/api{place}{end}" for end in ["", "/preflight", "/audit", "/metrics"]]
        requests += [f"/api{place}/versions"]
        versions = api.get(f"{place}/versions")
        requests += [f"/api{place}/versions/{version['version']}" for version in versions]

    paths = api.get("/openapi.json")["paths"]
    routes = [path for path in paths if "get" in paths[path] and path not in NOT_STORED]
    requests += [route for route in routes if "{" not in route]
    patterns = [re.sub(r"\{\w+\}", "[^/]+", route) for route in routes]
    unasked = [each for each in patterns if not any(re.fullmatch(each, path) for path in requests)]
    expect_none(unasked, "Nothing asks these routes of the release:")
    return requests


def all_refs(api: Api) -> list[str]:
    cards = api.get("/cards?include_done=1") + api.get("/cards?archived=1")
    return sorted({card["ref"] for card in cards})


def requests_about(api: Api, card: Any) -> Iterator[str]:
    place = f"/cards/{card['ref']}"
    for end in ["", "/tasks", "/talk", "/runs", "/diagnosis", "/logs"]:
        yield f"/api{place}{end}"
    for end in ["/diff", "/diff?since_review=1", "/checkpoint", "/checkpoint/bundle"]:
        yield f"/api{place}{end}"
    for task in card["sub_tasks"]:
        yield f"/api{place}/tasks/{task['id']}"
    for file in card["attachments"] + card["mockups"]:
        yield f"/api/attachments/{file['id']}"
    for turn in api.get(f"{place}/talk"):
        yield f"/api/talk/turns/{turn['id']}"
    for run in api.get(f"{place}/runs"):
        for attempt in run["node_executions"]:
            yield f"/api{place}/logs?execution={attempt['id']}"


def take(api: Api, requests: list[str]) -> Snapshot:
    """Each request's answer: its JSON, the digest of a file, or the status of a refusal."""
    snapshot: Snapshot = {}
    for request in requests:
        reply = api.send("GET", request)
        if reply.status != 200:
            snapshot[request] = reply.status
        elif request.endswith("/bundle") or request.startswith("/api/attachments/"):
            snapshot[request] = hashlib.sha256(reply.body).hexdigest()
        else:
            answer = json.loads(reply.body)
            snapshot[request] = answer.get("data", answer)
    return snapshot


def check_same(before: Snapshot, after: Snapshot) -> None:
    problems = []
    for request, answer in before.items():
        for difference in changed_values(answer, after[request], f"{request} "):
            if not is_expected(difference):
                problems.append(str(difference))
    expect_none(problems, "The upgrade changed what the board says:")


def is_expected(difference: Difference) -> bool:
    if difference.path.endswith(".run") and re.fullmatch(r"(@[a-z-]+ ?)+", difference.after):
        require_step("A script that reads or edits a built-in prompt")
        return True
    if ".timeline." in difference.path and difference.after == "Took the card.":
        require_step("A script that matches Relay's own sentences")
        return True
    for pattern, step in ANNOUNCED.items():
        if re.fullmatch(pattern, difference.path):
            require_step(step)
            return True
    return any(re.fullmatch(pattern, difference.path) for pattern in PASSING)


def check_history_kept(before: Snapshot, later: Snapshot) -> None:
    """Timelines, logs and files may only have grown since `before`."""
    problems = []
    for request, answer in before.items():
        now = later[request]
        if re.fullmatch(r"/api/cards/[^/]+", request):
            start = now["timeline"][: len(answer["timeline"])]
            changes = changed_values(answer["timeline"], start, f"{request} .timeline")
            problems += [str(change) for change in changes if not is_expected(change)]
        elif "/logs?execution=" in request:
            if not now[0]["text"].startswith(answer[0]["text"]):
                problems.append(str(Difference(request, answer, now)))
        elif re.match(r"/api/(attachments|talk)/", request):
            problems += map(str, changed_values(answer, now, request))
    expect_none(problems, "Since the upgrade, the board has lost:")
