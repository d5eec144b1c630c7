"""Whether ten times the input costs the daemon about ten times the CPU, and no more."""

import sys
from collections.abc import Awaitable, Callable
from functools import partial

from bench import Bench
from boards import Json, create, flow, shell_chain
from daemon import Daemon, serve
from table import Line, amount, relative

BOARD = shell_chain("shared_clean", "true", 1)
RATIO_MAX = 15
ROUNDS = 3
PROSE = "Reject **empty** passwords, and say `why` on the form.\n\n"
UNCLOSED_MARKS = "*a [b ![c]( <d "


class Meter:
    """Keeps the least that each work has cost, since noise only adds."""

    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.connection = daemon.connect()
        self.cpu_ms: dict[str, float] = {}

    async def measure(self, work: str, request: Awaitable[object]) -> None:
        before = self.daemon.cpu_ms()
        await request
        spent = self.daemon.cpu_ms() - before
        self.cpu_ms[work] = min(spent, self.cpu_ms.get(work, spent))

    async def new_card_path(self) -> str:
        card = await create(self.connection, "Backlog")
        return f"/cards/{card['ref']}"

    async def import_cards(self, count: int) -> list[Json]:
        cards = [{"title": f"Mend part {number}", "stage": "Backlog"} for number in range(count)]
        imported: list[Json] = await self.connection.call("POST", "/import", {"cards": cards})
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
        await meter.measure(f"pushing {shape}", meter.connection.call("PUT", "/flows/work", pushed))
        await meter.measure(f"the page of {shape}", meter.connection.send("GET", "/flows/work"))


async def tasks(meter: Meter, count: int) -> None:
    added = {"tasks": [{"title": f"Mend part {number}"} for number in range(count)]}
    for _ in range(ROUNDS):
        path = await meter.new_card_path()
        await meter.measure("adding tasks", meter.connection.call("POST", f"{path}/tasks", added))
        await meter.measure("the page of a card with tasks", meter.connection.send("GET", path))


async def description(meter: Meter, size: int, kind: str, piece: str) -> None:
    patch = {"description": piece * (size // len(piece))}
    for _ in range(ROUNDS):
        path = await meter.new_card_path()
        await meter.measure(f"writing {kind}", meter.connection.call("PATCH", path, patch))
        await meter.measure(f"the page of a card with {kind}", meter.connection.send("GET", path))


async def an_import(meter: Meter, count: int) -> None:
    await meter.measure("an import", meter.import_cards(count))


async def open_cards(meter: Meter, count: int) -> None:
    await meter.import_cards(count - ROUNDS)
    for _ in range(ROUNDS):
        # The page is drawn again only after a change.
        await create(meter.connection, "Backlog")
        await meter.measure("the board page", meter.connection.send("GET", "/"))


async def blockers(meter: Meter, count: int) -> None:
    refs = [card["ref"] for card in await meter.import_cards(count)]
    # From the far end, so that only the measured links have a long chain behind them.
    for later in range(count - 1, 0, -1):
        await meter.connection.call(
            "PATCH", f"/cards/{refs[later]}", {"depends_on": [refs[later - 1]]}
        )
    for _ in range(ROUNDS):
        path = await meter.new_card_path()
        link = meter.connection.call("PATCH", path, {"depends_on": refs[-1:]})
        await meter.measure("adding to a chain of blockers", link)
        await meter.measure(
            "the board page with a chain of blockers", meter.connection.send("GET", "/")
        )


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
    async with serve(bench, bench.new_folder(), BOARD) as daemon:
        meter = Meter(daemon)
        await case(meter, size)
        return meter.cpu_ms


async def measure(bench: Bench) -> list[Line]:
    pairs: dict[str, tuple[float, float]] = {}
    for case, size in CASES:
        small = await costs(bench, case, size)
        large = await costs(bench, case, 10 * size)
        pairs |= {work: (small[work], large[work]) for work in small}
    for work, (less, more) in pairs.items():
        print(f"growth: {work}: {amount(less, 'ms')}, then {amount(more, 'ms')}", file=sys.stderr)
    worst = max(pairs, key=lambda work: pairs[work][1] / pairs[work][0])
    less, more = pairs[worst]
    work = f"CPU for ten times the input, worst of {len(pairs)}: {worst}"
    return [relative(work, more, "ms", ("a tenth of the input", less), RATIO_MAX)]
