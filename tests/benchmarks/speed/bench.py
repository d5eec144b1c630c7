"""What every row is given: the binary, room on disk, and processes kept apart from the user's."""

import asyncio
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Peer:
    """Another engine's figures, as given on the command line."""

    hand_off_ms: float | None
    steps_a_second: float | None
    cpu_ms: float | None


@dataclass(frozen=True)
class Bench:
    """The binary that is measured, and the temporary folder that all rows work in."""

    binary: Path
    root: Path
    peer: Peer

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))

    def environment(self, **more: str) -> dict[str, str]:
        home = self.root / "home"
        home.mkdir(exist_ok=True)
        return {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", **more}

    @contextmanager
    def relay(self, cwd: Path, *words: str, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
        """Runs `relay` for the length of the block, and shows its output if the block fails."""
        with tempfile.TemporaryFile(dir=self.root) as output:
            process = subprocess.Popen(
                [str(self.binary), *words],
                cwd=cwd,
                env=self.environment(**variables),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            try:
                yield process
            except BaseException:
                output.seek(0)
                os.write(2, f"relay {words[0]} said:\n".encode() + output.read()[-2000:])
                raise
            finally:
                process.terminate()
                try:
                    process.wait(5)
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()


def now_ms() -> float:
    return time.monotonic() * 1000


def time_ms(work: Callable[[], object]) -> float:
    began = now_ms()
    work()
    return now_ms() - began


async def until(condition: Callable[[], object], what: str) -> None:
    deadline = now_ms() + 60_000
    while not condition():
        if now_ms() > deadline:
            raise TimeoutError(f"waited a minute for {what}")
        await asyncio.sleep(0.02)
