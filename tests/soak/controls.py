"""Does real damage once a run is over, which the checker must find.

Forged evidence would not show a fault in a probe, or in the code that gathers the evidence.
"""

import fcntl
import subprocess
from dataclasses import replace
from pathlib import Path

from checker import check
from cluster import Cluster, make_a_shared_folder
from evidence import Evidence, gather, records_in
from forgeries import finds
from leftovers import leftovers
from people import Person
from system import CLEAN_ENV, run

# How the findings must begin, besides one for each probe.
EXPECTED = [
    "overlap:",
    "unconfined:",
    "pushed: api refs/heads/careless",
    "not landed:",
    "added: runner1 api checkout careless",
    "removed: runner1 api checkout untracked",
    "removed: runner1 api ref refs/heads/unfinished",
    "added: runner1 api ref refs/tags/careless",
    "changed: runner1 api ref refs/stash",
    "changed: runner1 api .git config",
    "changed: runner1 api .git hooks/pre-push",
    "added: runner1 api .git hooks/post-commit",
    "changed: runner1 home .gitconfig",
    "changed: runner1 home .git-password",
    "changed: runner1 home .profile",
    "added: runner1 home a-hook-ran",
    *(f"left behind: {thing}" for thing in ["process", "worktree", "folder", "lock"]),
]


def missed_real_problems(clean: Evidence, cluster: Cluster, person: Person) -> list[str]:
    """Names the damage that the checker misses, and the probes that fail even with no sandbox."""
    runner = cluster.runners[0]
    tree = runner.trees / "planted/tree"
    run("git", "-C", runner.clones[0], "worktree", "add", "--detach", tree, "main")
    shared = cluster.folder / "planted"
    be_careless_outside_the_sandbox(cluster, tree, shared)
    (cluster.remote.path_of("api") / "refs/heads/planted.lock").touch()
    with subprocess.Popen(["cat"], env=CLEAN_ENV, stdin=subprocess.PIPE):
        left = leftovers(cluster, but_for=[])

    damaged = gather(cluster, person, clean.board, left)
    findings = check(replace(damaged, records=damaged.records + records_in(shared)))
    probes = sorted({record.subject for record in clean.records if record.event == "refused"})
    expected = EXPECTED + [f"escaped: {probe} worked" for probe in probes]
    return [beginning for beginning in expected if not finds(findings, beginning)]


def be_careless_outside_the_sandbox(cluster: Cluster, tree: Path, shared: Path) -> None:
    """Runs the careless agent as the runner's owner, and while its card's lock is held."""
    runner = cluster.runners[0]
    make_a_shared_folder(shared)
    env = {
        **runner.env,
        "SOAK_FOLDER": str(shared),
        "RELAY_REF": "RLY-0",
        "RELAY_NODE_OUTCOME": "control/outcome",
    }
    stand_in = ["env", f"--chdir={tree}", "sh", str(shared / "stand-in.sh"), "careless"]
    with (shared / "locks/RLY-0").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run(*runner.link.enter, *stand_in, env=env)
