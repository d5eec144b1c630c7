"""Shell nodes under a real runner, in a large repository."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import pairwise
from statistics import median

from bench import Bench, time_ms
from boards import create, shell_chain
from connection import Connection
from daemon import serve
from repository import Repository
from table import Line, relative, within

FILES = 10_000
ALLOWANCE_MS = 25
# This stands for `true`, and costs one more process, which counts against Relay.
STAMP = "date +began=%s%N"


@asynccontextmanager
async def board_with_runner(
    repository: Repository, run: str, steps: int
) -> AsyncIterator[Connection]:
    bench = repository.bench
    async with serve(bench, bench.new_folder(), shell_chain("exclusive", run, steps)) as daemon:
        with repository.runner(daemon):
            connection = daemon.connect()
            while not await connection.call("GET", "/runners"):
                await asyncio.sleep(0.05)
            yield connection


async def logs_of_a_card(connection: Connection) -> bytes:
    """Makes a card, and returns its logs once it is done."""
    ref = (await create(connection, "To Work"))["ref"]
    while True:
        card = await connection.call("GET", f"/cards/{ref}?wait=25")
        if card["done"]:
            break
        if card["status"] in ("failed", "needs_input"):
            raise RuntimeError(await connection.call("GET", f"/cards/{ref}/diagnosis"))
    return await connection.send("GET", f"/api/cards/{ref}/logs")


async def stamps_of_a_card(connection: Connection, steps: int) -> list[float]:
    """When each node of a new card began, in milliseconds since it was sent."""
    sent = time.time_ns()
    logs = await logs_of_a_card(connection)
    stamps = sorted((int(stamp) - sent) / 1e6 for stamp in re.findall(rb"began=(\d+)", logs))
    if len(stamps) != steps:
        raise RuntimeError(f"{steps} nodes left {len(stamps)} stamps: {logs[:500]!r}")
    return stamps


async def next_node(bench: Bench) -> list[Line]:
    steps = 60
    repository = Repository(bench, FILES)
    async with board_with_runner(repository, STAMP, steps) as connection:
        stamps = await stamps_of_a_card(connection, steps)
    took = median(later - earlier for earlier, later in pairwise(stamps))
    status = median(time_ms(partial(repository.git, "status", "--porcelain")) for _ in range(21))
    work = f"One shell node to the next, real runner, {FILES:,} files"
    return [within(work, took, ("`git status`", status), ALLOWANCE_MS)]


async def first_node(bench: Bench) -> list[Line]:
    repository = Repository(bench, FILES)
    starts = []
    adds = []
    async with board_with_runner(repository, STAMP, 1) as connection:
        for number in range(5):
            os.sync()
            add = ["worktree", "add", "-b", f"floor-{number}", str(bench.new_folder())]
            adds.append(time_ms(partial(repository.git, *add)))
            os.sync()
            starts += await stamps_of_a_card(connection, 1)
            # The runner is removing the card's tree, which would slow what comes next.
            await asyncio.sleep(1)
    work = f"A card's first node starting, {FILES:,} files"
    return [relative(work, median(starts), "ms", ("`git worktree add`", median(adds)), 2.5)]
