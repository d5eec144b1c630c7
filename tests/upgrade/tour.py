"""Runs `tour.txt` against a team's board."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import released_docs
from builds import released_file
from machines import Machine, write_program
from network import ADMIN_KEY, Receiver
from released_docs import names_in_table
from system import Process, attempt, expect
from team import Team

TOUR = Path(__file__).with_name("tour.txt")
HELPERS = Path(__file__).with_name("tour-helpers.sh")
# The docs' addresses, paths and placeholders, and what stands for each here.
SUBSTITUTES = {
    r"https://relay\.example\.com": "$BOARD",
    r"https://ops\.example\.com/relay": "$RECEIVER",
    r"10\.0\.0\.5": "127.0.0.5",
    r"/var/lib/": "$HOME/",
    r"(?<= )(LINK|DIR|JOB_ID)\b(?!=)": r"$\1",
    r"(?<= )URL\b": "$REMOTE",
    r'"TOKEN"': "\"'$TOKEN'\"",
}
# The other programs that the docs' prepare hook calls. Its cache folder must be writable.
PROGRAMS = {
    "npm": 'mkdir -p deps "${3:-deps}" && touch deps/library',
    "dropdb": 'test "$2" != test_',
    "createdb": 'test "$1" != test_',
}
SCRIPT = """\
set -a -e -o pipefail
. "$HELPERS"
if [ -e "$STATE" ]; then . "$STATE" && cd "$PWD"; fi
trap '{{ export -p; declare -f; }} >"$STATE"' EXIT
{command}
"""


@dataclass(frozen=True)
class Line:
    number: int
    command: str
    # `exits`, `until` or `stays`, with what follows it.
    ending: str
    argument: str


def read_lines() -> list[Line]:
    lines = []
    for number, text in enumerate(TOUR.read_text().splitlines(), 1):
        if not text or text.startswith("#"):
            continue
        marked = re.fullmatch(r"(.*) # (exits|until|stays) (.*)", text)
        command, ending, argument = marked.groups() if marked else (text, "exits", "0")
        lines.append(Line(number, command, ending, argument))
    return lines


class Tour:
    def __init__(self, team: Team, binary: Path) -> None:
        self._team = team
        self._binary = binary
        self._machines = {"admin": team.admin}
        self._machine = team.admin
        self._running: dict[str, Process] = {}
        self._shared = team.project.folder / "shared"
        self._env = {
            "ADMIN_KEY": ADMIN_KEY,
            "BOARD": team.api.url,
            "EXAMPLES": str(self._shared / "examples"),
            "HELPERS": str(HELPERS),
            "LAST": str(self._shared / "last"),
            "RECEIVER": Receiver().url,
            "REMOTE": str(team.project.remote),
            "SHARED": str(self._shared),
        }
        write_examples(self._shared / "examples")
        for name, line in PROGRAMS.items():
            write_program(team.project.programs / name, f"#!/bin/sh\n{line}\n")

    def run(self) -> dict[Line, Any]:
        """Runs every line, and returns the output of those that printed JSON."""
        outputs = {}
        for line in read_lines():
            if line.command.startswith("@ "):
                self._go_to(*line.command.split()[1:])
            elif line.ending == "exits":
                output = self._run(line)
                if output.startswith(("{", "[")) and is_json(output):
                    outputs[line] = json.loads(output)
            else:
                self._start(line)
        return outputs

    def _go_to(self, name: str, action: str = "") -> None:
        if name not in self._machines:
            self._machines[name] = Machine(self._team.project, name, self._binary)
        self._machine = self._machines[name]
        if action == "stops":
            self._running.pop(name).stop()

    def _run(self, line: Line) -> str:
        argv, env = self._prepare(f'{{ {line.command}\n}} <<<"${{INPUT:-}}"')
        ran = attempt(*argv, env=env, cwd=self._machine.clone)
        complaint = f"tour.txt:{line.number}: `{line.command}` exited {ran.returncode}"
        expect(ran.returncode == int(line.argument), f"{complaint}: {ran.stdout}{ran.stderr}")
        (self._shared / "last").write_text(ran.stdout)
        return ran.stdout

    def _start(self, line: Line) -> None:
        argv, env = self._prepare(f"exec {line.command}")
        log = self._machine.folder / f"line-{line.number}.log"
        process = Process(argv, env, self._machine.clone, log)
        process.wait_to_say(line.argument)
        if line.ending == "stays":
            self._running[self._machine.name] = process
        else:
            process.stop()

    def _prepare(self, command: str) -> tuple[list[str], dict[str, str]]:
        for pattern, substitute in SUBSTITUTES.items():
            command = re.sub(pattern, substitute, command)
        env = {**self._machine.env, **self._env, "STATE": str(self._machine.folder / "state")}
        env["TMPDIR"] = str(self._machine.folder)
        return ["bash", "-c", SCRIPT.format(command=command)], env


def write_examples(folder: Path) -> None:
    """Writes each fenced example, and the names in the tables that list an interface."""
    folder.mkdir(parents=True)
    for block in released_docs.blocks():
        (folder / block.name).write_text(block.text)
    (folder / "contract.json").write_text(released_file("fixtures/runner-contract.json"))
    variables = names_in_table("runners", "| Variable")
    checks = names_in_table("operating", "| Check")
    lists = {
        "runner-keys": names_in_table("runners", "| Key"),
        "wrap-placeholders": names_in_table("runners", "| Placeholder | Path"),
        "node-placeholders": names_in_table("runners", "| Placeholder | Value"),
        # The stand-in agent reads those of a checked attempt.
        "node-variables": [name for name in variables if "ATTEMPT" not in name],
        # `health` is shown only when the board cannot run its checks.
        "doctor-checks": [f'"{name}"' for name in checks if name != "health"],
        "settings": names_in_table("board", "| Name") + names_in_table("budgets", "| Setting"),
        "mcp-tools": [f'"{name}"' for name in names_in_table("in-and-out", "| To | Tools", 1)],
        "metrics": names_in_table("in-and-out", "| Metric"),
        "export-paths": names_in_table("operating", "## Export"),
    }
    for name, words in lists.items():
        expect(words, f"The released docs have no table of {name}.")
        (folder / f"{name}.list").write_text("".join(f"{word}\n" for word in words))


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
