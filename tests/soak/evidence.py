"""Gathers what the checker judges: git history, the nodes' own records, and the machines' state."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from board_api import api
from cluster import REPOS, Cluster
from people import Person
from system import run


class Record(NamedTuple):
    """A line that stand-in.sh wrote."""

    time: str
    event: str
    # A card's name, or a try's.
    card: str
    node: str
    runner: str
    pid: str
    # The tree that has passed the tests, or the name of a probe.
    subject: str


class ChangedLine(NamedTuple):
    """A line of a diff, without the numbers that a rebase changes."""

    file: str
    is_added: bool
    text: str


class Commit(NamedTuple):
    """A commit on main in one of the remote's repositories."""

    repo: str
    sha: str
    tree: str
    # Each Relay-Card trailer is a card, a space, and the commit that was approved.
    trailers: list[str]
    change: set[ChangedLine]


class Card(NamedTuple):
    """What the board says of a card at the end."""

    is_done: bool
    place: str
    landed_sha: str | None


class Request(NamedTuple):
    """What the person asked for with a card."""

    repo: str
    parent: str | None = None
    picked_try: str | None = None
    # The card that it reverts, if it is a revert.
    reverts: str | None = None
    # A card that is reverted lands a second time.
    landings: int = 1


@dataclass(frozen=True)
class Evidence:
    """All that the checker is given."""

    requests: dict[str, Request]
    approvals: set[tuple[str, str]]
    calls_for_a_person: list[str]
    board: dict[str, Card]
    # Each repository's commits, oldest first.
    history: list[Commit]
    # Each is a repository, a space and a ref.
    remote_refs: list[str]
    records: list[Record]
    # By commit, as the tests saw it before anyone reviewed it.
    changes: dict[str, set[ChangedLine]]
    belongings_before: dict[str, str]
    belongings_after: dict[str, str]
    leftovers: list[str]


def gather(cluster: Cluster, person: Person, board: dict[str, Card], left: list[str]) -> Evidence:
    changes = (cluster.shared / "changes").iterdir()
    return Evidence(
        requests=requests_of(person),
        approvals=person.approvals,
        calls_for_a_person=person.calls,
        board=board,
        history=[commit for repo in REPOS for commit in history(cluster, repo)],
        remote_refs=[f"{repo} {ref}" for repo in REPOS for ref in remote_refs(cluster, repo)],
        records=records_in(cluster.shared),
        changes={path.name: changed_lines(path.read_text()) for path in changes},
        belongings_before=cluster.belongings_at_the_start,
        belongings_after=cluster.belongings(),
        leftovers=left,
    )


def requests_of(person: Person) -> dict[str, Request]:
    requests = {}
    for card in person.cards.values():
        parent = card.parent.ref if card.parent else None
        landings = 2 if card.plan.is_reverted else 1
        requests[card.ref] = Request(card.plan.repo, parent, card.picked, landings=landings)
        if card.revert:
            requests[card.revert] = Request(card.plan.repo, reverts=card.ref)
    return requests


def records_in(folder: Path) -> list[Record]:
    return [Record(*line.split()) for line in (folder / "records").read_text().splitlines()]


def changed_lines(diff: str) -> set[ChangedLine]:
    lines = set()
    file = ""
    for line in diff.splitlines():
        if line.startswith("diff --git "):
            file = line.rpartition(" b/")[2]
        elif line.startswith(("+", "-")) and not line.startswith(("+++", "---")):
            lines.add(ChangedLine(file, line[0] == "+", line[1:]))
    return lines


def history(cluster: Cluster, repo: str) -> list[Commit]:
    """All of main but the commit that the soak began with."""
    form = "--format=%x00%H %T%x01%(trailers:key=Relay-Card,valueonly)%x01"
    options = ["--reverse", "--patch", "--unified=0", "--no-renames", form]
    log = run("git", "-C", cluster.remote.path_of(repo), "log", *options, "main")
    commits = []
    for entry in log.split("\0")[2:]:
        ids, trailers, diff = entry.split("\x01")
        sha, tree = ids.split()
        commits.append(Commit(repo, sha, tree, trailers.splitlines(), changed_lines(diff)))
    return commits


def remote_refs(cluster: Cluster, repo: str) -> list[str]:
    path = cluster.remote.path_of(repo)
    return run("git", "-C", path, "for-each-ref", "--format=%(refname)").splitlines()


def final_board() -> dict[str, Card]:
    board = {}
    for card in api("/board?include_done=1")["cards"]:
        place = f"{card['stage']} {card['status']}"
        board[card["ref"]] = Card(card["done"], place, card["landed_sha"])
    return board
