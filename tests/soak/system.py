"""Commands, processes and waiting."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
CLEAN_ENV = {"PATH": PATH, "GIT_CONFIG_NOSYSTEM": "1"}


def run(*argv: str | Path, env: dict[str, str] = CLEAN_ENV, stdin: str = "") -> str:
    ran = subprocess.run(argv, env=env, input=stdin, capture_output=True, text=True, check=False)
    if ran.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, argv))}: {ran.stderr}")
    return ran.stdout.strip()


def wait_until(condition: Callable[[], object], within_s: float, every_s: float = 0.05) -> bool:
    """Waits for the condition, and returns whether it came true in time."""
    deadline = time.monotonic() + within_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(every_s)
    return True


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    is_frozen: bool
    argv: list[str]


def processes() -> list[Process]:
    """The processes that are alive in the soak's own PID namespace."""
    found = []
    for folder in Path("/proc").iterdir():
        if not folder.name.isdigit():
            continue
        try:
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            argv = (folder / "cmdline").read_text(errors="replace").split("\0")
        except (OSError, ValueError):
            continue
        if state != "Z":
            found.append(Process(int(folder.name), int(parent), state == "T", argv))
    return found


def process_tree(pid: int) -> set[int]:
    """The ids of a process and of all its descendants."""
    everyone = processes()
    tree = {pid}
    while True:
        children = {process.pid for process in everyone if process.parent in tree}
        if children <= tree:
            return tree
        tree |= children
