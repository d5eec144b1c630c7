"""Chains of empty steps, over the runner protocol alone."""

import asyncio
from statistics import median

import floor
from bench import Bench, now_ms
from boards import create, shell_chain
from daemon import serve
from protocol_runner import ProtocolRunner
from table import Line, plain, relative

STEPS = 10
CARDS = 200
SLOTS = 16
CHAIN = shell_chain("shared_clean", "true", STEPS)


async def hand_off(bench: Bench) -> list[Line]:
    times = []
    async with serve(bench, bench.new_folder(), CHAIN) as daemon:
        runner = ProtocolRunner(daemon, "only")
        for _ in range(CARDS):
            await create(runner.connection, "To Work")
            job = await runner.claim()
            for _ in range(STEPS - 1):
                began = now_ms()
                await runner.report(job)
                job = await runner.claim()
                times.append(now_ms() - began)
            await runner.report(job)
    least = 2 * floor.commit_ms(bench.new_folder()) + 2 * floor.round_trip_ms()
    work = "Hand-off, protocol only"
    took = median(times)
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

    async with serve(bench, bench.new_folder(), CHAIN) as daemon:
        connection = daemon.connect()
        began = now_ms()
        cpu_before = daemon.cpu_ms()
        runners = [ProtocolRunner(daemon, f"slot-{number}") for number in range(SLOTS)]
        slots = [asyncio.create_task(work(runner)) for runner in runners]
        try:
            for _ in range(CARDS):
                await create(connection, "To Work")
            # Only the slot that takes the last step ends. The others are waiting for a job.
            await next(asyncio.as_completed(slots))
            rate = CARDS * STEPS / (now_ms() - began) * 1000
            cpu = (daemon.cpu_ms() - cpu_before) / (CARDS * STEPS)
        finally:
            for slot in slots:
                slot.cancel()

    return [rate_line(rate, bench.peer.steps_a_second), cpu_line(cpu, bench.peer.cpu_ms)]


def rate_line(rate: float, peer_rate: float | None) -> Line:
    work = f"{CARDS} cards of {STEPS} steps on {SLOTS} slots"
    if not peer_rate:
        return plain(work, rate, "steps/s")
    return relative(work, rate, "steps/s", ("the peer", peer_rate), 5, more_is_better=True)


def cpu_line(cpu_ms: float, peer_cpu_ms: float | None) -> Line:
    work = "The daemon's CPU a step there"
    if not peer_cpu_ms:
        return plain(work, cpu_ms, "ms")
    return relative(work, cpu_ms, "ms", ("the peer", peer_cpu_ms), 0.2)
