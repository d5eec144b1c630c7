"""Whether everyday requests slow down as the past grows."""

import os
from collections import defaultdict
from statistics import median

import past
from bench import Bench, now_ms
from boards import create
from daemon import Daemon, serve
from protocol_runner import ProtocolRunner
from table import Line, capped, relative

FEW = 1000
MANY = 100_000
WAITING_CARDS = 30
ROUNDS = 25


class RequestTimer:
    """Times the everyday requests on one daemon."""

    def __init__(self, daemon: Daemon) -> None:
        self.connection = daemon.connect()
        self.runner = ProtocolRunner(daemon, "only")
        self.times: dict[str, list[float]] = defaultdict(list)

    async def get_ms(self, path: str, expected: str) -> float:
        began = now_ms()
        answer = await self.connection.send("GET", path)
        took = now_ms() - began
        if expected.encode() not in answer:
            raise RuntimeError(f"{path} does not show {expected}")
        return took

    async def time_one_card(self) -> None:
        ref = (await create(self.connection, "To Work"))["ref"]
        await self.runner.report(await self.runner.claim())
        for work, path, expected in [
            ("Board page", "/", ref),
            ("Search, a word on one card", f"/search?q={past.RARE_WORD}", "Moor the"),
            ("Search, a word on every fifth card", f"/search?q={past.COMMON_WORD}", "Mend the"),
            ("`why`", f"/api/cards/{ref}/diagnosis", "verdict"),
        ]:
            self.times[work].append(await self.get_ms(path, expected))
        # The first claim also waited for the scheduler. These find their job queued.
        for _ in past.NODES[1:]:
            began = now_ms()
            job = await self.runner.claim()
            self.times["A claim"].append(now_ms() - began)
            await self.runner.report(job)


async def measure(bench: Bench) -> list[Line]:
    short = await past.make(bench, FEW)
    long = await past.make(bench, MANY)
    os.sync()
    async with serve(bench, short) as small, serve(bench, long) as large:
        few = RequestTimer(small)
        many = RequestTimer(large)
        for _ in range(WAITING_CARDS):
            await create(few.connection, "Backlog")
            await create(many.connection, "Backlog")
        # In turns, so that the machine's noise falls on both.
        for _ in range(ROUNDS):
            await few.time_one_card()
            await many.time_one_card()
        lines = []
        for work, times in many.times.items():
            with_few = (f"with {FEW:,}", median(few.times[work]))
            lines.append(relative(f"{work}, {MANY:,} past cards", median(times), "ms", with_few, 2))
        for work, path in [
            ("Insights page", "/insights?flow=work&window=30d"),
            ("A flow's metrics", "/api/flows/work/metrics?window=30d"),
        ]:
            took = median([await many.get_ms(path, "step0") for _ in range(9)])
            lines.append(capped(f"{work}, over {MANY:,} attempts", took, "ms", 150))
    return lines
