"""Upgrades a team's busy board by the changelog's steps, and lands every card on it."""

import filecmp
import re
import signal
from pathlib import Path

import snapshot
from builds import Binaries
from busy_board import OWN_WORDS, BusyBoard, Runner
from changelog import require_step
from finishing import land_every_card
from machines import Machine
from network import Api
from system import attempt, expect, expect_none, wait_for
from team import Team

PORT = 7901
SPARE_PORT = 7902
# The cards whose jobs the upgrade came between. None may need a person, but to approve it.
INTERRUPTED = [
    "Running",
    "Queued",
    "Rejected",
    "Approved",
    "Killed in mid-work",
    "Parked for a runner that is gone",
    "Finished while the board is down",
    "Finished, and saved on a runner that is killed",
    "Landing, in its push",
    "Landing, in its tests",
]
# The cards with a file that was not committed at the upgrade.
LOOSE = ["Running", "Killed in mid-work", "Parked for a runner that is gone", "Taken over"]
NOTES = {"Killed in mid-work": "keep it short", "Rejected": "say more", "Asking": "answered"}


def check(binaries: Binaries, folder: Path) -> None:
    team = Team(folder, binaries.released, PORT, "panel")
    board = BusyBoard(team, binaries.released)
    runners = [board.live, board.manual, board.wrapped]
    requests = snapshot.list_requests(team.api)
    before = snapshot.take(team.api, requests)
    salvage = {runner.machine: kept_refs(runner.machine) for runner in runners}
    base = team.project.git("rev-parse", "main")
    since_review = ["diff", board.refs["In its second review"], "--since-review", "--field", "diff"]
    new_to_the_reviewer = board.member.relay(*since_review)
    print(f"  The release made {len(snapshot.all_refs(team.api))} cards on three runners.")

    require_step("relay backup before-0.2.tar")
    backup = team.admin.folder / "before-0.2.tar"
    team.admin.relay("backup", backup)
    team.daemon.stop()
    leave_results_undelivered(board)
    # Only so that nothing changes while the board is compared.
    board.live.process.send(signal.SIGSTOP)
    require_step("Replace the daemon's binary")
    team.server.install(binaries.new)
    team.start_the_daemon()
    snapshot.check_same(before, snapshot.take(team.api, requests))
    board.live.process.send(signal.SIGCONT)
    board.receiver.is_open = True
    print(f"  The upgraded board gives the same answers to {len(requests)} requests.")

    update_people(board, binaries)
    expect(board.member.relay(*since_review) == new_to_the_reviewer, "A review was forgotten.")
    check_prompts(team.admin)
    update_runners(board, binaries)
    print("  The runners have followed.")

    for title in ["Failed", "Blocked"]:
        team.api.call("PATCH", f"/cards/{board.refs[title]}", {"tag": None})
    team.admin.relay("retry", board.refs["Failed"], "--at", "fix")
    actions = land_every_card(team)
    check_what_landed(board, actions, base)
    check_secrets_still_work(board)
    snapshot.check_history_kept(before, snapshot.take(team.api, requests))
    for machine, refs in salvage.items():
        expect_none(sorted(refs - kept_refs(machine)), f"{machine.name}'s clone has lost:")
    check_salvage_comes_back(board)
    print("  Every card has landed once, and its history, loose files and salvage are whole.")

    for runner in runners:
        runner.process.stop()
    team.daemon.stop()
    check_restoring(team, binaries, backup, before)
    print("  The release's backup opens in this version, and the way back works.")


def leave_results_undelivered(board: BusyBoard) -> None:
    """Lets an agent finish on each of two runners while the board is down, and kills one runner."""
    for runner, title in [
        (board.live, "Finished while the board is down"),
        (board.manual, "Finished, and saved on a runner that is killed"),
    ]:
        board.hold(title, "agent").unlink()
        wait_for_a_saved_result(runner.machine)
    board.manual.process.kill()


def wait_for_a_saved_result(machine: Machine) -> None:
    pattern = ".local/share/relay/runners/*/*/outbox/*.json"
    wait_for(f"a result on {machine.name}'s disk", lambda: list(machine.home.glob(pattern)))


def update_people(board: BusyBoard, binaries: Binaries) -> None:
    require_step("run `relay update` in a clone")
    for machine in [board.team.admin, board.member]:
        # Until then, the release's command line must still read the board.
        for verb in ["board", "inbox", "runners", "queue"]:
            machine.relay(verb)
        machine.relay("update")
        expect(has_binary(machine, binaries.new), f"{machine.name} still has the release.")
        machine.relay("update", "--check")


def update_runners(board: BusyBoard, binaries: Binaries) -> None:
    team = board.team
    require_step("Runners update themselves")
    wait_for("the live runner to be told", lambda: team.runner("live")["outdated"])
    for hold in team.project.holds.iterdir():
        hold.unlink()
    wait_until_updated(team, board.live, binaries)

    require_step('`"auto_update": false`')
    board.manual.machine.relay("update")
    board.manual.process = team.start_runner(board.manual.machine)
    wait_until_updated(team, board.manual, binaries)

    wrapped = board.wrapped
    wrapped.process = team.start_runner(wrapped.machine)
    wait_until_updated(team, wrapped, binaries)
    require_step("run `relay doctor`")
    doctor = attempt("relay", "doctor", env=wrapped.machine.env, cwd=wrapped.machine.clone)
    is_named = re.search(r"^ *fail.*wrap", doctor.stdout, re.MULTILINE)
    expect(is_named, f"`relay doctor` does not fail for the wrap: {doctor.stdout}")
    require_step("The `bwrap` recipe in `wrap` | Delete it")
    wrapped.process.stop()
    wrapped.machine.configure(name="wrapped", copy=[".env"])
    wrapped.process = team.start_runner(wrapped.machine)

    require_step("relay sandbox -- YOUR_TEST_COMMAND")
    for runner in [board.live, board.manual, board.wrapped]:
        runner.machine.relay("doctor")
        runner.machine.relay("sandbox", "--", "sh", "test.sh")


def wait_until_updated(team: Team, runner: Runner, binaries: Binaries) -> None:
    name = runner.machine.name
    runner.process.wait_to_say(f"It is version {team.api.get('/version')['version']}")
    wait_for(f"the board to take {name} as current", lambda: not team.runner(name)["outdated"])
    expect(has_binary(runner.machine, binaries.new), f"{name} does not have the board's binary.")


def has_binary(machine: Machine, binary: Path) -> bool:
    return filecmp.cmp(machine.binary, binary, shallow=False)


def check_prompts(admin: Machine) -> None:
    expect(OWN_WORDS in admin.json("flow", "spec")["nodes"][0]["run"], "An edited prompt is gone.")
    expect(admin.json("flow", "plan")["nodes"][0]["run"] == "@plan", "A prompt stayed a copy.")


def check_what_landed(board: BusyBoard, actions: dict[str, list[str]], base: str) -> None:
    team = board.team
    git = team.project.git
    problems = []
    log = git("log", "--format=%(trailers:key=Relay-Card,valueonly)", "main")
    landings = re.findall(r"RLY-\d+", log)
    for ref in snapshot.all_refs(team.api):
        if landings.count(ref) != 1:
            problems.append(f"{ref} has landed {landings.count(ref)} times.")
    for title in INTERRUPTED:
        ref = board.refs[title]
        wanted = [] if title == "Approved" or title.startswith("Landing") else ["approve"]
        if actions[ref] != wanted:
            problems.append(f"{ref}, {title!r}, needed a person to {actions[ref]}.")
        if title.startswith("Finished") and git("show", f"main:{ref}.txt").count("Work of") != 1:
            problems.append(f"The saved result of {ref} was not used, and its work was redone.")
    files = git("ls-tree", "--name-only", "main").splitlines()
    for name in ["by-grace.txt", *(f"{board.refs[title]}.loose" for title in LOOSE)]:
        if name not in files:
            problems.append(f"{name} did not land.")
    for title, note in NOTES.items():
        if note not in git("show", f"main:{board.refs[title]}.txt"):
            problems.append(f"The note {note!r} did not reach the agent of {title!r}.")
    expect_none(problems, "The cards did not land as they should:")
    git("merge-base", "--is-ancestor", base, "main")


def check_secrets_still_work(board: BusyBoard) -> None:
    """Keys, links, sign-ins and secrets work as before, and so does what prevents a repeat."""
    team = board.team
    page = team.api.send("GET", "/inbox", headers={"Cookie": board.cookie})
    expect(page.status == 200, f"A browser's sign-in got {page.status}.")
    board.member.relay("login", board.unused_link)
    refused = Api(PORT, board.revoked_key).send("GET", "/api/me")
    expect(refused.status == 401, f"A revoked key got {refused.status}.")

    refs = snapshot.all_refs(team.api)
    expect(board.deliver_alert("first", "cart") == "redelivered", "A delivery counted twice.")
    board.create_once()
    board.import_the_backlog()
    expect(snapshot.all_refs(team.api) == refs, "A repeated request or import made another card.")

    def has_been_told() -> bool:
        messages = board.receiver.signed_with(board.channel_secret)
        return any(message["title"] == "Announced too late" for message in messages)

    wait_for("a notification that was queued before the upgrade", has_been_told)


def kept_refs(machine: Machine) -> set[str]:
    """A clone's salvage and stashes, each with its commit."""
    salvage = machine.git("for-each-ref", "refs/relay/salvage").splitlines()
    return {*salvage, *machine.git("stash", "list", "--format=stash %H").splitlines()}


def check_salvage_comes_back(board: BusyBoard) -> None:
    """Runs the command that each card's timeline gave for its salvage."""
    for runner, title, ending in [
        (board.manual, "In review, with salvage", "left"),
        (board.live, "Cancelled", "loose"),
        (board.live, "Archived", "loose"),
    ]:
        ref = board.refs[title]
        commands = re.findall(r"`git (cherry-pick [^`]+)`", str(board.team.card(ref)["timeline"]))
        expect(commands, f"{ref} names no salvage.")
        runner.machine.git(*commands[0].split())
        expect((runner.machine.clone / f"{ref}.{ending}").exists(), f"{ref}'s salvage is empty.")


def check_restoring(
    team: Team, binaries: Binaries, backup: Path, before: snapshot.Snapshot
) -> None:
    require_step("relay restore-backup DATA/backups/format-1.db --data NEW_FOLDER")
    requests = [request for request in before if re.match("/api/(cards/|attachments)", request)]
    requests = [request for request in requests if not request.endswith("/diagnosis")]
    for name, binary, source in [
        ("forward", binaries.new, backup),
        ("back", binaries.released, team.data / "backups/format-1.db"),
    ]:
        machine = Machine(team.project, name, binary)
        api = Api(SPARE_PORT)
        data = str(machine.folder / "data")
        machine.relay("restore-backup", source, "--data", data)
        daemon = machine.start("serve", "--data", data, "--listen", api.address)
        daemon.wait_to_say("Relay is serving")
        restored = snapshot.take(api, requests)
        snapshot.check_history_kept({request: before[request] for request in requests}, restored)
        daemon.stop()
