"""Shows that the checker can fail, by doctoring the evidence of a clean run."""

import fcntl
import subprocess
from dataclasses import replace

from checker import check
from cluster import Cluster
from evidence import Evidence, Record, leftovers
from system import SEALED, run


def missed_forgeries(clean: Evidence) -> list[str]:
    first, *rest = clean.history
    ref, approved = first.trailers[0].split()
    card, start = clean.board[ref], clean.records[0]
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


def missed_plants(clean: Evidence, cluster: Cluster) -> list[str]:
    """Real ones, since it is the looking that could be at fault."""
    runner, ref = cluster.runners[0], clean.written[0]
    tree, lock = runner.trees / "planted/tree", cluster.remote / "refs/heads/planted.lock"
    run("git", "-C", runner.directory, "worktree", "add", "--detach", tree)
    lock.touch()
    with subprocess.Popen(["cat"], env=SEALED, stdin=subprocess.PIPE):
        left = leftovers(cluster, but_for=[])
    lock.unlink()
    run("git", "-C", runner.directory, "worktree", "remove", tree)

    folder = cluster.folder / "planted"
    (folder / "locks").mkdir(parents=True)
    env = {"SOAK_FOLDER": str(folder), "SOAK_RUNNER": runner.name, "RELAY_REF": ref}
    env |= {**SEALED, "RELAY_NODE_OUTCOME": "land/outcome"}
    with (folder / "locks" / ref).open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run("sh", cluster.shared / "stand-in.sh", "pre-push", env=env)
    records = [Record(*line.split()) for line in (folder / "records").read_text().splitlines()]

    planted = replace(clean, leftovers=left, records=clean.records + records)
    things = [f"left behind: {thing}" for thing in ["process", "worktree", "folder", "lock"]]
    return [name for name in ["overlap", *things] if not finds(planted, name)]


def finds(evidence: Evidence, name: str) -> bool:
    return any(finding.startswith(name) for finding in check(evidence))
