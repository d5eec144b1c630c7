"""How soon a cancel and a move arrive while many runners, tabs and agents are at work."""

import asyncio
import shlex
import shutil
import sys
import time
from pathlib import Path

import loud_agent
from bench import Bench, now_ms, until
from boards import Json, create, flow, template
from connection import Connection
from crowd_load import Load
from daemon import serve
from repository import Repository
from tab import Tab
from table import Line, capped, plain

RUNNERS = 100
TABS = 50
AGENTS = 20
WAITING_CARDS = 30
ROUNDS = 8
# A slow machine gets fewer rounds, since an attempt's log is full after about a minute.
ROUNDS_END_MS = 25_000
AGENT = {"type": "agent", "run": "Work on {ref}."}
# Only the real runner has an exclusive slot, so the cards to be cancelled go to it.
BOARD = template(flow("Work", "shared_clean", [AGENT]), flow("Real", "exclusive", [AGENT]))


async def set_up_the_agent(bench: Bench, connection: Connection) -> None:
    script = shutil.copy(loud_agent.__file__, bench.new_folder())
    harness = {"key": "loud", "command": shlex.join([sys.executable, str(script)])}
    await connection.call("PUT", "/harnesses/loud", harness)
    await connection.call("PUT", "/agents/Loud", {"harness": "loud"})
    await connection.call("PATCH", "/settings", {"default_agent": "Loud"})


async def move_ms(connection: Connection, tabs: list[Tab], card: Json, stage: Json) -> float:
    for tab in tabs:
        tab.expect(card["id"], stage["id"])
    began = now_ms()
    await connection.call("POST", f"/cards/{card['ref']}/move", {"stage": stage["name"]})
    await until(lambda: all(tab.saw_it_at for tab in tabs), "the tabs to show a move")
    return max(tab.saw_it_at or 0 for tab in tabs) - began


async def cancel_ms(connection: Connection, ref: str, notes: Path) -> float:
    stopped = notes / f"{ref}.stopped"
    began = time.time() * 1000
    await connection.call("POST", f"/cards/{ref}/cancel", {})
    await until(stopped.exists, "the agent to be stopped")
    return float(stopped.read_text()) - began


async def measure(bench: Bench) -> list[Line]:
    repository = Repository(bench, 10)
    moves = []
    cancels = []
    async with serve(bench, bench.new_folder(), BOARD) as daemon:
        connection = daemon.connect()
        load = Load(daemon)
        await set_up_the_agent(bench, connection)
        stages = await connection.call("GET", "/stages")
        backlog = next(stage for stage in stages if stage["name"] == "Backlog")
        cards = [await create(connection, "Ideas") for _ in range(WAITING_CARDS)]
        with repository.runner(daemon):
            try:
                for number in range(RUNNERS - 1):
                    load.add_runner(f"runner-{number}")
                for _ in range(AGENTS - 1):
                    await create(connection, "To Work")
                await until(lambda: load.agents >= AGENTS - 1, "the agents to start")
                tabs = [load.add_tab() for _ in range(TABS)]
                began = now_ms()
                logged_before = load.logged_bytes
                for card in cards[:ROUNDS]:
                    ref = (await create(connection, "To Real"))["ref"]
                    await until((repository.cache / f"{ref}.started").exists, "the real agent")
                    await asyncio.sleep(0.7)
                    moves.append(await move_ms(connection, tabs, card, backlog))
                    await asyncio.sleep(0.3)
                    cancels.append(await cancel_ms(connection, ref, repository.cache))
                    if now_ms() - began > ROUNDS_END_MS:
                        break
                rate = (load.logged_bytes - logged_before) / (now_ms() - began) / 1000
                peak = daemon.memory_mib("VmHWM")
            finally:
                load.stop()
    crowd = f"{RUNNERS} runners, {TABS} tabs, {AGENTS} agents"
    worst = f"worst of {len(moves)}"
    return [
        capped(f"{crowd}: a cancel reaches the process, {worst}", max(cancels), "ms", 500),
        capped(f"There, a move reaches every tab, {worst}", max(moves), "ms", 500),
        capped("There, failed requests", load.failures, "", 0),
        capped("There, the daemon's peak memory", peak, "MiB", 150),
        plain("There, log taken from each simulated agent", rate / (AGENTS - 1), "MB/s"),
    ]
