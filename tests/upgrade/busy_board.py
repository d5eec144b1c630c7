"""Fills a board of the release with cards in every state, and with all else that it stores."""

import json
from dataclasses import dataclass
from pathlib import Path

import released_docs
from builds import released_file
from machines import Machine
from network import ADMIN_KEY, Receiver, sign
from system import Process, expect_none, wait_for
from team import Team

# The column from which Code pulls.
PLANNED = "Plan:Done"
OWN_WORDS = "Write it in our own way."
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
BACKLOG = "Title,Description\nImported from a table,With two columns\n"
STATUSES = ["ready", "queued", "working", "needs_input", "in_review", "failed"]


@dataclass
class Runner:
    machine: Machine
    process: Process


class BusyBoard:
    """Each runner is started in turn, and then has its slots filled, so each card's is known."""

    def __init__(self, team: Team, released: Path) -> None:
        self.team = team
        self.relay = team.admin.relay
        self.receiver = Receiver()
        # Each card's ref, by its title, which says what state it is in.
        self.refs: dict[str, str] = {}
        self._released = released
        self._set_up_the_board()
        self._add_people()
        self.wrapped = self._work_on_the_wrapped_runner()
        self.manual = self._work_on_the_manual_runner()
        self.live = self._work_on_the_live_runner()
        self._add_cards_that_wait()
        self._add_cards_from_outside()
        self._check_that_every_stage_and_status_has_a_card()

    def hold(self, title: str, step: str) -> Path:
        """The file that keeps a card's `agent`, `tests` or `push` at work."""
        return self.team.project.holds / f"{self.refs[title]}.{step}"

    def deliver_alert(self, delivery: str, service: str) -> str:
        """Calls the webhook, and returns the reply's result."""
        body = {"service": service}
        signature = sign(self._hook_secret, json.dumps(body).encode())
        headers = {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": delivery}
        return str(self.team.api.call("POST", "/hooks/alerts", body, headers)["result"])

    def create_once(self) -> str:
        """Makes a card under an idempotency key, and returns its ref."""
        headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Idempotency-Key": "once"}
        return str(self.team.api.call("POST", "/cards", {"title": "Sent twice"}, headers)["ref"])

    def import_the_backlog(self) -> None:
        path = self.team.admin.folder / "backlog.csv"
        path.write_text(BACKLOG)
        self.relay("import", path)

    def _set_up_the_board(self) -> None:
        self.relay("agent", "set", "Second reviewer", "--harness", "acme", "--model", "large")
        self.relay("stage", "edit", "Code", "--wip-limit", "40")
        self.relay("stage", "edit", "Ship", "--wip-limit", "2")
        self.relay("settings", "daily_budget_usd", "200")
        self.relay("settings", "time_zone", "Europe/Berlin")
        self.relay("settings", "harness_caps", '{"codex": 2}')
        self.relay("setup", "report", "test_command", "done", "--evidence", "It passes.")

        spec = self.team.admin.json("flow", "spec")
        spec["nodes"][0]["run"] += f"\n{OWN_WORDS}"
        self.relay("flow-push", "spec", "-", stdin=json.dumps(spec))
        self.relay("harness", "set", "-", stdin=self.relay("harness", "show", "claude-code"))
        codex = json.loads(self.relay("harness", "show", "codex"))
        codex["command"] += " --profile ours"
        codex["credentials"].append("OUR_PROXY_TOKEN")
        self.relay("harness", "set", "-", stdin=json.dumps(codex))

        channel = self.team.admin.json("notify", "set", "ops", "webhook", self.receiver.url)
        self.channel_secret = str(channel["secret"])
        alerts = self.team.admin.json("trigger", "set", "alerts", "--title", "{.service} is down")
        self._hook_secret = str(alerts["secret"])
        self.relay("trigger", "set", "ci", "--preset", "github-workflow")
        self.relay("trigger", "set", "issues", "--preset", "github-issue")
        self.relay("trigger", "set", "leap", "--cron", "0 3 29 2 *", "--title", "Leap {.date}")

    def _add_people(self) -> None:
        def new_link(name: str) -> str:
            return str(self.team.admin.json("user", "add", name)["link"])

        self.member = Machine(self.team.project, "grace", self._released)
        self.member.relay("login", new_link("Grace"))
        self.unused_link = new_link("Linus")
        token = new_link("Barbara").rpartition("/")[2]
        self.cookie = self.team.api.send("POST", "/api/sessions", {"token": token}, {}).cookie
        self.revoked_key = str(self.team.admin.json("key", "create", "lost")["key"])
        self.relay("key", "revoke", "lost")

    def _work_on_the_wrapped_runner(self) -> Runner:
        """It has the released docs' `wrap`, and is switched off until its lease has ended."""
        wrap = json.loads(released_docs.example("security-2.json"))["wrap"]
        runner = self._start_runner("wrapped", wrap=wrap)
        self._take_to("awaiting_review", "In review on the wrapped runner")

        self._change_the_code_flow(pinned=True)
        self.relay("settings", "lease_exclusive_s", "15")
        ref = self._start_and_hold("Parked for a runner that is gone")
        runner.process.kill()
        wait_for(f"{ref} to park", lambda: self._last_run(ref)["status"] == "parked")
        self.relay("settings", "lease_exclusive_s", "")
        self._change_the_code_flow(pinned=False)
        return runner

    def _work_on_the_manual_runner(self) -> Runner:
        """It does not update itself, and is killed during the upgrade."""
        runner = self._start_runner("manual", auto_update=False)
        self._take_to("run_failed", "Failed", tag="breaks")
        self._take_to("blocked_on_input", "Asking", tag="asks")
        self._take_to("blocked_on_input", "Asking in a fan-out", tag="reviewer-asks")
        self._take_to("awaiting_review", "In review, with salvage", tag="leaves")
        self._take_to("awaiting_review", "Rejected")
        self.relay("take", self._start_and_hold("Taken over"))
        self.relay("comment", self._start_and_hold("Killed in mid-work"), "Note: keep it short")
        self._start_and_hold("Finished, and saved on a runner that is killed")
        return runner

    def _work_on_the_live_runner(self) -> Runner:
        """It runs through the upgrade, and nobody touches it."""
        runner = self._start_runner("live", capacity={"exclusive": 4})
        landed = self._take_to("awaiting_review", "Landed")
        self.relay("approve", landed)
        self.team.wait_for_verdict(landed, "done")
        self._take_to("blocked_on_input", "Blocked", tag="refused")
        self._take_to("awaiting_review", "Approved")
        self._take_to("blocked_on_input", "Asking in Spec", tag="asks", stage="Next up")
        self._take_to("awaiting_review", "Its spec is in review", stage="Next up")
        self._take_to("blocked_on_input", "Asking in Plan", tag="asks", stage="Spec:Done")
        self.relay("cancel", self._start_and_hold("Cancelled"), "--reason", "Not now.")
        self.relay("archive", self._start_and_hold("Archived"))
        self.relay("settings", "card_attempt_limit", "1")
        self._take_to("over_budget", "Over its budget")
        self.relay("settings", "card_attempt_limit", "")
        self._review_a_card_twice()
        self._push_a_persons_commit()

        pushing = self._take_to("awaiting_review", "Landing, in its push")
        testing = self._take_to("awaiting_review", "Landing, in its tests")
        self.hold("Landing, in its push", "push").touch()
        self.relay("approve", pushing)
        wait_for("the push", (self.team.project.holds / "pushing").exists)
        self.hold("Landing, in its tests", "tests").touch()
        self.relay("approve", testing)
        self._wait_until_held(testing)
        self._start_and_hold("Running")
        self._start_and_hold("Finished while the board is down")
        return runner

    def _review_a_card_twice(self) -> None:
        ref = self._take_to("awaiting_review", "In its second review", tag="stashes")
        self.member.relay("talk", ref, "Why this file?")
        self.member.relay("reject", ref, "Note: once more", "--comment", f"{ref}.txt:1:Too short")
        self.team.wait_for_verdict(ref, "awaiting_review")

    def _push_a_persons_commit(self) -> None:
        ref = self._take_to("awaiting_review", "In review, with a person's commit")
        self.member.relay("checkout", ref, "--branch")
        (self.member.clone / "by-grace.txt").write_text("Added by hand.\n")
        self.member.push("Add a file by hand")
        self.member.git("switch", "-")

    def _add_cards_that_wait(self) -> None:
        """Every slot is taken now, so none of these moves."""
        wait_for("the wrapped runner to count as gone", lambda: not self._is_connected("wrapped"))
        self.receiver.is_open = False
        self.relay("approve", self.refs["Approved"])
        rejected = self.refs["Rejected"]
        self.relay("reject", rejected, "Note: say more", "--comment", f"{rejected}.txt:1:Here")
        self._take_to("awaiting_capacity", "Queued")
        for stage in ["Next up", "Spec:Done"]:
            ref = self._create(f"Waits in {stage} for another card")
            self.relay("depends", ref, self.refs["Asking"])
            self.relay("move", ref, stage)
        ref = self._create("Announced too late")
        self.relay("move", ref, "Spec")
        self.relay("needs-input", ref, "Is anybody there?")

        ref = self._create("Größe 計画, with all that a card can hold")
        picture = self.team.admin.folder / "design.png"
        picture.write_bytes(PICTURE)
        for verb in ["describe", "spec", "criteria", "plan", "comment"]:
            self.member.relay(verb, ref, f"Its {verb}.\r\n\n- «On two lines»\n")
        self.relay("attach", ref, "README.md")
        self.relay("mockups", ref, picture)
        self.relay("branch", ref, "feature/size")
        self.relay("pr", ref, "https://example.com/pull/7")
        self.relay("result", ref, '{"summary": "None yet"}')
        self.member.relay("take", ref)
        self._put_on_the_story_map(ref)

    def _put_on_the_story_map(self, ref: str) -> None:
        call = self.team.api.call
        activity = call("POST", "/story-map/activities", {"name": "Buy"})
        step = call("POST", "/story-map/steps", {"name": "Pay", "activity_id": activity["id"]})
        release = call("POST", "/story-map/releases", {"name": "First"})
        call("POST", f"/cards/{ref}/map", {"step_id": step["id"], "release_id": release["id"]})
        call("PATCH", "/story-map/view", {"zoom": "full"})

    def _add_cards_from_outside(self) -> None:
        self.deliver_alert("first", "cart")
        self.create_once()
        self.import_the_backlog()
        for trigger, event in [("ci", "workflow-run-failed"), ("issues", "issue-labeled")]:
            body = released_file(f"fixtures/github/{event}.json")
            self.relay("trigger", "fire", trigger, "--body", body)

    def _check_that_every_stage_and_status_has_a_card(self) -> None:
        cards = self.team.api.get("/cards?include_done=1")
        wanted = {stage["name"] for stage in self.team.api.get("/stages")} | set(STATUSES)
        seen = {card["stage"] for card in cards} | {card["status"] for card in cards}
        expect_none(sorted(wanted - seen), "The released board has no card in:")

    def _start_runner(self, name: str, **config: object) -> Runner:
        machine = self.team.add_machine(name, self._released, **config)
        return Runner(machine, self.team.start_runner(machine))

    def _change_the_code_flow(self, **keys: object) -> None:
        flow = {**self.team.admin.json("flow", "code"), **keys}
        self.relay("flow-push", "code", "-", stdin=json.dumps(flow))

    def _create(self, title: str, tag: str | None = None) -> str:
        ref = str(self.team.api.call("POST", "/cards", {"title": title, "tag": tag})["ref"])
        self.relay("tasks", "add", ref, "--task", "Write it", "In one file.")
        self.refs[title] = ref
        return ref

    def _take_to(
        self, verdict: str, title: str, tag: str | None = None, stage: str = PLANNED
    ) -> str:
        ref = self._create(title, tag)
        self.relay("move", ref, stage)
        self.team.wait_for_verdict(ref, verdict)
        return ref

    def _start_and_hold(self, title: str) -> str:
        ref = self._create(title)
        self.hold(title, "agent").touch()
        self.relay("move", ref, PLANNED)
        self._wait_until_held(ref)
        return ref

    def _wait_until_held(self, ref: str) -> None:
        logs = f"/cards/{ref}/logs"
        wait_for(f"{ref} to be held", lambda: "Holding." in str(self.team.api.get(logs)))

    def _is_connected(self, name: str) -> bool:
        return bool(self.team.runner(name)["connected"])

    def _last_run(self, ref: str) -> dict[str, object]:
        return dict(self.team.api.get(f"/cards/{ref}/runs")[0])
