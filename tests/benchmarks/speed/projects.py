"""Lands cards in other people's projects with a plain `relay up`, beside the same change by hand.

It needs the network, and each project's toolchain on PATH.
"""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from bench import Bench, time_ms
from table import Line, amount, relative

CHANGES = 3
WAIT_MAX_S = 1800
# It stands in for Claude Code, and runs the card's description.
AGENT = """#!/bin/sh
case " $* " in *" -p "*) ;; *) exit 0 ;; esac
cat > /dev/null
sh -c "$(relay card "$RELAY_REF" --field description)" >&2 && relay outcome succeeded
"""


@dataclass(frozen=True)
class Project:
    name: str
    commit: str
    file: str

    def add_a_line(self, number: int) -> str:
        forms = {".py": "# {}", ".c": "/* {} */", ".h": "/* {} */"}
        line = forms.get(Path(self.file).suffix, "// {}").format(f"Change {number}.")
        return f"echo {shlex.quote(line)} >> {self.file}"


@dataclass(frozen=True)
class Times:
    tests: str
    by_hand_ms: float
    with_relay_ms: float


class Trial:
    """Two clones of a project, each with its own remote: one for Relay, and one for a person."""

    def __init__(self, bench: Bench, project: Project) -> None:
        self.project = project
        self.folder = bench.new_folder()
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
        self.clone("relay")
        self.clone("person")

    def clone(self, name: str) -> None:
        url = f"https://github.com/{self.project.name}"
        script = f"""set -e
            git init -q --bare --initial-branch=main {name}.git
            git -C {name}.git fetch -q --update-shallow {url} {self.project.commit}:refs/heads/main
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

    def measure(self) -> Times:
        # asyncio's own handler acts only at an `await`, and there is none here.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        log = self.folder / "up.log"
        with log.open("w") as output:
            up = subprocess.Popen(
                ["relay", "up"],
                cwd=self.folder / "relay",
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            self.wait_for_a_green_base(up, log)
            return self.time_the_changes()
        finally:
            up.terminate()
            up.wait()

    def wait_for_a_green_base(self, up: subprocess.Popen[bytes], log: Path) -> None:
        deadline = time.monotonic() + WAIT_MAX_S
        while up.poll() is None and time.monotonic() < deadline:
            time.sleep(0.5)
            if "Trying set-up" not in log.read_text():
                continue
            trial = self.ask("runners")[0]["repos"][0]["base_trial"]
            if trial and trial["status"] == "green":
                return
            if trial and trial["status"] != "running":
                break
        raise RuntimeError(log.read_text()[-1000:])

    def time_the_changes(self) -> Times:
        settings = self.ask("settings")
        tests = settings["verify_command"]
        self.run("person", settings["setup_command"] or "true")
        by_hand = []
        with_relay = []
        # The first of each warms the caches, and is not counted.
        for number in range(CHANGES + 1):
            change = f"{self.project.add_a_line(number)} && ({tests}) && git commit -qam Change"
            by_hand.append(time_ms(partial(self.run, "person", f"{change} && git push -q")))
            with_relay.append(time_ms(partial(self.land, change)))
        landed = self.run("relay", f"git -C ../relay.git show main:{self.project.file}")
        if f"Change {CHANGES}." not in landed:
            raise RuntimeError("The last change is not on the remote.")
        return Times(tests, median(by_hand[1:]), median(with_relay[1:]))

    def land(self, change: str) -> None:
        create = f"relay create Change --stage 'Next up' --description {shlex.quote(change)}"
        script = f"""
            card=$({create} --field ref)
            relay wait $card > /dev/null
            if ! {{
                relay approve $card &&
                relay wait $card &&
                relay card $card --field landed_sha | grep .
            }}; then
                relay logs $card
                relay why $card
                exit 1
            fi"""
        self.run("relay", script)


def all_projects() -> list[Project]:
    lines = Path(__file__).with_name("projects.txt").read_text().splitlines()
    return [Project(*line.split()) for line in lines if not line.startswith("#")]


def one_line_change(bench: Bench, name: str) -> list[Line]:
    project = next(project for project in all_projects() if project.name == name)
    times = Trial(bench, project).measure()
    work = f"A one-line change to `{name}`, from a new card to the remote"
    return [relative(work, times.with_relay_ms, "ms", ("by hand", times.by_hand_ms), 3)]


async def crate(bench: Bench) -> list[Line]:
    return one_line_change(bench, "sharkdp/hexyl")


async def node(bench: Bench) -> list[Line]:
    return one_line_change(bench, "unjs/defu")


async def every_project(bench: Bench) -> list[Line]:
    lines = []
    for project in all_projects():
        try:
            times = Trial(bench, project).measure()
        except (RuntimeError, subprocess.SubprocessError) as error:
            print(f"{project.name}: {error}", file=sys.stderr)
            lines.append(Line(f"`{project.name}`", "no card landed", met="**no**"))
            continue
        ratio = f"{times.with_relay_ms / times.by_hand_ms:.2f}×"
        by_hand = f"by hand: {amount(times.by_hand_ms, 'ms')}"
        work = f"`{project.name}`, with `{times.tests}`"
        lines.append(Line(work, amount(times.with_relay_ms, "ms"), by_hand, ratio, "lands", "yes"))
        print(f"{work}: {lines[-1].measured}, {by_hand}, {ratio}", file=sys.stderr)
    return lines
