"""Whether everyday requests slow down as the past grows."""

import os
from collections import defaultdict
from statistics import median

import past
from bench import Bench, now_ms
from boards import create
from daemon import Daemon, serve
from protocol_runner import ProtocolRunner
from table import Line, plain, relative

FEW, MANY, WAITING_CARDS, ROUNDS = 1000, 100_000, 30, 25


class Visitor:
    def __init__(self, daemon: Daemon) -> None:
        self.wire, self.runner = daemon.wire(), ProtocolRunner(daemon, "only")
        self.times: dict[str, list[float]] = defaultdict(list)

    async def get_ms(self, path: str, expected: str) -> float:
        began = now_ms()
        answer = await self.wire.send("GET", path)
        took = now_ms() - began
        if expected.encode() not in answer:
            raise RuntimeError(f"{path} does not show {expected}")
        return took

    async def visit(self) -> None:
        ref = (await create(self.wire, "To Work"))["ref"]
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
    short, long = await past.make(bench, FEW), await past.make(bench, MANY)
    os.sync()
    async with serve(bench, short) as small, serve(bench, long) as large:
        few, many = Visitor(small), Visitor(large)
        for _ in range(WAITING_CARDS):
            await create(few.wire, "Backlog")
            await create(many.wire, "Backlog")
        # In turns, so that the machine's noise falls on both.
        for _ in range(ROUNDS):
            await few.visit()
            await many.visit()
        lines = [
            relative(
                f"{work}, {MANY:,} past cards",
                median(times),
                "ms",
                (f"with {FEW:,}", median(few.times[work])),
                2,
            )
            for work, times in many.times.items()
        ]
        for work, path in [
            ("Insights page", "/insights?flow=work&window=30d"),
            ("A flow's metrics", "/api/flows/work/metrics?window=30d"),
        ]:
            took = median([await many.get_ms(path, "step0") for _ in range(3)])
            lines.append(plain(f"{work}, over {MANY:,} attempts", took, "ms"))
    return lines
