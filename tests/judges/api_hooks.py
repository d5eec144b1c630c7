"""Keeps schemathesis on loopback and signed in, and points half its calls at things that exist."""

import itertools
import os

import schemathesis

EXISTING = {
    "ref": itertools.cycle(["RLY-2", "RLY-3", "RLY-1"]),
    "id": itertools.repeat("1"),
    "kind": itertools.cycle(["activities", "steps", "releases"]),
    "key": itertools.repeat("code"),
    "name": itertools.repeat("example"),
    "stage": itertools.repeat("Code"),
}
CALLS = itertools.count()


@schemathesis.hook
def before_call(context, case, kwargs):
    path = case.operation.path
    is_delete = case.method.upper() == "DELETE"
    # No request may wait for a change.
    if "wait" in str(case.operation.definition.raw.get("parameters")):
        query = case.query if isinstance(case.query, dict) else {}
        case.query = {**query, "wait": 0}
    # The daemon would post to whatever was made up here.
    if path.startswith("/api/channels") and isinstance(case.body, dict) and "url" in case.body:
        case.body["url"] = os.environ["RECEIVER_URL"]
    if is_delete and path.startswith(("/api/keys", "/api/users")):
        # Deleting its own key or user would sign schemathesis out.
        case.path_parameters = {name: "999" for name in case.path_parameters}
    elif next(CALLS) % 2 and not is_delete:
        for name in EXISTING.keys() & (case.path_parameters or {}).keys():
            case.path_parameters[name] = next(EXISTING[name])
