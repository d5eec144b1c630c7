"""What the daemon costs at rest, and the command line each time."""

import asyncio
import os
import shutil
from functools import partial
from statistics import median

from bench import Bench, now_ms, time_ms
from boards import create
from daemon import serve
from table import Line, capped, plain, relative

IDLE_S = 10


async def idle(bench: Bench) -> list[Line]:
    folder = bench.new_folder()
    starts = []
    for _ in range(10):
        async with serve(bench, folder) as daemon:
            starts.append(daemon.start_ms)
    async with serve(bench, folder) as daemon:
        await asyncio.sleep(1)
        began = now_ms()
        cpu_before = daemon.cpu_ms()
        await asyncio.sleep(IDLE_S)
        share = (daemon.cpu_ms() - cpu_before) / (now_ms() - began)
        memory = daemon.memory_mib("VmRSS")
    return [
        capped("The daemon's memory, idle", memory, "MiB", 25),
        capped("Its start, to the first answer", median(starts[1:]), "ms", 50),
        plain("Its first start, which makes the board", starts[0], "ms"),
        capped(f"Its CPU, idle for {IDLE_S} s", round(100 * share, 3), "%", 0.2),
    ]


def run(words: list[str], environment: dict[str, str]) -> None:
    # `subprocess` would add its own time to both sides, and so flatter the ratio.
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    pid = os.posix_spawn(words[0], words, environment, file_actions=silence)
    _, status = os.waitpid(pid, 0)
    if status != 0:
        raise RuntimeError(f"{' '.join(words)} failed")


async def command_line(bench: Bench) -> list[Line]:
    cards = []
    shells = []
    shell = shutil.which("sh") or "/bin/sh"
    async with serve(bench, bench.new_folder()) as daemon:
        ref = (await create(daemon.connect(), "Backlog"))["ref"]
        environment = bench.environment(**daemon.login())
        for _ in range(200):
            cards.append(time_ms(partial(run, [str(bench.binary), "card", ref], environment)))
            shells.append(time_ms(partial(run, [shell, "-c", "true"], environment)))
    return [
        relative("`relay card REF`", median(cards), "ms", ("`sh -c true`", median(shells)), 10),
        capped("The binary", bench.binary.stat().st_size / 2**20, "MiB", 30),
    ]
