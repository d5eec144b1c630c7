"""Commands, processes and waiting."""

import shlex
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
CLEAN_ENV = {"PATH": PATH, "GIT_CONFIG_NOSYSTEM": "1"}
# It only bounds a failure, so it allows for a busy machine. It is under the five minutes after
# which a runner would look for an update unasked.
PATIENCE_S = 240


class Failure(Exception):
    """Something that the upgrade promises is not so."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def expect_none(problems: list[str], heading: str) -> None:
    expect(not problems, "\n  ".join([heading, *problems]))


def attempt(
    *argv: str | Path, env: dict[str, str] = CLEAN_ENV, cwd: Path | None = None, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    """Runs a command, whatever its exit code."""
    try:
        return subprocess.run(
            argv,
            env=env,
            cwd=cwd,
            input=stdin,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE_S,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"`{shlex.join(map(str, argv))}` did not end.") from error


def run(
    *argv: str | Path, env: dict[str, str] = CLEAN_ENV, cwd: Path | None = None, stdin: str = ""
) -> str:
    """Runs a command that must succeed, and returns its output."""
    ran = attempt(*argv, env=env, cwd=cwd, stdin=stdin)
    command = shlex.join(map(str, argv))
    expect(ran.returncode == 0, f"`{command}` exited {ran.returncode}: {ran.stdout}{ran.stderr}")
    return ran.stdout.strip()


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        expect(time.monotonic() < deadline, f"Waited in vain for {what}.")
        time.sleep(0.2)


class Process:
    """A command that goes on running, with its output in a file."""

    def __init__(self, argv: list[str], env: dict[str, str], cwd: Path, log: Path) -> None:
        self._log = log
        with log.open("w") as output:
            self._child = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def wait_to_say(self, words: str) -> None:
        wait_for(f"{words!r} in {self._log}", lambda: words in self.output() or self.has_ended())
        expect(words in self.output(), f"It ended before it said {words!r}: {self.output()}")

    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def stop(self) -> None:
        """Ends it as Ctrl-C would."""
        self.send(signal.SIGINT)
        self._wait_for_the_end()

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self._wait_for_the_end()

    def _wait_for_the_end(self) -> None:
        wait_for(f"the end of the process that writes {self._log}", self.has_ended)
