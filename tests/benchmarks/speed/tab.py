"""The requests of a tab that shows the board, as in src/web/scripts/live.js and changes.js.

Tabs in one browser share a wait for changes. Each of these has its own, which is the most work.
"""

import asyncio

from bench import now_ms
from daemon import Daemon

HEAVY_MS = 250
TICK_MS = 2000
PAUSE_AFTER_A_CHANGE_MS = 100


class Tab:
    def __init__(self, daemon: Daemon) -> None:
        self.changes = daemon.connect()
        self.pages = daemon.connect()
        self.is_stale = asyncio.Event()
        self.page = b""
        self.lane = b""
        self.card = b""
        self.saw_it_at: float | None = None

    def expect(self, card_id: int, stage_id: int) -> None:
        """Has `saw_it_at` record when the page first shows this card in this stage."""
        self.lane = b'id="lane-%d"' % stage_id
        self.card = b'id="card-%d"' % card_id
        self.saw_it_at = None

    async def watch(self) -> None:
        revision = 0
        while True:
            latest = (await self.changes.call("GET", f"/changes?after={revision}"))["revision"]
            if latest != revision:
                self.is_stale.set()
            revision = latest
            await asyncio.sleep(PAUSE_AFTER_A_CHANGE_MS / 1000)

    async def tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_MS / 1000)
            if b"data-running" in self.page:
                self.is_stale.set()

    async def refresh(self) -> None:
        while True:
            await self.is_stale.wait()
            self.is_stale.clear()
            began = now_ms()
            self.page = await self.pages.send("GET", "/")
            took = now_ms() - began
            if self.lane and self.saw_it_at is None and self.shows_the_card():
                self.saw_it_at = now_ms()
            if self.is_stale.is_set() and took > HEAVY_MS:
                await asyncio.sleep(min(3 * took, TICK_MS) / 1000)

    def shows_the_card(self) -> bool:
        start = self.page.index(self.lane)
        return self.card in self.page[start : self.page.index(b"</ol>", start)]
