"""Machines, each with its own home and copy of Relay, and the project that they work on."""

import json
import shutil
from pathlib import Path
from typing import Any

from system import CLEAN_ENV, PATH, Process, run

IDENTITY = "[user]\nname = Ada\nemail = ada@example.com\n"
SET_UP = "mkdir -p deps && touch deps/library"
TESTS = """\
set -eu
test -e deps/library
test -e .env
if [ -e "$HOLDS/$RELAY_REF.tests" ]; then echo Holding.; fi
while [ -e "$HOLDS/$RELAY_REF.tests" ]; do sleep 0.2; done
if ls ./*.bug 2>/dev/null; then exit 1; fi
"""
PRE_RECEIVE = """\
#!/bin/sh
while [ -e "$HOLDS/${RELAY_REF:-}.push" ]; do touch "$HOLDS/pushing"; sleep 0.2; done
"""


class Project:
    """A bare remote, and the folder of files whose presence holds a card's job in mid-work."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.remote = folder / "remote.git"
        self.holds = folder / "holds"
        self.programs = folder / "bin"
        self.holds.mkdir(parents=True)
        self.programs.mkdir()
        for name in ["acme", "claude"]:
            write_program(self.programs / name, Path(__file__).with_name("stand-in.sh").read_text())
        run("git", "init", "--bare", "--initial-branch", "main", self.remote)
        self._commit_the_first_files()
        write_program(self.remote / "hooks/pre-receive", PRE_RECEIVE)

    def git(self, *arguments: str) -> str:
        return run("git", "-C", self.remote, *arguments)

    def _commit_the_first_files(self) -> None:
        author = Machine(self, "author")
        (author.clone / "README.md").write_text("A shop.\n")
        (author.clone / ".gitignore").write_text(".env\ndeps\n")
        (author.clone / "Makefile").write_text("test:\n\tsh test.sh\n")
        (author.clone / "test.sh").write_text(TESTS)
        author.push("Begin")


class Machine:
    """A home and a clone. Relay is where the install script would put it."""

    def __init__(self, project: Project, name: str, binary: Path | None = None) -> None:
        self.name = name
        self.folder = project.folder / name
        self.home = self.folder / "home"
        self.clone = self.folder / "shop"
        self.binary = self.home / ".local/bin/relay"
        self.env = {
            **CLEAN_ENV,
            "HOME": str(self.home),
            "PATH": f"{self.binary.parent}:{project.programs}:{PATH}",
            "HOLDS": str(project.holds),
        }
        self._starts = 0
        self.binary.parent.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(IDENTITY)
        run("git", "clone", project.remote, self.clone)
        (self.clone / ".env").write_text("COLOUR=blue\n")
        if binary is not None:
            self.install(binary)

    def install(self, binary: Path) -> None:
        self.binary.unlink(missing_ok=True)
        try:
            # A debug build is large, and an update replaces the file without writing to it.
            self.binary.hardlink_to(binary)
        except OSError:
            shutil.copy(binary, self.binary)

    def relay(self, *arguments: str | Path, stdin: str = "") -> str:
        return run(self.binary, *arguments, env=self.env, cwd=self.clone, stdin=stdin)

    def json(self, *arguments: str | Path) -> Any:
        return json.loads(self.relay(*arguments, "--json"))

    def git(self, *arguments: str) -> str:
        return run("git", *arguments, env=self.env, cwd=self.clone)

    def push(self, subject: str) -> None:
        """Commits all that has changed, and pushes the branch."""
        self.git("add", "--all")
        self.git("commit", "--message", subject)
        self.git("push", "origin", "HEAD")

    def start(self, *arguments: str) -> Process:
        """Starts a verb that goes on running."""
        self._starts += 1
        log = self.folder / f"{arguments[0]}-{self._starts}.log"
        return Process([str(self.binary), *arguments], self.env, self.clone, log)

    def configure(self, **keys: object) -> None:
        """Writes `.relay/runner.json`."""
        (self.clone / ".relay").mkdir(exist_ok=True)
        (self.clone / ".relay/runner.json").write_text(json.dumps(keys))


def write_program(path: Path, text: str) -> None:
    path.write_text(text)
    path.chmod(0o755)
