"""Checks the evidence of a run. Git and the nodes' records are the truth; the board must agree."""

from collections import defaultdict
from collections.abc import Iterator

from evidence import Evidence, Record


def check(evidence: Evidence) -> list[str]:
    return [
        *each_card_lands_once(evidence),
        *each_commit_is_tested_and_approved(evidence),
        *no_nodes_overlap(evidence.records),
        *(f"left behind: {thing}" for thing in evidence.leftovers),
    ]


def each_card_lands_once(evidence: Evidence) -> Iterator[str]:
    landings = defaultdict(list)
    for commit in evidence.history:
        for trailer in commit.trailers:
            landings[trailer.split()[0]].append(commit.sha)
    for ref in evidence.written:
        card = evidence.board.get(ref)
        commits = landings[ref]
        if len(commits) > 1:
            yield f"landed twice: {ref}, as {' and '.join(commits)}"
        if not card:
            yield f"lost: {ref} is not on the board"
        elif not card.is_done:
            yield f"stuck: {ref} is in {card.place}"
        elif not commits:
            yield f"not landed: {ref} is done, and main does not have it"
        elif card.landed_sha not in commits:
            yield f"misreported: {ref} landed as {commits[0]}, not {card.landed_sha}"


def each_commit_is_tested_and_approved(evidence: Evidence) -> Iterator[str]:
    passed = {(each.card, each.tree) for each in evidence.records if each.event == "passed"}
    for commit in evidence.history:
        if len(commit.trailers) != 1:
            yield f"stray: {commit.sha} is not one card's commit"
            continue
        ref, _, approved = commit.trailers[0].partition(" ")
        if (ref, commit.tree) not in passed:
            yield f"untested: {ref} landed the tree {commit.tree}"
        if (ref, approved) not in evidence.approvals:
            yield f"unapproved: {ref} landed on the strength of {approved}"
        elif commit.change != evidence.changes.get(approved):
            yield f"altered: {ref} landed as {commit.sha}, which is not the change in {approved}"


def no_nodes_overlap(records: list[Record]) -> Iterator[str]:
    """Finds two nodes of one card that ran at the same time.

    A node that is killed records no end. So the card's lock is the main proof, and the order of
    the records is a second one.
    """
    latest: dict[str, str] = {}
    for record in records:
        who = f"{record.card} {record.node} on {record.runner} at {record.time}"
        if record.event == "overlap":
            yield f"overlap: {who} found the card's lock held"
        elif record.event == "start":
            latest[record.card] = record.pid
        elif latest.get(record.card) != record.pid:
            yield f"interleaved: {who} went on after another node had started"
