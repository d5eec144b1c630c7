"""A daemon, a bare remote, and four runners that each have a clone, a home and a link."""

import json
import shlex
import shutil
import subprocess
import threading
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from network import DAEMON, Link
from system import SEALED, comes_true, processes, run

LEASE_S = 8
RUNNERS = 4
ADMIN_KEY = "admin-key-for-the-soak"
IDENTITY = "[user]\nname = Soak\nemail = soak@example.com\n"


class NoAnswer(Exception):
    """The daemon is down, or died before it replied."""


def api(path: str, body: object = None) -> Any:
    # It outwaits any freeze, so that no request is acted on after its sender has moved on.
    connection = HTTPConnection(*DAEMON, timeout=15 * LEASE_S)
    headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
    method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
    try:
        connection.request(method, f"/api{path}", content, headers)
        response = connection.getresponse()
        text = response.read()
    except (OSError, HTTPException) as error:
        raise NoAnswer from error
    finally:
        connection.close()
    if response.status >= 400:
        raise RuntimeError(f"{method} {path}: {response.status} {text.decode()}")
    reply = json.loads(text)
    return reply.get("data", reply)


def daemon_answers() -> bool:
    try:
        return bool(api("/version"))
    except NoAnswer:
        return False


class Service:
    """A process that is started again after each kill, with one log for all of its lives."""

    def __init__(self, folder: Path, argv: list[str], env: dict[str, str]) -> None:
        self.name, self.folder = folder.name, folder
        self.deaths: list[str] = []
        self._argv, self._env = argv, {**SEALED, "HOME": str(folder / "home"), **env}
        self._lock, self._is_wanted = threading.RLock(), False
        (folder / "home").mkdir(parents=True)
        (folder / "home/.gitconfig").write_text(IDENTITY)
        self.directory = folder

    def start(self) -> None:
        with self._lock, (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self._argv,
                cwd=self.directory,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            self._is_wanted = True

    def revive(self) -> None:
        with self._lock:
            if self._is_wanted and (code := self.process.poll()) is not None:
                last_words = (self.folder / "log").read_text().splitlines()[-1:]
                self.deaths.append(f"{self.name} ended by itself with {code}: {last_words}")
                self.start()

    def end(self, signal: int) -> None:
        """One that outlasts the wait is found among the processes that are left."""
        with self._lock:
            self.revive()
            self._is_wanted = False
            self.process.send_signal(signal)
        comes_true(lambda: self.process.poll() is not None, 60)


class Runner(Service):
    def __init__(self, cluster: "Cluster", number: int) -> None:
        name, self.link = f"runner{number}", Link(number)
        key = cluster.relay("key", "create", name, "--role", "runner", "--field", "key")
        env = {
            "RELAY_URL": self.link.url,
            "RELAY_API_KEY": key,
            "RELAY_ALLOW_HTTP": "1",
            "SOAK_FOLDER": str(cluster.shared),
            "SOAK_RUNNER": name,
        }
        super().__init__(cluster.folder / name, [*self.link.enter, cluster.binary, "start"], env)
        self.directory, self.trees = self.folder / "clone", self.folder / "trees"
        run("git", "clone", cluster.remote, self.directory)
        cluster.add_hook(self.directory / ".git/hooks/pre-push")
        config: dict[str, Any] = {"name": name, "heartbeat_interval": 1, "worktree_dir": str(self.trees)}
        config["allow"] = {"write": [str(cluster.shared)]}
        (self.directory / ".relay").mkdir()
        (self.directory / ".relay/runner.json").write_text(json.dumps(config))

    def supervisors(self) -> list[int]:
        """Not those of an earlier life, which have no runner left to sweep after them."""
        children = (each for each in processes() if each.parent == self.process.pid)
        return [child.pid for child in children if child.argv[1:2] == ["supervise"]]


class Cluster:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.folder, self.remote = folder, folder / "remote.git"
        # Copies, since a build or an edit may replace either in the middle of a run.
        self.binary = str(shutil.copy(binary, folder / "relay"))
        # The one folder that the sandbox lets the nodes write, besides their own.
        self.shared = folder / "shared"
        self.shared.mkdir()
        script = shutil.copy(Path(__file__).with_name("stand-in.sh"), self.shared)
        self._stand_in = shlex.join(["sh", str(script)])
        for name in ["locks", "linger", "changes"]:
            (self.shared / name).mkdir()
        (self.shared / "records").touch()
        run("ip", "link", "set", "dev", "lo", "up")
        self._make_the_remote()
        self._start_the_daemon()
        self.runners = [Runner(self, number + 1) for number in range(RUNNERS)]
        self.services = [*self.runners, self.daemon]
        for runner in self.runners:
            runner.start()

    def relay(self, *arguments: str) -> str:
        url, home = f"http://{DAEMON[0]}:{DAEMON[1]}", str(self.daemon.folder / "home")
        env = {**SEALED, "HOME": home, "RELAY_URL": url, "RELAY_API_KEY": ADMIN_KEY}
        return run(self.binary, *arguments, env=env)

    def add_hook(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\nexec {self._stand_in} {path.name}\n")
        path.chmod(0o755)

    def _make_the_remote(self) -> None:
        run("git", "init", "--bare", "--initial-branch", "main", self.remote)
        git = ["git", "-C", str(self.remote), "-c", "user.name=Soak", "-c", "user.email=s@example"]
        empty = run(*git, "hash-object", "-w", "-t", "tree", "/dev/null")
        run(*git, "update-ref", "refs/heads/main", run(*git, "commit-tree", "-m", "First", empty))
        self.add_hook(self.remote / "hooks/post-receive")

    def _start_the_daemon(self) -> None:
        listen = f"{DAEMON[0]}:{DAEMON[1]}"
        argv = [self.binary, "serve", "--data", "data", "--listen", listen, "--template", "simple"]
        self.daemon = Service(self.folder / "daemon", argv, {"RELAY_ADMIN_KEY": ADMIN_KEY})
        self.daemon.start()
        if not comes_true(daemon_answers, 60):
            raise RuntimeError(f"The daemon did not start. See {self.daemon.folder}/log.")
        harness = self.folder / "harness.json"
        harness.write_text(json.dumps({"key": "stand-in", "command": f"{self._stand_in} agent"}))
        self.relay("harness", "set", str(harness))
        self.relay("agent", "set", "StandIn", "--harness", "stand-in")
        self.relay("settings", "default_agent", "StandIn")
        self.relay("settings", "verify_command", f"{self._stand_in} tests")
        for setting in ["lease_shared_s", "lease_exclusive_s", "stale_after_s"]:
            self.relay("settings", setting, str(LEASE_S))
        self.relay("stage", "edit", "Code", "--wip-limit", str(2 * RUNNERS))
