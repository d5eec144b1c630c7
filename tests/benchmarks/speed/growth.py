"""Whether ten times the input costs the daemon about ten times the CPU, and no more."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial

from bench import Bench
from boards import Json, create, flow, shell_chain
from daemon import Daemon, serve
from table import Line, amount, relative

BOARD = shell_chain("shared_clean", "true", 1)
TIMES_MOST, ROUNDS = 15, 3
PROSE = "Reject **empty** passwords, and say `why` on the form.\n\n"
UNCLOSED_MARKS = "*a [b ![c]( <d "


class Meter:
    """Keeps the least that each work has cost, since noise only adds."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon, self.wire = daemon, daemon.wire()
        self.cpu_ms: dict[str, float] = {}

    async def take(self, work: str, request: Awaitable[object]) -> None:
        before = self.daemon.cpu_ms()
        await request
        spent = self.daemon.cpu_ms() - before
        self.cpu_ms[work] = min(spent, self.cpu_ms.get(work, spent))

    async def import_cards(self, count: int) -> list[Json]:
        cards = [{"title": f"Mend part {number}", "stage": "Backlog"} for number in range(count)]
        imported: list[Json] = await self.wire.call("POST", "/import", {"cards": cards})
        return imported


async def nodes(meter: Meter, count: int, loops: bool) -> None:
    shape = "a flow with a loop at each node" if loops else "a chain of nodes"
    for number in range(ROUNDS):
        pushed = flow("Work", "shared_clean", [{"type": "shell", "run": f"echo {number}"}] * count)
        if loops:
            pushed["edges"] += [
                {"from": f"step{step}", "on": "failed", "to": f"step{step // 2}", "max_loops": 2}
                for step in range(count)
            ]
        await meter.take(f"pushing {shape}", meter.wire.call("PUT", "/flows/work", pushed))
        await meter.take(f"the page of {shape}", meter.wire.send("GET", "/flows/work"))


async def tasks(meter: Meter, count: int) -> None:
    added = {"tasks": [{"title": f"Mend part {number}"} for number in range(count)]}
    for _ in range(ROUNDS):
        path = f"/cards/{(await create(meter.wire, 'Backlog'))['ref']}"
        await meter.take("adding tasks", meter.wire.call("POST", f"{path}/tasks", added))
        await meter.take("the page of a card with tasks", meter.wire.send("GET", path))


async def description(meter: Meter, size: int, kind: str, piece: str) -> None:
    patch = {"description": piece * (size // len(piece))}
    for _ in range(ROUNDS):
        path = f"/cards/{(await create(meter.wire, 'Backlog'))['ref']}"
        await meter.take(f"writing {kind}", meter.wire.call("PATCH", path, patch))
        await meter.take(f"the page of a card with {kind}", meter.wire.send("GET", path))


async def an_import(meter: Meter, count: int) -> None:
    await meter.take("an import", meter.import_cards(count))


async def open_cards(meter: Meter, count: int) -> None:
    await meter.import_cards(count - ROUNDS)
    for _ in range(ROUNDS):
        # The page is drawn again only after a change.
        await create(meter.wire, "Backlog")
        await meter.take("the board page", meter.wire.send("GET", "/"))


async def blockers(meter: Meter, count: int) -> None:
    refs = [card["ref"] for card in await meter.import_cards(count)]
    # From the far end, so that only the measured links have a long chain behind them.
    for later in range(count - 1, 0, -1):
        await meter.wire.call("PATCH", f"/cards/{refs[later]}", {"depends_on": [refs[later - 1]]})
    for _ in range(ROUNDS):
        path = f"/cards/{(await create(meter.wire, 'Backlog'))['ref']}"
        link = meter.wire.call("PATCH", path, {"depends_on": refs[-1:]})
        await meter.take("adding to a chain of blockers", link)
        await meter.take("the board page with a chain of blockers", meter.wire.send("GET", "/"))


Case = Callable[[Meter, int], Awaitable[None]]
CASES: list[tuple[Case, int]] = [
    (partial(nodes, loops=False), 50),
    (partial(nodes, loops=True), 50),
    (tasks, 50),
    (partial(description, kind="prose", piece=PROSE), 100_000),
    (partial(description, kind="unclosed Markdown", piece=UNCLOSED_MARKS), 100_000),
    # Smaller than the others, so that the row still ends soon if depth costs its square.
    (partial(description, kind="nested quotes", piece=">"), 1000),
    (an_import, 1000),
    (open_cards, 100),
    (blockers, 100),
]


async def costs(bench: Bench, case: Case, size: int) -> dict[str, float]:
    async with serve(bench, bench.folder(), BOARD) as daemon:
        meter = Meter(daemon)
        await case(meter, size)
        return meter.cpu_ms


async def measure(bench: Bench) -> list[Line]:
    pairs: dict[str, tuple[float, float]] = {}
    for case, size in CASES:
        small, large = await costs(bench, case, size), await costs(bench, case, 10 * size)
        pairs |= {work: (small[work], large[work]) for work in small}
    for work, (less, more) in pairs.items():
        print(f"growth: {work}: {amount(less, 'ms')}, then {amount(more, 'ms')}", file=sys.stderr)
    worst = max(pairs, key=lambda work: pairs[work][1] / pairs[work][0])
    less, more = pairs[worst]
    work = f"CPU for ten times the input, worst of {len(pairs)}: {worst}"
    return [relative(work, more, "ms", ("a tenth of the input", less), TIMES_MOST)]
