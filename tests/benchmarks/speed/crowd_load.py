"""The runners, agents and tabs that keep a daemon busy, and a count of their failed requests."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from bench import now_ms
from connection import Connection, Refused
from daemon import Daemon
from loud_agent import output_of
from protocol_runner import ProtocolRunner
from tab import Tab

# As in src/runner/link/job_log.rs.
BATCH_S = 0.2
BATCH = output_of(BATCH_S)
BATCH_AS_JSON = json.dumps(BATCH).encode()


class Load:
    """Simulated runners and tabs, each a few tasks that run until `stop`."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.tasks: list[asyncio.Task[None]] = []
        self.agents = 0
        self.logged_bytes = 0
        self.failures = 0

    def add_runner(self, name: str) -> None:
        runner = ProtocolRunner(self.daemon, name)
        self.repeat(partial(self.work, runner))
        self.repeat(partial(self.heartbeat, runner, self.daemon.connect()))

    def add_tab(self) -> Tab:
        tab = Tab(self.daemon)
        for loop in (tab.watch, tab.tick, tab.refresh):
            self.repeat(loop)
        return tab

    def stop(self) -> None:
        for task in self.tasks:
            # Raises whatever ended one early, since the figures would then be of a lighter load.
            if not task.cancel():
                task.result()

    def repeat(self, loop: Callable[[], Awaitable[None]]) -> None:
        async def despite_failures() -> None:
            while True:
                try:
                    await loop()
                except (Refused, OSError) as failure:
                    self.failures += 1
                    print(failure, file=sys.stderr)
                    await asyncio.sleep(1)

        self.tasks.append(asyncio.create_task(despite_failures()))

    async def heartbeat(self, runner: ProtocolRunner, connection: Connection) -> None:
        check_in = {**runner.check_in(), "leases": runner.leases}
        news = await connection.call("POST", "/node-jobs/heartbeat?wait=15", check_in)
        if news["revoked"]:
            raise Refused(f"{runner.identity['name']} lost its job")

    async def work(self, runner: ProtocolRunner) -> None:
        job = await runner.claim()
        self.agents += 1
        path = f"/api/node-jobs/{job['id']}/logs"
        offset = job["log_offset"]
        due = now_ms()
        while True:
            fields = (job["lease_token"].encode(), offset, BATCH_AS_JSON)
            body = b'{"lease_token": "%s", "offset": %d, "text": %s}' % fields
            await runner.connection.send("POST", path, body)
            offset += len(BATCH)
            self.logged_bytes += len(BATCH)
            due += BATCH_S * 1000
            await asyncio.sleep(max(0, due - now_ms()) / 1000)
