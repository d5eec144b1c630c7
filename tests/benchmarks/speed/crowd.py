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
from crowd_load import Load
from daemon import serve
from repository import Repository
from tab import Tab
from table import Line, capped, plain
from wire import Wire

RUNNERS, TABS, AGENTS, WAITING_CARDS, ROUNDS = 100, 50, 20, 30, 8
# A slow machine gets fewer rounds, since an attempt's log is full after about a minute.
ROUNDS_END_MS = 25_000
AGENT = {"type": "agent", "run": "Work on {ref}."}
# Only the real runner has an exclusive slot, so the cards to be cancelled go to it.
BOARD = template(flow("Work", "shared_clean", [AGENT]), flow("Real", "exclusive", [AGENT]))


async def set_up_the_agent(bench: Bench, wire: Wire) -> None:
    script = shutil.copy(loud_agent.__file__, bench.folder())
    harness = {"key": "loud", "command": shlex.join([sys.executable, str(script)])}
    await wire.call("PUT", "/harnesses/loud", harness)
    await wire.call("PUT", "/agents/Loud", {"harness": "loud"})
    await wire.call("PATCH", "/settings", {"default_agent": "Loud"})


async def move_ms(wire: Wire, tabs: list[Tab], card: Json, stage: Json) -> float:
    for tab in tabs:
        tab.expect(card["id"], stage["id"])
    began = now_ms()
    await wire.call("POST", f"/cards/{card['ref']}/move", {"stage": stage["name"]})
    await until(lambda: all(tab.saw_it_at for tab in tabs), "the tabs to show a move")
    return max(tab.saw_it_at or 0 for tab in tabs) - began


async def cancel_ms(wire: Wire, ref: str, notes: Path) -> float:
    began, stopped = time.time() * 1000, notes / f"{ref}.stopped"
    await wire.call("POST", f"/cards/{ref}/cancel", {})
    await until(stopped.exists, "the agent to be stopped")
    return float(stopped.read_text()) - began


async def measure(bench: Bench) -> list[Line]:
    repository, moves, cancels = Repository(bench, 10), [], []
    async with serve(bench, bench.folder(), BOARD) as daemon:
        wire, load = daemon.wire(), Load(daemon)
        await set_up_the_agent(bench, wire)
        backlog = next(s for s in await wire.call("GET", "/stages") if s["name"] == "Backlog")
        cards = [await create(wire, "Ideas") for _ in range(WAITING_CARDS)]
        with repository.runner(daemon):
            try:
                for number in range(RUNNERS - 1):
                    load.add_runner(f"runner-{number}")
                for _ in range(AGENTS - 1):
                    await create(wire, "To Work")
                await until(lambda: load.agents >= AGENTS - 1, "the agents to start")
                tabs = [load.add_tab() for _ in range(TABS)]
                began, logged_before = now_ms(), load.logged_bytes
                for card in cards[:ROUNDS]:
                    ref = (await create(wire, "To Real"))["ref"]
                    await until((repository.cache / f"{ref}.started").exists, "the real agent")
                    await asyncio.sleep(0.7)
                    moves.append(await move_ms(wire, tabs, card, backlog))
                    await asyncio.sleep(0.3)
                    cancels.append(await cancel_ms(wire, ref, repository.cache))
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
