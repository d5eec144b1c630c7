"""Saves each card's history, and prints the figures of a run."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from board_api import api, text_of
from cluster import Cluster
from evidence import Evidence
from people import Person


@dataclass
class CardHistories:
    """What the cards' runs and timelines say, taken together."""

    outcomes: Counter[str] = field(default_factory=Counter)
    entry_types: Counter[str] = field(default_factory=Counter)
    # The notes with which Relay itself sent cards back.
    conflicts: list[str] = field(default_factory=list)
    other_returns: list[str] = field(default_factory=list)


def save_the_cards(folder: Path, refs: list[str]) -> CardHistories:
    """Writes each card to a file with its runs, and sums up what happened to them."""
    folder.mkdir()
    histories = CardHistories()
    for ref in refs:
        card = {**api(f"/cards/{ref}"), "runs": api(f"/cards/{ref}/runs")}
        (folder / f"{ref}.json").write_text(json.dumps(card, indent=2))
        for run in card["runs"]:
            for attempt in run["node_executions"]:
                histories.outcomes[attempt["outcome"] or "unfinished"] += 1
        for entry in card["timeline"]:
            histories.entry_types[entry["type"]] += 1
            if entry["type"] != "changes_requested" or entry["author"]["type"] == "user":
                continue
            note = text_of(entry)
            if "conflicts with" in note:
                histories.conflicts.append(f"{ref}: {note}")
            else:
                histories.other_returns.append(f"{ref}: {note}")
    return histories


def print_faults(injected: Counter[str], cluster: Cluster) -> None:
    print(f"Faults: {injected.total()}")
    for kind, count in sorted(injected.items()):
        print(f"{count:7} {kind}")
    transfers = Counter(each for runner in cluster.runners for each in runner.link.transfers)
    print(f"Git requests over the links: {by_count(transfers)}")


def print_cards(person: Person, evidence: Evidence, histories: CardHistories) -> None:
    cards = person.cards.values()
    kinds = {
        "stacked": sum(card.plan.is_stacked for card in cards),
        "picked": sum(card.picked is not None for card in cards),
        "reverted": sum(card.revert is not None for card in cards),
        "rejected": sum(card.rejected_sha is not None for card in cards),
        "careless": sum(card.plan.is_careless for card in cards),
    }
    events = Counter(record.event for record in evidence.records)
    print(f"Cards: {len(cards)} ({by_count(Counter(kinds))})")
    print(f"Landings: {by_count(Counter(commit.repo for commit in evidence.history))}")
    print(f"Restacks: {histories.entry_types['restacked']}")
    print(f"Sent back for a conflict: {len(histories.conflicts)}")
    print(f"Attempts: {histories.outcomes.total()} ({by_count(histories.outcomes)})")
    print(f"Agents, tests and hooks: {events['start']}, of which {events['end']} ran to their end")
    print(f"Probes refused: {events['refused']}")


def by_count(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
