"""The command line: which rows to measure, and where."""

import argparse
import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import chains
import crowd
import footprint
import growth
import history
import landing
import projects
import real_nodes
import sandbox
from bench import Bench, Peer
from table import Line, render

ROWS: dict[str, Callable[[Bench], Awaitable[list[Line]]]] = {
    "hand-off": chains.hand_off,
    "throughput": chains.throughput,
    "next-node": real_nodes.next_node,
    "first-node": real_nodes.first_node,
    "sandbox": sandbox.start,
    "landing": landing.measure,
    "crate": projects.crate,
    "node": projects.node,
    "projects": projects.every_project,
    "crowd": crowd.measure,
    "history": history.measure,
    "growth": growth.measure,
    "idle": footprint.idle,
    "cli": footprint.command_line,
}
USUAL_ROWS = [row for row in ROWS if row != "projects"]
STUCK_AFTER_S = 600


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/benchmarks/speed",
        description="Measures Relay's speed and size, and prints a Markdown table. "
        "A missed target does not change the exit code.",
    )
    add = parser.add_argument
    add("binary", type=Path, help="a release build of relay, for Linux")
    rows = f"any of {', '.join(ROWS)} (default: all but projects)"
    add("rows", nargs="*", metavar="ROW", help=rows)
    add("--under", type=Path, default=Path("/var/tmp"), help="a folder on a real disk (/var/tmp)")
    add("--peer-handoff-ms", type=float, metavar="MS", help="another engine's median hand-off")
    add("--peer-steps", type=float, metavar="N", help="its steps a second")
    add("--peer-cpu-ms", type=float, metavar="MS", help="its CPU time a step")
    given = parser.parse_intermixed_args()
    for row in given.rows:
        if row not in ROWS:
            parser.error(f"there is no row {row}; choose from {', '.join(ROWS)}")
    if not given.binary.is_file():
        parser.error(f"{given.binary} is not a file")
    if not given.under.is_dir():
        parser.error(f"{given.under} is not a folder")
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", given.under], text=True).strip()
    if kind in ("tmpfs", "ramfs"):
        parser.error(f"{given.under} is in memory, where a sync costs nothing; give --under")
    return given


async def measure(bench: Bench, rows: list[str]) -> list[Line]:
    lines: list[Line] = []
    for row in rows:
        # One row's unwritten files would slow the next one's syncs.
        os.sync()
        began = time.monotonic()
        lines += await asyncio.wait_for(ROWS[row](bench), STUCK_AFTER_S)
        print(f"{row}: measured in {time.monotonic() - began:.0f} s", file=sys.stderr)
    return lines


def main() -> None:
    given = arguments()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    peer = Peer(given.peer_handoff_ms, given.peer_steps, given.peer_cpu_ms)
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="relay-speed-", dir=given.under.resolve()) as root:
        # A copy, since a build may replace the original during the run.
        binary = Path(shutil.copy(given.binary, Path(root, "relay")))
        bench = Bench(binary, Path(root), peer)
        lines = asyncio.run(measure(bench, given.rows or USUAL_ROWS))
        print(render(lines))
        cores = len(os.sched_getaffinity(0))
        print(f"\n{cores} cores; load average {load:.1f} at the start.", flush=True)
