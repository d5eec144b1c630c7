"""Requests to the daemon, with the admin's key. They cross no link."""

import json
from http.client import HTTPConnection, HTTPException
from typing import Any

from network import DAEMON

ADMIN_KEY = "admin-key-for-the-soak"
# Longer than any freeze, so that no request is acted on after its sender gave up.
TIMEOUT_S = 120


class NoAnswer(Exception):
    """The daemon is down, or died before it replied."""


class Refused(Exception):
    """The daemon answered with an error."""

    def __init__(self, request: str, error: dict[str, str]) -> None:
        super().__init__(f"{request}: {error['code']}: {error['message']}")
        self.code = error["code"]


def api(path: str, body: object = None, once_as: str | None = None) -> Any:
    """Sends a GET, or a POST if there is a body, and returns the reply's data.

    Requests with the same `once_as` are carried out once.
    """
    connection = HTTPConnection(*DAEMON, timeout=TIMEOUT_S)
    headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
    if once_as:
        headers["Idempotency-Key"] = once_as
    method = "GET" if body is None else "POST"
    content = None if body is None else json.dumps(body)
    try:
        connection.request(method, f"/api{path}", content, headers)
        response = connection.getresponse()
        text = response.read()
    except (OSError, HTTPException) as error:
        raise NoAnswer from error
    finally:
        connection.close()
    reply = json.loads(text)
    if response.status >= 400:
        raise Refused(f"{method} {path}", reply["error"])
    return reply.get("data", reply)


def daemon_answers() -> bool:
    try:
        return bool(api("/version"))
    except NoAnswer:
        return False


def text_of(entry: dict[str, str]) -> str:
    """The text of a timeline entry. A comment has a `body`, and anything else a `text`."""
    return entry.get("body") or entry["text"]
