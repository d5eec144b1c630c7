"""A project under a plain `relay up`, with a stand-in agent, and a person's clone beside it."""

import json
import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench import Bench

WAIT_MAX_S = 1800
# It stands in for Claude Code, and runs the card's description.
AGENT = """#!/bin/sh
case " $* " in *" -p "*) ;; *) exit 0 ;; esac
cat > /dev/null
sh -c "$(relay card "$RELAY_REF" --field description)" >&2 && relay outcome succeeded
"""


class Trial:
    """Two clones of a project, each with its own remote: one for Relay, and one for a person."""

    def __init__(self, bench: Bench, url: str, commit: str) -> None:
        self.folder = bench.new_folder()
        self.log = self.folder / "up.log"
        programs = self.folder / "bin"
        programs.mkdir()
        (programs / "relay").symlink_to(bench.binary)
        (programs / "claude").write_text(AGENT)
        (programs / "claude").chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        inherited = {name: value for name, value in os.environ.items() if "RELAY" not in name}
        self.environment = {
            **inherited,
            "PATH": f"{programs}:{os.environ['PATH']}",
            "RELAY_LISTEN": f"127.0.0.1:{port}",
            "XDG_CONFIG_HOME": str(self.folder / "config"),
            "XDG_DATA_HOME": str(self.folder / "data"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
        }
        self.clone("relay", url, commit)
        self.clone("person", url, commit)

    def clone(self, name: str, url: str, commit: str) -> None:
        script = f"""set -e
            git init -q --bare --initial-branch=main {name}.git
            git -C {name}.git fetch -q --update-shallow {shlex.quote(url)} {commit}:refs/heads/main
            git clone -q {name}.git {name}
            cd {name}
            git config user.name Benchmark
            git config user.email benchmark@example.com
            git config commit.gpgsign false"""
        subprocess.run(["sh", "-c", script], cwd=self.folder, check=True)

    def run(self, clone: str, script: str) -> str:
        done = subprocess.run(
            ["sh", "-c", script],
            cwd=self.folder / clone,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=WAIT_MAX_S,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"`{script}` failed: {(done.stdout + done.stderr)[-1000:]}")
        return done.stdout

    def ask(self, verb: str) -> Any:
        return json.loads(self.run("relay", f"relay {verb} --json"))

    @contextmanager
    def up(self, *options: str) -> Iterator[None]:
        """Runs `relay up` for the length of the block, which begins once the base has passed."""
        # asyncio's own handler acts only at an `await`, and there is none here.
        earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.log.open("w") as output:
            process = subprocess.Popen(
                ["relay", "up", *options],
                cwd=self.folder / "relay",
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            self.wait_for_a_green_base(process)
            yield
        finally:
            process.terminate()
            process.wait()
            signal.signal(signal.SIGINT, earlier_handler)

    def wait_for_a_green_base(self, up: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + WAIT_MAX_S
        while up.poll() is None and time.monotonic() < deadline:
            time.sleep(0.5)
            if "Trying " not in self.log.read_text():
                continue
            trial = self.ask("runners")[0]["repos"][0]["base_trial"]
            if trial and trial["status"] == "green":
                return
            if trial and trial["status"] != "running":
                break
        raise RuntimeError(self.log.read_text()[-1000:])

    def create(self, script: str) -> str:
        """Makes a card whose agent runs this script, and returns its ref."""
        options = f"--stage 'Next up' --description {shlex.quote(script)} --field ref"
        return self.run("relay", f"relay create Change {options}").strip()

    def wait_for_review(self, card: str) -> None:
        self.run("relay", f"relay wait {card}; [ $(relay card {card} --field status) = in_review ]")

    def wait_for_landing(self, card: str) -> None:
        script = f"""
            relay wait {card} && relay card {card} --field landed_sha | grep . && exit
            relay logs {card}
            relay why {card}
            exit 1"""
        self.run("relay", script)
