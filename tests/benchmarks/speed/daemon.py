"""A running `relay serve`, and what the kernel knows of it."""

import asyncio
import ctypes
import json
import secrets
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench import Bench, now_ms
from connection import Connection

KEY = secrets.token_hex(24)


@dataclass
class Daemon:
    pid: int
    port: int
    start_ms: float = 0
    runner_version: int = 0
    connections: list[Connection] = field(default_factory=list)

    def connect(self) -> Connection:
        connection = Connection(self.port, KEY)
        self.connections.append(connection)
        return connection

    def login(self) -> dict[str, str]:
        return {"RELAY_URL": f"http://127.0.0.1:{self.port}", "RELAY_API_KEY": KEY}

    def cpu_ms(self) -> float:
        # /proc counts in ticks of 10 ms, which is too coarse for an idle process.
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise ProcessLookupError("the daemon has gone")
        return time.clock_gettime(clock.value) * 1000

    def memory_mib(self, measure: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{measure}:")[2].split()[0]) / 1024


@asynccontextmanager
async def serve(bench: Bench, folder: Path, template: object = None) -> AsyncIterator[Daemon]:
    """Runs the board in `folder`, and makes it first if there is none."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = ["serve", "--data", "data", "--listen", f"127.0.0.1:{port}"]
    if template:
        (folder / "template.json").write_text(json.dumps(template))
        words += ["--template", "./template.json"]
    began = now_ms()
    with bench.relay(folder, *words, RELAY_ADMIN_KEY=KEY) as process:
        daemon = Daemon(process.pid, port)
        connection = daemon.connect()
        try:
            while not daemon.runner_version:
                try:
                    daemon.runner_version = (await connection.call("GET", "/version"))[
                        "runner_version"
                    ]
                except ConnectionRefusedError:
                    if process.poll() is not None:
                        raise
                    await asyncio.sleep(0.001)
            daemon.start_ms = now_ms() - began
            yield daemon
        finally:
            for connection in daemon.connections:
                connection.close()
