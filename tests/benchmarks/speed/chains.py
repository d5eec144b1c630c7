"""Chains of empty steps, over the runner protocol alone."""

import asyncio
from statistics import median

import floor
from bench import Bench, now_ms
from boards import create, shell_chain
from daemon import serve
from protocol_runner import ProtocolRunner
from table import Line, plain, relative

STEPS, CARDS, SLOTS = 10, 200, 16
CHAIN = shell_chain("shared_clean", "true", STEPS)


async def hand_off(bench: Bench) -> list[Line]:
    times = []
    async with serve(bench, bench.folder(), CHAIN) as daemon:
        runner = ProtocolRunner(daemon, "only")
        for _ in range(CARDS):
            await create(runner.wire, "To Work")
            job = await runner.claim()
            for _ in range(STEPS - 1):
                began = now_ms()
                await runner.report(job)
                job = await runner.claim()
                times.append(now_ms() - began)
            await runner.report(job)
    least = 2 * floor.commit_ms(bench.folder()) + 2 * floor.round_trip_ms()
    work, took = "Hand-off, protocol only", median(times)
    lines = [relative(work, took, "ms", ("two synced commits and two round trips", least), 4)]
    if peer := bench.peer.hand_off_ms:
        lines.append(relative(work, took, "ms", ("the peer", peer), 0.25))
    return lines


async def throughput(bench: Bench) -> list[Line]:
    left = CARDS * STEPS

    async def work(runner: ProtocolRunner) -> None:
        nonlocal left
        while left:
            await runner.report(await runner.claim())
            left -= 1

    async with serve(bench, bench.folder(), CHAIN) as daemon:
        wire, began, cpu_before = daemon.wire(), now_ms(), daemon.cpu_ms()
        runners = [ProtocolRunner(daemon, f"slot-{number}") for number in range(SLOTS)]
        slots = [asyncio.create_task(work(runner)) for runner in runners]
        try:
            for _ in range(CARDS):
                await create(wire, "To Work")
            # Only the slot that takes the last step ends. The others are waiting for a job.
            await next(asyncio.as_completed(slots))
            rate = CARDS * STEPS / (now_ms() - began) * 1000
            cpu = (daemon.cpu_ms() - cpu_before) / (CARDS * STEPS)
        finally:
            for slot in slots:
                slot.cancel()

    load, cost = f"{CARDS} cards of {STEPS} steps on {SLOTS} slots", "The daemon's CPU a step there"
    peer_rate, peer_cpu = bench.peer.steps_a_second, bench.peer.cpu_ms
    return [
        relative(load, rate, "steps/s", ("the peer", peer_rate), 5, more_is_better=True)
        if peer_rate
        else plain(load, rate, "steps/s"),
        relative(cost, cpu, "ms", ("the peer", peer_cpu), 0.2)
        if peer_cpu
        else plain(cost, cpu, "ms"),
    ]
