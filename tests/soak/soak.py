"""One run, from setting up to the summary."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGTERM

from board_api import NoAnswer, daemon_answers
from checker import check
from cluster import Cluster
from controls import missed_real_problems
from evidence import final_board, gather
from faults import Faults
from forgeries import missed_forgeries
from leftovers import leftovers
from people import Person
from plan import plan_cards
from summary import print_cards, print_faults, save_the_cards
from system import wait_until

# Faults pause when no card has landed for this long, so that "stuck" never means "unlucky".
CALM_AFTER_S = 60
STUCK_AFTER_S = CALM_AFTER_S + 180
TIDY_WITHIN_S = 120
REPORT_EVERY_S = 60
FREE_DISK_MIN_BYTES = 2 << 30


def soak(binary: Path, cards: int, seed: int, gap_s: float, keep: bool) -> bool:
    """Runs the soak, prints its summary, and returns whether it found nothing wrong."""
    began = time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="relay-soak-")).resolve()
    print(f"Soaking {cards} cards with --seed {seed}, in {folder}", flush=True)
    cluster = Cluster(binary, folder)
    person = Person(plan_cards(cards, seed))
    faults = Faults(cluster, seed, gap_s)
    try:
        reason_to_give_up = work(cluster, person, faults)
    finally:
        faults.stop()

    # Looked for before the stop too, which would hide what only a restart clears away.
    left_while_running = leftovers_once_settled(cluster)
    # A runner hears of a landing elsewhere within eight heartbeats, and then deletes its branch.
    wait_until(lambda: cluster.belongings() == cluster.belongings_at_the_start, TIDY_WITHIN_S, 0.5)
    board = final_board()
    histories = save_the_cards(folder / "cards", list(board))
    for service in cluster.services:
        service.end(SIGTERM)
    left = sorted({*left_while_running, *leftovers_once_settled(cluster)})

    evidence = gather(cluster, person, board, left)
    findings = [
        *([f"gave up: {reason_to_give_up}"] if reason_to_give_up else []),
        *check(evidence),
        *(f"sent back: {note}" for note in histories.other_returns),
        *(crash for service in cluster.services for crash in service.crashes),
        *(f"no fault hit any {part}" for part in faults.parts_never_hit()),
    ]
    print_faults(faults.injected, cluster)
    print_cards(person, evidence, histories)
    if not findings:
        missed = missed_forgeries(evidence) + missed_real_problems(evidence, cluster, person)
        findings = [f"the checker is blind to: {name}" for name in missed]

    print(f"Time: {time.monotonic() - began:.0f} s")
    print(f"Findings: {len(findings)}", *findings, sep="\n  ")
    if findings or keep:
        print(f"The logs, records, faults and cards are in {folder}")
    else:
        shutil.rmtree(folder)
    return not findings


def work(cluster: Cluster, person: Person, faults: Faults) -> str | None:
    """Injects faults and acts as the person until every card is done, or says why it gave up."""
    to_go = person.cards_to_go()
    progressed_at = time.monotonic()
    reported_at = time.monotonic()
    while to_go:
        quiet_s = time.monotonic() - progressed_at
        if quiet_s >= STUCK_AFTER_S:
            return f"no card has landed for {STUCK_AFTER_S} s"
        if shutil.disk_usage(cluster.folder).free < FREE_DISK_MIN_BYTES:
            return "the disk is nearly full"
        if quiet_s < CALM_AFTER_S or faults.untried:
            faults.start_one_if_due()
        for service in cluster.services:
            service.restart_if_crashed()
        with suppress(NoAnswer):
            person.look_at_the_board(may_finish=not faults.untried)
        if person.cards_to_go() < to_go:
            to_go = person.cards_to_go()
            progressed_at = time.monotonic()
        if time.monotonic() - reported_at >= REPORT_EVERY_S:
            reported_at = time.monotonic()
            print(f"{to_go} cards to go, after {faults.injected.total()} faults", flush=True)
        time.sleep(0.3)
    return None


def leftovers_once_settled(cluster: Cluster) -> list[str]:
    """Gives the services time to tidy up, and returns what they still leave."""

    def left() -> list[str]:
        running = [service.process.pid for service in cluster.services if service.should_run]
        sweepers = [pid for runner in cluster.runners for pid in runner.sweepers()]
        return leftovers(cluster, but_for=running + sweepers)

    if cluster.daemon.should_run:
        wait_until(daemon_answers, TIDY_WITHIN_S)
    return [] if wait_until(lambda: not left(), TIDY_WITHIN_S, 0.5) else left()
