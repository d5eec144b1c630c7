"""The runners, agents and tabs that keep a daemon busy, and a count of their failed requests."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from functools import partial

from bench import now_ms
from daemon import Daemon
from loud_agent import output_of
from protocol_runner import ProtocolRunner
from tab import Tab
from wire import Refused, Wire

# As in src/runner/job_log.rs.
BATCH_S = 0.2
BATCH = output_of(BATCH_S)
BATCH_AS_JSON = json.dumps(BATCH).encode()


class Load:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.tasks: list[asyncio.Task[None]] = []
        self.agents = self.logged_bytes = self.failures = 0

    def add_runner(self, name: str) -> None:
        runner = ProtocolRunner(self.daemon, name)
        self.keep(partial(self.work, runner))
        self.keep(partial(self.beat, runner, self.daemon.wire()))

    def add_tab(self) -> Tab:
        tab = Tab(self.daemon)
        for loop in (tab.watch, tab.tick, tab.refresh):
            self.keep(loop)
        return tab

    def stop(self) -> None:
        for task in self.tasks:
            # Raises whatever ended one early, since the figures would then be of a lighter load.
            if not task.cancel():
                task.result()

    def keep(self, loop: Callable[[], Awaitable[None]]) -> None:
        async def despite_failures() -> None:
            while True:
                try:
                    await loop()
                except (Refused, OSError) as failure:
                    self.failures += 1
                    print(failure, file=sys.stderr)
                    await asyncio.sleep(1)

        self.tasks.append(asyncio.create_task(despite_failures()))

    async def beat(self, runner: ProtocolRunner, wire: Wire) -> None:
        check_in = {**runner.check_in(), "leases": runner.leases}
        news = await wire.call("POST", "/node-jobs/heartbeat?wait=15", check_in)
        if news["revoked"]:
            raise Refused(f"{runner.identity['name']} lost its job")

    async def work(self, runner: ProtocolRunner) -> None:
        job = await runner.claim()
        self.agents += 1
        path, offset, due = f"/api/node-jobs/{job['id']}/logs", job["log_offset"], now_ms()
        while True:
            fields = (job["lease_token"].encode(), offset, BATCH_AS_JSON)
            body = b'{"lease_token": "%s", "offset": %d, "text": %s}' % fields
            await runner.wire.send("POST", path, body)
            offset += len(BATCH)
            self.logged_bytes += len(BATCH)
            due += BATCH_S * 1000
            await asyncio.sleep(max(0, due - now_ms()) / 1000)
