"""Lands a queue of approved cards, each of which is rebased and tested again."""

import shlex
from functools import partial

from bench import Bench, time_ms
from repository import Repository
from table import Line, relative
from trial import Trial

CARDS = 20
FILES = 1000
SUITE_S = 5


def approve_and_land(trial: Trial, cards: list[str]) -> None:
    for card in cards:
        trial.run("relay", f"relay approve {card}")
    for card in cards:
        trial.wait_for_landing(card)


async def measure(bench: Bench) -> list[Line]:
    trial = Trial(bench, str(Repository(bench, FILES).path), "main")
    suite = f"sleep {SUITE_S}"
    # Only landing is timed, so the suite that the cards pass on their way to review takes no time.
    with trial.up("--verify", "test -d src"):
        change = 'echo "value = 1" > "src/$RELAY_REF.py" && git add src && git commit -qm Change'
        cards = [trial.create(change) for _ in range(CARDS)]
        for card in cards:
            trial.wait_for_review(card)
        trial.run("relay", f"relay settings verify_command {shlex.quote(suite)}")
        took_s = time_ms(partial(approve_and_land, trial, cards)) / 1000
    landed = trial.run("relay", "git -C ../relay.git ls-tree --name-only main src/")
    missing = [card for card in cards if f"src/{card}.py" not in landed]
    if missing:
        raise RuntimeError(f"{', '.join(missing)} did not reach the remote.")
    work = f"{CARDS} approved cards landing, with a suite of {SUITE_S} s"
    return [relative(work, took_s, "s", (f"{CARDS} runs of the suite", CARDS * SUITE_S), 1.2)]
