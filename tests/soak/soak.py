"""One run, from setting up to the summary."""

import json
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from signal import SIGTERM

from checker import check
from cluster import Cluster, NoAnswer, api, daemon_answers
from evidence import final_board, gather, leftovers
from faults import Faults
from people import REJECTION, Person, words_of
from self_checks import missed_forgeries, missed_plants
from system import comes_true

# Faults pause when no card has landed for this long, so that "stuck" never means "unlucky".
CALM_AFTER_S = 60
STUCK_AFTER_S = CALM_AFTER_S + 180
TIDY_WITHIN_S = 60


def soak(binary: Path, cards: int, seed: int, gap_s: float, keep: bool) -> bool:
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="relay-soak-")).resolve()
    print(f"Soaking {cards} cards with --seed {seed}, in {folder}", flush=True)
    cluster = Cluster(binary, folder)
    person, faults = Person(cards, seed), Faults(cluster, seed, gap_s)
    try:
        work(cluster, person, faults)
    finally:
        faults.heal()

    comes_true(daemon_answers, TIDY_WITHIN_S)
    services = [service.process.pid for service in cluster.services]
    comes_true(lambda: not leftovers(cluster, but_for=services), TIDY_WITHIN_S)
    # Looked for before the stop too, which would hide what only a restart clears away.
    left, board = leftovers(cluster, but_for=services), final_board()
    outcomes, returns = save_the_cards(folder / "cards", [*board])
    for service in cluster.services:
        service.end(SIGTERM)
    left = sorted({*left, *leftovers(cluster, but_for=[])})

    evidence = gather(cluster, person, board, left)
    conflicts = [note for note in returns if "The card conflicts with" in note]
    findings = [
        *check(evidence),
        *person.surprises,
        *(f"sent back: {note}" for note in returns if note not in conflicts),
        *(death for service in cluster.services for death in service.deaths),
    ]
    if not findings:
        missed = missed_forgeries(evidence) + missed_plants(evidence, cluster)
        findings = [f"the checker is blind to: {name}" for name in missed]

    print(f"Faults: {faults.injected.total()}")
    for kind, count in sorted(faults.injected.items()):
        print(f"{count:7} {kind}")
    print(f"Cards: {cards}, with {len(evidence.history)} landings")
    print(f"Sent back: {len(person.rejected)} rejected, {len(conflicts)} in conflict")
    by_outcome = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    print(f"Attempts: {outcomes.total()} ({by_outcome})")
    events = Counter(record.event for record in evidence.records)
    print(f"Agents, tests and hooks cut short: {events['start'] - events['end']}")
    print(f"Human retries after three lost attempts: {person.retries}")
    print(f"Time: {time.monotonic() - began:.0f} s")
    print(f"Findings: {len(findings)}", *findings, sep="\n  ")
    if findings or keep:
        print(f"The logs, records, faults and cards are in {folder}")
    else:
        shutil.rmtree(folder)
    return not findings


def work(cluster: Cluster, person: Person, faults: Faults) -> None:
    """Until every card is done, or none has been for too long."""
    remaining, progressed_at = len(person.cards), time.monotonic()
    while remaining and (quiet_s := time.monotonic() - progressed_at) < STUCK_AFTER_S:
        if quiet_s < CALM_AFTER_S or faults.untried:
            faults.start_one_if_due()
        for service in cluster.services:
            service.revive()
        with suppress(NoAnswer):
            if (now := person.attend(may_finish=not faults.untried)) < remaining:
                if (now - 1) // 50 < (remaining - 1) // 50:
                    print(f"{now} cards to go, {faults.injected.total()} faults", flush=True)
                remaining, progressed_at = now, time.monotonic()
        time.sleep(0.2)


def save_the_cards(folder: Path, refs: list[str]) -> tuple[Counter[str], list[str]]:
    """Gives their attempts by outcome, and the notes with which Relay itself sent any back."""
    folder.mkdir()
    outcomes: Counter[str] = Counter()
    returns = []
    for ref in refs:
        card = {**api(f"/cards/{ref}"), "runs": api(f"/cards/{ref}/runs")}
        (folder / f"{ref}.json").write_text(json.dumps(card, indent=2))
        for run in card["runs"]:
            outcomes.update(each["outcome"] or "unfinished" for each in run["node_executions"])
        notes = [words_of(each) for each in card["timeline"] if each["type"] == "changes_requested"]
        returns += [f"{ref}: {note}" for note in notes if note != REJECTION]
    return outcomes, returns
