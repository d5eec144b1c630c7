"""One kept-alive HTTP connection. It does little, since it shares the daemon's cores."""

import asyncio
import json
from typing import Any


class Refused(Exception):
    """The daemon answered with an error."""


class Connection(asyncio.BufferedProtocol):
    def __init__(self, port: int, key: str) -> None:
        self.port = port
        self.headers = (
            f"Host: 127.0.0.1:{port}\r\nAuthorization: Bearer {key}\r\n"
            "Content-Type: application/json\r\n"
        )
        self.transport: asyncio.Transport | None = None
        self.reply: asyncio.Future[tuple[bytes, bytes]] | None = None
        self.received = bytearray()
        # A plain protocol would map and unmap a new buffer for each read.
        self.buffer = memoryview(bytearray(64 * 1024))

    async def send(self, method: str, path: str, body: bytes = b"") -> bytes:
        """Sends a request, and returns the body of the reply."""
        loop = asyncio.get_running_loop()
        if self.transport is None:
            self.received.clear()
            self.transport, _ = await loop.create_connection(lambda: self, "127.0.0.1", self.port)
        self.reply = loop.create_future()
        request = f"{method} {path} HTTP/1.1\r\n{self.headers}Content-Length: {len(body)}\r\n\r\n"
        self.transport.write(request.encode() + body)
        head, answer = await self.reply
        if not head.startswith(b"http/1.1 2"):
            raise Refused(f"{method} {path}: {head[9:12].decode()} {answer[:500]!r}")
        return answer

    async def call(self, method: str, path: str, body: object = None) -> Any:
        """Sends JSON to a path under /api, and returns the reply's data."""
        sent = b"" if body is None else json.dumps(body).encode()
        answer = await self.send(method, f"/api{path}", sent)
        if not answer:
            return None
        reply = json.loads(answer)
        return reply.get("data", reply)

    def close(self) -> None:
        if self.transport:
            self.transport.abort()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self.buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.received += self.buffer[:nbytes]
        start = self.received.find(b"\r\n\r\n") + 4
        if start < 4 or self.reply is None or self.reply.done():
            return
        head = bytes(self.received[:start]).lower()
        if b"transfer-encoding:" in head:
            self.reply.set_exception(NotImplementedError("a reply came in chunks"))
            return
        _, _, from_length = head.partition(b"content-length:")
        digits, _, _ = from_length.partition(b"\r")
        length = int(digits or 0)
        if len(self.received) >= start + length:
            self.reply.set_result((head, bytes(self.received[start:])))
            self.received.clear()

    def connection_lost(self, exc: Exception | None) -> None:
        self.transport = None
        if self.reply and not self.reply.done():
            self.reply.set_exception(ConnectionError(f"the daemon hung up: {exc}"))
