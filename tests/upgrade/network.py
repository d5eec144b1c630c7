"""A client of the board's API, and a receiver of its notifications."""

import hashlib
import hmac
import json
import threading
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from system import PATIENCE_S, expect

ADMIN_KEY = "admin-key-for-the-upgrade"


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    cookie: str


class Api:
    def __init__(self, port: int, key: str = ADMIN_KEY) -> None:
        self.address = f"127.0.0.1:{port}"
        self.url = f"http://{self.address}"
        self._key = key

    def send(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> Reply:
        """Sends a request with the key, unless it is given other headers."""
        if headers is None:
            headers = {"Authorization": f"Bearer {self._key}"}
        content = None if body is None else json.dumps(body)
        connection = HTTPConnection(self.address, timeout=PATIENCE_S)
        try:
            connection.request(
                method, path, content, {"Content-Type": "application/json", **headers}
            )
            response = connection.getresponse()
            cookie = response.getheader("Set-Cookie", "").partition(";")[0]
            return Reply(response.status, response.read(), cookie)
        finally:
            connection.close()

    def call(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> Any:
        """Sends a request under `/api` that must succeed, and returns the reply's data."""
        reply = self.send(method, f"/api{path}", body, headers)
        expect(reply.status < 300, f"{method} {path} got {reply.status}: {reply.body!r}")
        answer = json.loads(reply.body)
        return answer.get("data", answer)

    def get(self, path: str) -> Any:
        return self.call("GET", path)


class Receiver:
    """Takes notifications on loopback, or answers 503 while it is closed."""

    def __init__(self) -> None:
        self.is_open = True
        self.messages: list[tuple[bytes, str]] = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                is_open = receiver.is_open
                if is_open:
                    receiver.messages.append((body, self.headers.get("X-Hub-Signature-256", "")))
                self.send_response(200 if is_open else 503)
                self.end_headers()

            def do_GET(self) -> None:
                """Answers with the last message."""
                self.send_response(200)
                self.end_headers()
                self.wfile.write(receiver.messages[-1][0])

            def log_message(self, format: str, *args: object) -> None:
                """Keeps requests out of the test's output."""

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def signed_with(self, secret: str) -> list[Any]:
        """The messages whose signature was made with this secret."""
        return [json.loads(body) for body, mark in self.messages if mark == sign(secret, body)]


def sign(secret: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
