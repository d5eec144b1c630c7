"""Shows that the checker can fail, by altering the evidence of a clean run."""

import fcntl
import subprocess
from dataclasses import replace

from checker import check
from cluster import Cluster
from evidence import Evidence, Record, leftovers
from system import CLEAN_ENV, run


def missed_forgeries(clean: Evidence) -> list[str]:
    """Forges the evidence in each way that matters, and names those that the checker misses."""
    first, *rest = clean.history
    ref, approved = first.trailers[0].split()
    card = clean.board[ref]
    start = clean.records[0]
    others = {name: other for name, other in clean.board.items() if name != ref}
    interleaved = [start, start._replace(pid="0"), start._replace(event="end")]
    forgeries = {
        "lost": replace(clean, board=others),
        "stuck": replace(clean, board={**others, ref: card._replace(is_done=False)}),
        "misreported": replace(clean, board={**others, ref: card._replace(landed_sha="0")}),
        "not landed": replace(clean, history=rest),
        "landed twice": replace(clean, history=[first, *rest, first._replace(sha="0")]),
        "stray": replace(clean, history=[first, *rest, first._replace(trailers=[])]),
        "untested": replace(clean, history=[first._replace(tree=rest[0].tree), *rest]),
        "unapproved": replace(clean, approvals=clean.approvals - {(ref, approved)}),
        "altered": replace(clean, history=[first._replace(change=first.change[:-1]), *rest]),
        "interleaved": replace(clean, records=clean.records + interleaved),
    }
    return [name for name, forged in forgeries.items() if not finds(forged, f"{name}:")]


def missed_real_problems(clean: Evidence, cluster: Cluster) -> list[str]:
    """Makes real leftovers and a real overlap, and names those that the checker misses.

    Forged evidence would not show a fault in the code that gathers it.
    """
    broken = replace(
        clean,
        leftovers=make_leftovers(cluster),
        records=clean.records + make_an_overlap(cluster, clean.written[0]),
    )
    things = [f"left behind: {thing}" for thing in ["process", "worktree", "folder", "lock"]]
    return [name for name in ["overlap", *things] if not finds(broken, name)]


def make_leftovers(cluster: Cluster) -> list[str]:
    """Leaves a tree, a lock and a process for a moment, and returns what was found of them."""
    runner = cluster.runners[0]
    tree = runner.trees / "planted/tree"
    lock = cluster.remote / "refs/heads/planted.lock"
    run("git", "-C", runner.directory, "worktree", "add", "--detach", tree)
    lock.touch()
    with subprocess.Popen(["cat"], env=CLEAN_ENV, stdin=subprocess.PIPE):
        left = leftovers(cluster, but_for=[])
    lock.unlink()
    run("git", "-C", runner.directory, "worktree", "remove", tree)
    return left


def make_an_overlap(cluster: Cluster, ref: str) -> list[Record]:
    """Runs a node while its card's lock is held, and returns what it recorded."""
    folder = cluster.folder / "planted"
    (folder / "locks").mkdir(parents=True)
    env = {
        **CLEAN_ENV,
        "SOAK_FOLDER": str(folder),
        "SOAK_RUNNER": cluster.runners[0].name,
        "RELAY_REF": ref,
        "RELAY_NODE_OUTCOME": "land/outcome",
    }
    with (folder / "locks" / ref).open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run("sh", cluster.shared / "stand-in.sh", "pre-push", env=env)
    return [Record(*line.split()) for line in (folder / "records").read_text().splitlines()]


def finds(evidence: Evidence, name: str) -> bool:
    return any(finding.startswith(name) for finding in check(evidence))
