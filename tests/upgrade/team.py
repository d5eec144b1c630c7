"""A team's machines: the board's, an admin's, and the runners'."""

from pathlib import Path
from typing import Any

import released_docs
from machines import SET_UP, Machine, Project
from network import ADMIN_KEY, Api
from system import Failure, Process, wait_for


class Team:
    """A board that is set up as the released `docs/team.md` says."""

    def __init__(self, folder: Path, binary: Path, port: int, template: str) -> None:
        self.project = Project(folder)
        self.api = Api(port)
        self.server = Machine(self.project, "server", binary)
        self.server.env["RELAY_ADMIN_KEY"] = ADMIN_KEY
        self.data = self.server.folder / "data"
        self._template = template
        self.start_the_daemon()
        self.admin = Machine(self.project, "admin", binary)
        self.admin.relay("login", self.api.url, "--key", ADMIN_KEY)
        self.admin.relay("init")
        self.admin.push("Add Relay")
        self.admin.relay("settings", "verify_command", "sh test.sh")
        self.admin.relay("settings", "setup_command", SET_UP)
        self.admin.relay("harness", "set", "-", stdin=released_docs.example("harnesses-2.json"))
        self.admin.relay("agent", "set", "Acme", "--harness", "acme")
        self.admin.relay("settings", "default_agent", "Acme")

    def start_the_daemon(self) -> None:
        place = ["--data", str(self.data), "--listen", self.api.address]
        self.daemon = self.server.start("serve", *place, "--template", self._template)
        self.daemon.wait_to_say("Relay is serving")

    def add_machine(self, name: str, binary: Path, **config: object) -> Machine:
        """Makes a machine that is ready for `relay start`."""
        machine = Machine(self.project, name, binary)
        key = self.admin.json("key", "create", name, "--role", "runner")["key"]
        machine.relay("login", self.api.url, stdin=key)
        machine.configure(name=name, copy=[".env"], **config)
        return machine

    def start_runner(self, machine: Machine) -> Process:
        runner = machine.start("start")
        runner.wait_to_say("is working for")
        return runner

    def card(self, ref: str) -> Any:
        return self.api.get(f"/cards/{ref}")

    def verdict(self, ref: str) -> str:
        return str(self.api.get(f"/cards/{ref}/diagnosis")["verdict"])

    def wait_for_verdict(self, ref: str, verdict: str) -> None:
        try:
            wait_for(f"{ref} to be {verdict}", lambda: self.verdict(ref) == verdict)
        except Failure as failure:
            raise Failure(f"{failure} It is {self.admin.relay('why', ref)}") from failure

    def runner(self, name: str) -> Any:
        return next(runner for runner in self.api.get("/runners") if runner["name"] == name)
