"""Makes a board with a long past: one card is worked through the API, and the rest copy it."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

from bench import Bench
from boards import Json, create, flow, template
from daemon import serve
from protocol_runner import ProtocolRunner

NODES: list[Json] = [
    {"type": "agent", "run": "Implement {ref}."},
    {"type": "shell", "run": "make test"},
    {"type": "agent", "run": "Review {ref}."},
]
# With three attempts a card, the 30 days that Insights shows hold as many attempts as cards.
SPAN_MS = 90 * 24 * 3600 * 1000
IMPORTED_AT_ONCE = 5000
COMMON_WORD = "password"
RARE_WORD = "zeppelin"
TOPICS = [COMMON_WORD, "invoice", "upload", "session", "report"]
WORDS = ["".join(random.Random(seed).choices("abcdefghijklmnop", k=7)) for seed in range(5000)]


def text_of(number: int) -> Json:
    words = random.Random(number).choices(WORDS, k=40)
    title = f"Mend the {TOPICS[number % len(TOPICS)]} {' '.join(words[:3])}"
    return {"title": title, "description": " ".join(words[3:]), "stage": "Done"}


async def make(bench: Bench, cards: int) -> Path:
    folder = bench.new_folder()
    async with serve(bench, folder, template(flow("Work", "shared_clean", NODES))) as daemon:
        connection = daemon.connect()
        runner = ProtocolRunner(daemon, "only")
        await connection.call("PATCH", "/settings", {"default_agent": "Claude"})
        ref = (await create(connection, "To Work", f"Moor the {RARE_WORD}"))["ref"]
        await connection.call(
            "POST", f"/cards/{ref}/comments", {"body": "Keep the old form working."}
        )
        for node in NODES:
            spend = {"cost": 0.4, "tokens": 52_000} if node["type"] == "agent" else {}
            await runner.report(await runner.claim(), detail="It is done. " * 20, **spend)
        # The daemon must index the words: Python's SQLite may be too old for that table.
        for first in range(1, cards, IMPORTED_AT_ONCE):
            numbers = range(first, min(first + IMPORTED_AT_ONCE, cards))
            await connection.call(
                "POST", "/import", {"cards": [text_of(number) for number in numbers]}
            )
    with closing(sqlite3.connect(folder / "data/relay.db")) as database, database:
        copy_the_first_cards_past(database, cards)
    return folder


def copy_the_first_cards_past(database: sqlite3.Connection, cards: int) -> None:
    age = f"({cards} - card.id) * {SPAN_MS // cards}"

    def copy(table: str, **changed: str) -> None:
        names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
        values = [
            changed.get(name, f"model.{name} - {age}" if name.endswith("_at") else f"model.{name}")
            for name in names
        ]
        database.execute(f"CREATE TEMP TABLE model AS SELECT * FROM {table}")
        database.execute(
            f"INSERT INTO {table} SELECT {', '.join(values)} "
            "FROM cards AS card CROSS JOIN model WHERE card.id > 1"
        )
        database.execute("DROP TABLE model")

    attempts_before = f"(card.id - 1) * {len(NODES)}"
    database.execute("DELETE FROM timeline WHERE card_id > 1")
    copy("timeline", id="NULL", card_id="card.id")
    copy("runs", id="card.id", card_id="card.id", workspace_id="card.workspace_id")
    copy("attempts", id=f"model.id + {attempts_before}", run_id="card.id")
    copy(
        "jobs",
        number="NULL",
        attempt_id=f"model.attempt_id + {attempts_before}",
        id="lower(hex(randomblob(16)))",
        run_id="card.id",
        card_id="card.id",
        workspace_id="card.workspace_id",
    )
    database.execute(
        f"UPDATE cards AS card SET created_at = created_at - {age}, "
        f"status_since = status_since - {age} WHERE id > 1"
    )
    database.execute(
        "UPDATE attempt_totals "
        "SET attempts = attempts * :n, cost = cost * :n, tokens = tokens * :n",
        {"n": cards},
    )
