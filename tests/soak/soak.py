"""One run, from setting up to the summary."""

import json
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from signal import SIGTERM

from checker import check
from cluster import Cluster, NoAnswer, api, daemon_answers
from evidence import Card, Evidence, final_board, gather, leftovers
from faults import Faults
from people import REJECTION, Person, text_of
from self_checks import missed_forgeries, missed_real_problems
from system import wait_until

# Faults pause when no card has landed for this long, so that "stuck" never means "unlucky".
CALM_AFTER_S = 60
STUCK_AFTER_S = CALM_AFTER_S + 180
TIDY_WITHIN_S = 60


@dataclass
class CardHistories:
    """What the cards' runs and timelines say, taken together."""

    outcomes: Counter[str] = field(default_factory=Counter)
    # The notes with which Relay itself sent cards back.
    conflicts: list[str] = field(default_factory=list)
    other_returns: list[str] = field(default_factory=list)


def soak(binary: Path, cards: int, seed: int, gap_s: float, keep: bool) -> bool:
    """Runs the soak, prints its summary, and returns whether it found nothing wrong."""
    began = time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="relay-soak-")).resolve()
    print(f"Soaking {cards} cards with --seed {seed}, in {folder}", flush=True)
    cluster = Cluster(binary, folder)
    person = Person(cards, seed)
    faults = Faults(cluster, seed, gap_s)
    try:
        work(cluster, person, faults)
    finally:
        faults.stop()

    # Looked for before the stop too, which would hide what only a restart clears away.
    left_while_running = leftovers_once_settled(cluster)
    board = final_board()
    histories = save_the_cards(folder / "cards", board)
    for service in cluster.services:
        service.end(SIGTERM)
    left = sorted({*left_while_running, *leftovers(cluster, but_for=[])})

    evidence = gather(cluster, person, board, left)
    findings = [
        *check(evidence),
        *person.unexpected_stops,
        *(f"sent back: {note}" for note in histories.other_returns),
        *(crash for service in cluster.services for crash in service.crashes),
        *(f"no fault hit any {part}" for part in faults.parts_never_hit()),
    ]
    if not findings:
        missed = missed_forgeries(evidence) + missed_real_problems(evidence, cluster)
        findings = [f"the checker is blind to: {name}" for name in missed]

    print_figures(faults, person, evidence, histories)
    print(f"Time: {time.monotonic() - began:.0f} s")
    print(f"Findings: {len(findings)}", *findings, sep="\n  ")
    if findings or keep:
        print(f"The logs, records, faults and cards are in {folder}")
    else:
        shutil.rmtree(folder)
    return not findings


def work(cluster: Cluster, person: Person, faults: Faults) -> None:
    """Injects faults and acts as the person, until every card is done or progress has stopped."""
    remaining = len(person.cards)
    progressed_at = time.monotonic()
    while remaining:
        quiet_s = time.monotonic() - progressed_at
        if quiet_s >= STUCK_AFTER_S:
            return
        if quiet_s < CALM_AFTER_S or faults.untried:
            faults.start_one_if_due()
        for service in cluster.services:
            service.restart_if_crashed()
        with suppress(NoAnswer):
            not_done = person.handle_waiting_cards(may_finish=not faults.untried)
            if not_done < remaining:
                passed_a_fifty = (not_done - 1) // 50 < (remaining - 1) // 50
                if passed_a_fifty:
                    print(f"{not_done} cards to go, {faults.injected.total()} faults", flush=True)
                remaining = not_done
                progressed_at = time.monotonic()
        time.sleep(0.2)


def leftovers_once_settled(cluster: Cluster) -> list[str]:
    """Gives the running services time to tidy up, and returns what they still leave."""
    wait_until(daemon_answers, TIDY_WITHIN_S)
    services = [service.process.pid for service in cluster.services]
    wait_until(lambda: not leftovers(cluster, but_for=services), TIDY_WITHIN_S)
    return leftovers(cluster, but_for=services)


def save_the_cards(folder: Path, board: dict[str, Card]) -> CardHistories:
    """Writes each card to a file with its runs, and sums up what happened to them."""
    folder.mkdir()
    histories = CardHistories()
    for ref in board:
        card = {**api(f"/cards/{ref}"), "runs": api(f"/cards/{ref}/runs")}
        (folder / f"{ref}.json").write_text(json.dumps(card, indent=2))
        for run in card["runs"]:
            for attempt in run["node_executions"]:
                histories.outcomes[attempt["outcome"] or "unfinished"] += 1
        for entry in card["timeline"]:
            if entry["type"] != "changes_requested":
                continue
            note = text_of(entry)
            if "The card conflicts with" in note:
                histories.conflicts.append(f"{ref}: {note}")
            elif note != REJECTION:
                histories.other_returns.append(f"{ref}: {note}")
    return histories


def print_figures(
    faults: Faults, person: Person, evidence: Evidence, histories: CardHistories
) -> None:
    print(f"Faults: {faults.injected.total()}")
    for kind, count in sorted(faults.injected.items()):
        print(f"{count:7} {kind}")
    print(f"Cards: {len(person.cards)}, with {len(evidence.history)} landings")
    print(f"Sent back: {len(person.rejected)} rejected, {len(histories.conflicts)} in conflict")
    outcomes = histories.outcomes
    by_outcome = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    print(f"Attempts: {outcomes.total()} ({by_outcome})")
    events = Counter(record.event for record in evidence.records)
    print(f"Agents, tests and hooks cut short: {events['start'] - events['end']}")
    print(f"Human retries after three lost attempts: {person.retries}")
