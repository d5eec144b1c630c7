"""Gathers what the checker judges: git history, the nodes' own records, and what is left."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cluster import Cluster, api
from people import Person
from system import processes, run


class Record(NamedTuple):
    """A line that stand-in.sh wrote."""

    time: str
    event: str
    card: str
    node: str
    runner: str
    pid: str
    tree: str


class Commit(NamedTuple):
    """A commit on the remote's main."""

    sha: str
    tree: str
    # Each Relay-Card trailer is a card, a space, and the commit that was approved.
    trailers: list[str]
    change: list[str]


class Card(NamedTuple):
    """What the board says of a card at the end."""

    is_done: bool
    place: str
    landed_sha: str | None


@dataclass(frozen=True)
class Evidence:
    """All that the checker is given."""

    written: list[str]
    board: dict[str, Card]
    history: list[Commit]
    records: list[Record]
    approvals: set[tuple[str, str]]
    # By commit, as the tests saw it before anyone reviewed it.
    changes: dict[str, list[str]]
    leftovers: list[str]


def changed_lines(diff: str) -> list[str]:
    """A diff's added and removed lines, without the numbers and blob ids that a rebase changes."""
    return [line for line in diff.splitlines() if line.startswith(("+", "-"))]


def history(remote: Path) -> list[Commit]:
    """All of main but the commit that the soak began with."""
    form = "--format=%x00%H %T%x01%(trailers:key=Relay-Card,valueonly)%x01"
    log = run("git", "-C", remote, "log", "--reverse", "--patch", "--unified=0", form, "main")
    commits = []
    for entry in log.split("\0")[2:]:
        ids, trailers, diff = entry.split("\x01")
        sha, tree = ids.split()
        commits.append(Commit(sha, tree, trailers.splitlines(), changed_lines(diff)))
    return commits


def final_board() -> dict[str, Card]:
    board = {}
    for card in api("/board?include_done=1")["cards"]:
        place = f"{card['stage']} {card['status']}"
        board[card["ref"]] = Card(card["done"], place, card["landed_sha"])
    return board


def is_kept_on_purpose(folder: Path) -> bool:
    """Whether this is an idle tree, which has no `.git`, or one of the runner's own folders."""
    is_idle = folder.name.startswith(("work-", "judging-")) and not (folder / ".git").exists()
    return is_idle or folder.name in (".private", ".kept")


def leftovers(cluster: Cluster, but_for: list[int]) -> list[str]:
    """The processes, trees and git locks that remain, other than the processes in `but_for`."""
    expected = [1, os.getpid(), *but_for]
    left = [f"process {' '.join(each.argv)}" for each in processes() if each.pid not in expected]
    for runner in cluster.runners:
        listed = run("git", "-C", runner.directory, "worktree", "list").splitlines()[1:]
        left += [f"worktree {line}" for line in listed]
        folders = [path for path in runner.trees.glob("*/*") if not is_kept_on_purpose(path)]
        folders += runner.trees.glob("*/.private/*")
        folders += runner.directory.glob(".git/worktrees/*")
        left += [f"folder {folder}" for folder in folders]
    for repository in [cluster.remote, *(runner.directory / ".git" for runner in cluster.runners)]:
        for folder, _, names in os.walk(repository):
            left += [f"lock {folder}/{name}" for name in names if name.endswith(".lock")]
    return left


def gather(cluster: Cluster, person: Person, board: dict[str, Card], left: list[str]) -> Evidence:
    lines = (cluster.shared / "records").read_text().splitlines()
    changes = (cluster.shared / "changes").iterdir()
    return Evidence(
        written=person.cards,
        board=board,
        history=history(cluster.remote),
        records=[Record(*line.split()) for line in lines],
        approvals=person.approvals,
        changes={path.name: changed_lines(path.read_text()) for path in changes},
        leftovers=left,
    )
