"""A daemon, a git server, and four runners that each have clones, a home and a link."""

import json
import shlex
import shutil
from pathlib import Path

from belongings import furnish_a_home, inventory, leave_unfinished_work
from board_api import ADMIN_KEY, daemon_answers
from network import DAEMON, GIT_SERVER, Link
from remote import Remote
from service import Service
from system import Process, processes, run, wait_until
from traps import Traps

LEASE_S = 8
# How long a remote may be silent before a runner stops git.
REMOTE_TIMEOUT_S = 5
REPOS = ["api", "web"]
REPOS_OF_RUNNERS = [["api", "web"], ["web", "api"], ["api"], ["web"]]
AGENTS = ["StandIn", "Rival"]
CARDS_IN_CODE_MAX = 12


class Runner(Service):
    """`relay start` in a network namespace of its own, on a person's machine."""

    def __init__(self, cluster: "Cluster", number: int, repos: list[str]) -> None:
        name = f"runner{number}"
        folder = cluster.folder / name
        self.link = Link(number, name, cluster.traps)
        self.clones = [folder / repo for repo in repos]
        self.trees = folder / "trees"
        key = cluster.relay("key", "create", name, "--role", "runner", "--field", "key")
        env = {
            "RELAY_URL": self.link.board_url,
            "RELAY_API_KEY": key,
            "RELAY_ALLOW_HTTP": "1",
            "SOAK_FOLDER": str(cluster.shared),
            "SOAK_RUNNER": name,
            "SOAK_MACHINE": str(folder),
            "SOAK_GIT_URL": self.link.git_url,
        }
        flags = [f"--repo={clone}" for clone in self.clones]
        super().__init__(folder, [*self.link.enter, cluster.binary, "start", *flags], env)
        furnish_a_home(self.home, name)
        for clone in self.clones:
            self._make_a_clone(cluster, clone)

    def _make_a_clone(self, cluster: "Cluster", clone: Path) -> None:
        url = f"{self.link.git_url}/{clone.name}.git"
        timeout = f"--config=relay.remoteTimeout={REMOTE_TIMEOUT_S}"
        run(*self.link.enter, "git", "clone", timeout, url, clone)
        leave_unfinished_work(clone, self.env)
        hook = clone / ".git/hooks/pre-push"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\nexec {cluster.stand_in} pre-push\n")
        hook.chmod(0o755)
        config = {
            "name": self.name,
            "heartbeat_interval": 1,
            "worktree_dir": str(self.trees),
            "allow": {"write": [str(cluster.shared)]},
        }
        (clone / ".relay").mkdir()
        (clone / ".relay/runner.json").write_text(json.dumps(config))

    def supervisors(self) -> list[int]:
        """The ids of this process's supervisors."""
        return [child.pid for child in self._children() if child.argv[1:2] == ["supervise"]]

    def sweepers(self) -> list[int]:
        """The ids of the shells that wait for this process to end."""
        return [child.pid for child in self._children() if "sweep" in " ".join(child.argv)]

    def _children(self) -> list[Process]:
        return [each for each in processes() if each.parent == self.process.pid]


class Cluster:
    """The daemon, the remote and the runners, all started and all in one folder."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.folder = folder
        # Copies, since a build or an edit may replace them in the middle of a run.
        self.binary = str(shutil.copy(binary, folder / "relay"))
        # The one folder that the sandbox lets the nodes write, besides their own.
        self.shared = folder / "shared"
        make_a_shared_folder(self.shared)
        self.stand_in = shlex.join(["sh", str(self.shared / "stand-in.sh")])
        self.traps = Traps()
        run("ip", "link", "set", "dev", "lo", "up")
        self.remote = Remote(folder / "remote", self.shared / "hold")
        self._start_the_daemon()
        for repo in REPOS:
            self._add_a_repository(repo)
        numbered = enumerate(REPOS_OF_RUNNERS, start=1)
        self.runners = [Runner(self, number, repos) for number, repos in numbered]
        self.services = [*self.runners, self.daemon]
        self.belongings_at_the_start = self.belongings()
        for runner in self.runners:
            runner.start()

    def relay(self, *arguments: str) -> str:
        url = f"http://{DAEMON[0]}:{DAEMON[1]}"
        env = {**self.daemon.env, "RELAY_URL": url, "RELAY_API_KEY": ADMIN_KEY}
        return run("env", "--chdir", self.folder, self.binary, *arguments, env=env)

    def belongings(self) -> dict[str, str]:
        """The state of each thing that the runners' owners have."""
        return {
            f"{runner.name} {name}": state
            for runner in self.runners
            for name, state in inventory(runner.home, runner.clones).items()
        }

    def _start_the_daemon(self) -> None:
        listen = f"{DAEMON[0]}:{DAEMON[1]}"
        argv = [self.binary, "serve", "--data", "data", "--listen", listen, "--template", "simple"]
        self.daemon = Service(self.folder / "daemon", argv, {"RELAY_ADMIN_KEY": ADMIN_KEY})
        self.daemon.start()
        if not wait_until(daemon_answers, 60):
            raise RuntimeError(f"The daemon did not start. See {self.daemon.folder}/log.")
        harness = self.folder / "harness.json"
        harness.write_text(json.dumps({"key": "stand-in", "command": f"{self.stand_in} agent"}))
        self.relay("harness", "set", str(harness))
        for agent in AGENTS:
            self.relay("agent", "set", agent, "--harness", "stand-in")
        self.relay("settings", "default_agent", AGENTS[0])
        for setting in ["lease_shared_s", "lease_exclusive_s", "stale_after_s"]:
            self.relay("settings", setting, str(LEASE_S))
        self.relay("stage", "edit", "Code", "--wip-limit", str(CARDS_IN_CODE_MAX))

    def _add_a_repository(self, repo: str) -> None:
        self.remote.create(repo)
        clone = self.folder / "admin" / repo
        run("git", "clone", f"http://{GIT_SERVER[0]}:{GIT_SERVER[1]}/{repo}.git", clone)
        self.relay("repo", "add", str(clone), "--verify", f"{self.stand_in} tests {{base}}")


def make_a_shared_folder(folder: Path) -> None:
    """Makes a folder with the stand-ins' scripts, and the places where they keep their records."""
    for name in ["locks", "hold", "changes"]:
        (folder / name).mkdir(parents=True)
    for script in ["stand-in.sh", "careless.sh"]:
        shutil.copy(Path(__file__).with_name(script), folder)
    (folder / "records").touch()
