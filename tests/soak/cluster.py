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
from system import CLEAN_ENV, processes, run, wait_until

LEASE_S = 8
RUNNERS = 4
ADMIN_KEY = "admin-key-for-the-soak"
IDENTITY = "[user]\nname = Soak\nemail = soak@example.com\n"


class NoAnswer(Exception):
    """The daemon is down, or died before it replied."""


def api(path: str, body: object = None) -> Any:
    """Sends a GET, or a POST if there is a body, and returns the reply's data."""
    # The timeout is longer than any freeze, so no request is acted on after its sender gave up.
    connection = HTTPConnection(*DAEMON, timeout=15 * LEASE_S)
    headers = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
    method = "GET" if body is None else "POST"
    content = None if body is None else json.dumps(body)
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
    """A process that is started again after each kill, and always appends to the same log."""

    def __init__(self, folder: Path, argv: list[str], env: dict[str, str]) -> None:
        self.name = folder.name
        self.folder = folder
        self.crashes: list[str] = []
        self._argv = argv
        self._env = {**CLEAN_ENV, "HOME": str(folder / "home"), **env}
        self._lock = threading.RLock()
        self._should_run = False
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
            self._should_run = True

    def restart_if_crashed(self) -> None:
        with self._lock:
            code = self.process.poll()
            if self._should_run and code is not None:
                last_line = (self.folder / "log").read_text().splitlines()[-1:]
                self.crashes.append(f"{self.name} ended by itself with {code}: {last_line}")
                self.start()

    def end(self, signal: int) -> None:
        """Signals the process and waits for its end. If it stays, it is reported as a leftover."""
        with self._lock:
            self.restart_if_crashed()
            self._should_run = False
            self.process.send_signal(signal)
        wait_until(lambda: self.process.poll() is not None, 60)


class Runner(Service):
    """`relay start` in a clone and a network namespace of its own."""

    def __init__(self, cluster: "Cluster", number: int) -> None:
        name = f"runner{number}"
        self.link = Link(number)
        key = cluster.relay("key", "create", name, "--role", "runner", "--field", "key")
        env = {
            "RELAY_URL": self.link.url,
            "RELAY_API_KEY": key,
            "RELAY_ALLOW_HTTP": "1",
            "SOAK_FOLDER": str(cluster.shared),
            "SOAK_RUNNER": name,
        }
        super().__init__(cluster.folder / name, [*self.link.enter, cluster.binary, "start"], env)
        self.directory = self.folder / "clone"
        self.trees = self.folder / "trees"
        run("git", "clone", cluster.remote, self.directory)
        cluster.add_hook(self.directory / ".git/hooks/pre-push")
        config = {
            "name": name,
            "heartbeat_interval": 1,
            "worktree_dir": str(self.trees),
            "allow": {"write": [str(cluster.shared)]},
        }
        (self.directory / ".relay").mkdir()
        (self.directory / ".relay/runner.json").write_text(json.dumps(config))

    def supervisors(self) -> list[int]:
        """The ids of this process's supervisors.

        Those of a runner that was killed are left out, since no runner would clean up after them.
        """
        children = (each for each in processes() if each.parent == self.process.pid)
        return [child.pid for child in children if child.argv[1:2] == ["supervise"]]


class Cluster:
    """The daemon, the remote and the runners, all started and all in one folder."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.folder = folder
        self.remote = folder / "remote.git"
        # Copies, since a build or an edit may replace either in the middle of a run.
        self.binary = str(shutil.copy(binary, folder / "relay"))
        # The one folder that the sandbox lets the nodes write, besides their own.
        self.shared = folder / "shared"
        self.shared.mkdir()
        script = shutil.copy(Path(__file__).with_name("stand-in.sh"), self.shared)
        self._stand_in = shlex.join(["sh", str(script)])
        for name in ["locks", "hold", "changes"]:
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
        env = {
            **CLEAN_ENV,
            "HOME": str(self.daemon.folder / "home"),
            "RELAY_URL": f"http://{DAEMON[0]}:{DAEMON[1]}",
            "RELAY_API_KEY": ADMIN_KEY,
        }
        return run(self.binary, *arguments, env=env)

    def add_hook(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\nexec {self._stand_in} {path.name}\n")
        path.chmod(0o755)

    def _make_the_remote(self) -> None:
        run("git", "init", "--bare", "--initial-branch", "main", self.remote)
        git = ["git", "-C", str(self.remote), "-c", "user.name=Soak", "-c", "user.email=s@example"]
        empty = run(*git, "hash-object", "-w", "-t", "tree", "/dev/null")
        first_commit = run(*git, "commit-tree", "-m", "First", empty)
        run(*git, "update-ref", "refs/heads/main", first_commit)
        self.add_hook(self.remote / "hooks/post-receive")

    def _start_the_daemon(self) -> None:
        listen = f"{DAEMON[0]}:{DAEMON[1]}"
        argv = [self.binary, "serve", "--data", "data", "--listen", listen, "--template", "simple"]
        self.daemon = Service(self.folder / "daemon", argv, {"RELAY_ADMIN_KEY": ADMIN_KEY})
        self.daemon.start()
        if not wait_until(daemon_answers, 60):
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
