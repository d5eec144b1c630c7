"""A long-running process with a folder, a home and a log of its own."""

import subprocess
import threading
from pathlib import Path

from system import CLEAN_ENV, wait_until


class Service:
    """A process that is started again after each kill, and always appends to the same log."""

    def __init__(self, folder: Path, argv: list[str], env: dict[str, str]) -> None:
        self.name = folder.name
        self.folder = folder
        self.home = folder / "home"
        self.crashes: list[str] = []
        self._argv = argv
        self.env = {**CLEAN_ENV, "HOME": str(self.home), "TMPDIR": str(folder / "tmp"), **env}
        self._lock = threading.RLock()
        self.should_run = False
        self.home.mkdir(parents=True)
        (folder / "tmp").mkdir()

    def start(self) -> None:
        with self._lock, (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self._argv,
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            self.should_run = True

    def restart_if_crashed(self) -> None:
        with self._lock:
            code = self.process.poll()
            if self.should_run and code is not None:
                last_line = (self.folder / "log").read_text().splitlines()[-1:]
                self.crashes.append(f"{self.name} ended by itself with {code}: {last_line}")
                self.start()

    def end(self, signal: int) -> None:
        """Signals the process and waits for its end. If it stays, it is reported as a leftover."""
        with self._lock:
            self.restart_if_crashed()
            self.should_run = False
            self.process.send_signal(signal)
        wait_until(lambda: self.process.poll() is not None, 60)
