"""Upgrades one person's `relay up`, which has no remote, with an agent at work."""

import signal
from pathlib import Path

from builds import Binaries
from changelog import require_step
from machines import SET_UP, Machine, Project
from system import Process, attempt, expect, wait_for

ADDRESS = "127.0.0.1:7903"


def check(binaries: Binaries, folder: Path) -> None:
    project = Project(folder)
    laptop = Machine(project, "laptop", binaries.released)
    laptop.git("remote", "remove", "origin")
    flags = ["--verify", "sh test.sh", "--setup", SET_UP, "--copy", ".env", "--listen", ADDRESS]
    up = start_up(laptop, *flags)
    for title in ["Landed", "In review"]:
        wait_for_a_person(laptop, create(laptop, title))
    land(laptop, "RLY-1")
    hold = project.holds / "RLY-3.agent"
    hold.touch()
    create(laptop, "Stopped in mid-work")
    wait_for("the agent", lambda: "Holding." in laptop.relay("logs", "RLY-3"))
    diff = laptop.relay("diff", "RLY-2")
    up.send(signal.SIGINT)
    up.wait_to_say("Ctrl-C again")
    up.stop()
    hold.unlink()

    require_step("start it again, with no flags")
    laptop.install(binaries.new)
    up = start_up(laptop)
    expect(ADDRESS in up.output(), f"`relay up` forgot its address: {up.output()}")
    expect(laptop.relay("diff", "RLY-2") == diff, "The diff of a card in review has changed.")
    for ref in ["RLY-2", "RLY-3", create(laptop, "Written after the upgrade")]:
        wait_for_a_person(laptop, ref)
        land(laptop, ref)
    up.stop()

    files = sorted(path.name for path in laptop.clone.glob("RLY-*"))
    wanted = ["RLY-1.txt", "RLY-2.txt", "RLY-3.loose", "RLY-3.txt", "RLY-4.txt"]
    expect(files == wanted, f"The checkout has {files}, and not {wanted}.")
    expect(laptop.git("status", "--porcelain") == "", "The checkout is not clean.")
    print("  `relay up` found its board and its flags, and its cards have landed.")


def start_up(laptop: Machine, *flags: str) -> Process:
    up = laptop.start("up", *flags)
    up.wait_to_say("is working for")
    return up


def create(laptop: Machine, title: str) -> str:
    return laptop.relay("create", title, "--stage", "Next up", "--field", "ref")


def wait_for_a_person(laptop: Machine, ref: str) -> None:
    waited = attempt("relay", "wait", ref, env=laptop.env, cwd=laptop.clone)
    status = laptop.relay("card", ref, "--field", "status")
    expect(status == "in_review", f"{ref} did not reach review: {waited.stdout}{waited.stderr}")


def land(laptop: Machine, ref: str) -> None:
    laptop.relay("approve", ref)
    laptop.relay("wait", ref)
