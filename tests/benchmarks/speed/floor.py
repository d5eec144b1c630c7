"""What this machine needs for the parts that Relay cannot do without, as medians."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

from bench import time_ms

ECHO = "import os\nwhile byte := os.read(0, 1): os.write(0, byte)"


def commit_ms(folder: Path) -> float:
    with closing(sqlite3.connect(folder / "floor.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        database.execute("CREATE TABLE notes (text TEXT)")
        # Enough for the log to be reused, as a daemon's is: a file that grows syncs more slowly.
        return median(
            time_ms(lambda: database.execute("INSERT INTO notes VALUES (?)", ["x" * 200]))
            for _ in range(4000)
        )


def round_trip_ms() -> float:
    with socket.create_server(("127.0.0.1", 0)) as server:
        near = socket.create_connection(server.getsockname())
        far = server.accept()[0]
    with far, subprocess.Popen([sys.executable, "-c", ECHO], stdin=far.fileno()), near:

        def round_trip() -> None:
            near.send(b".")
            if not near.recv(1):
                raise ConnectionError("the echo process has gone")

        return median(time_ms(round_trip) for _ in range(5000))
