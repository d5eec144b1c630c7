"""Upgrades a board with a card that waits for its pull request to be merged."""

import json
import shlex
import sys
from pathlib import Path

import gh
from builds import Binaries
from machines import write_program
from system import expect, wait_for
from team import Team

PORT = 7906


def check(binaries: Binaries, folder: Path) -> None:
    team = Team(folder, binaries.released, PORT, "pull-request")
    store = folder / "pulls.json"
    gh.save(store, [])
    stand_in = shlex.join([sys.executable, "-B", gh.__file__])
    write_program(team.project.programs / "gh", f'#!/bin/sh\nexec {stand_in} "$@"\n')
    look_each_second(team)
    machine = team.add_machine("runner", binaries.released)
    machine.env.update(GH_REPO="shop/shop", PULLS=str(store), REMOTE=str(team.project.remote))
    runner = team.start_runner(machine)
    first = open_a_pull_request(team, "Opened by the release")

    team.daemon.stop()
    team.server.install(binaries.new)
    team.start_the_daemon()
    team.admin.relay("update")
    updated = f"It is version {team.api.get('/version')['version']}"
    runner.wait_to_say(updated)
    looked = f"{first} watch: not yet"
    wait_for("a look by this version", lambda: looked in runner.output().partition(updated)[2])
    merge(team, store, first)
    merge(team, store, open_a_pull_request(team, "Opened after the upgrade"))
    count = len(json.loads(store.read_text()))
    expect(count == 2, f"Two cards have {count} pull requests.")
    runner.stop()
    team.daemon.stop()
    print("  A card kept its pull request and its approval, and was done at the merge.")


def look_each_second(team: Team) -> None:
    flow = team.admin.json("flow", "ship")
    flow["nodes"][-1]["success_check_interval"] = "1s"
    team.admin.relay("flow-push", "ship", "-", stdin=json.dumps(flow))


def open_a_pull_request(team: Team, title: str) -> str:
    ref = team.admin.relay("create", title, "--stage", "Next up", "--field", "ref")
    team.wait_for_verdict(ref, "awaiting_review")
    team.admin.relay("approve", ref)
    team.wait_for_verdict(ref, "waiting_to_retry")
    return ref


def merge(team: Team, store: Path, ref: str) -> None:
    """Merges the newest pull request, which must finish the card."""
    pulls = json.loads(store.read_text())
    head = pulls[-1]["head"]["sha"]
    team.project.git("update-ref", "refs/heads/main", head)
    pulls[-1].update(state="closed", merged_at="2026-01-02T03:04:05Z", merge_commit_sha=head)
    gh.save(store, pulls)
    team.wait_for_verdict(ref, "done")
    card = team.card(ref)
    expect(card["landed_sha"] == head, f"{ref} landed as {card['landed_sha']}, and not {head}.")
    expect(card["pr_url"] == pulls[-1]["html_url"], f"{ref} links to {card['pr_url']}.")
