"""What the sandbox adds to the start of a command, and to a test suite."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from bench import Bench, time_ms
from connection import Connection
from real_nodes import board_with_runner, logs_of_a_card
from repository import Repository
from table import Line, relative, within
from trial import Trial

ALLOWANCE_MS = 5
CARDS = 5
STARTS_FOR_A_CARD = 40
SUITE_RUNS = 9


def repository_with_a_filter(bench: Bench, confine: bool) -> Repository:
    """A shell node's git has the runner start each filter, just as it starts any other command."""
    repository = Repository(bench, 1, confine=confine)
    repository.git("config", "filter.probe.clean", "true")
    repository.git("config", "filter.probe.required", "true")
    repository.git("config", "filter.probe.smudge", "cat")
    (repository.path / ".git/info").mkdir(exist_ok=True)
    (repository.path / ".git/info/attributes").write_text("probe filter=probe\n")
    return repository


async def times_of_a_card(connection: Connection) -> list[float]:
    logs = await logs_of_a_card(connection)
    times = [float(took) for took in re.findall(rb"took=([\d.]+)", logs)]
    if len(times) != STARTS_FOR_A_CARD:
        raise RuntimeError(f"the node timed {len(times)} starts: {logs[:500]!r}")
    return times


async def start(bench: Bench) -> list[Line]:
    timer = [sys.executable, "-B", str(Path(__file__).with_name("timer.py"))]
    filter_a_file = ["git", "hash-object", "--path=probe", os.devnull]
    node = shlex.join([*timer, str(STARTS_FOR_A_CARD), *filter_a_file])
    inside = []
    outside = []
    async with (
        board_with_runner(repository_with_a_filter(bench, confine=True), node, 1) as confined,
        board_with_runner(repository_with_a_filter(bench, confine=False), node, 1) as unconfined,
    ):
        # In turns, so that the machine's noise falls on both.
        for _ in range(CARDS):
            inside += await times_of_a_card(confined)
            outside += await times_of_a_card(unconfined)
    without = ("with the sandbox off", median(outside))
    return [within("Starting a command in the sandbox", median(inside), without, ALLOWANCE_MS)]


@contextmanager
def shell(trial: Trial, clone: str, *before: str) -> Iterator[subprocess.Popen[str]]:
    """A shell that stays open, so that its tree stays warm. A gate has `CI` set, and so has this."""
    with subprocess.Popen(
        [*before, "sh"],
        cwd=trial.folder / clone,
        env={**trial.environment, "CI": "true"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        yield process


def run_in(process: subprocess.Popen[str], script: str) -> None:
    assert process.stdin and process.stdout
    process.stdin.write(f"({script}) < /dev/null; printf '\\nexit code %s\\n' $?\n")
    process.stdin.flush()
    output = []
    for line in process.stdout:
        output.append(line)
        if line.startswith("exit code "):
            break
    if output[-1:] != ["exit code 0\n"]:
        raise RuntimeError(f"`{script}` failed: {''.join(output)[-1000:]}")


def suite(trial: Trial, work: str, script: str) -> Line:
    """Times a script under `relay sandbox` and in the person's clone, in turns."""
    inside = []
    outside = []
    with (
        shell(trial, "relay", "relay", "sandbox", "--") as confined,
        shell(trial, "person") as unconfined,
    ):
        # The first of each warms the caches, and is not counted.
        for _ in range(SUITE_RUNS + 1):
            inside.append(time_ms(partial(run_in, confined, script)))
            outside.append(time_ms(partial(run_in, unconfined, script)))
    return relative(work, median(inside[1:]), "ms", ("outside", median(outside[1:])), 1.05)
