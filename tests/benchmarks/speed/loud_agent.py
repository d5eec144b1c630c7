"""An agent that prints 1 MB a second, and notes when it is told to stop."""

import os
import signal
import sys
import time
from pathlib import Path

BYTES_A_SECOND = 1_000_000
LINE = "test passwords::rejects_an_empty_one ... ok".ljust(99, ".") + "\n"


def output_of(seconds: float) -> str:
    return LINE * round(BYTES_A_SECOND * seconds / len(LINE))


def note(event: str) -> None:
    path = Path(os.environ["RELAY_CACHE_DIR"], f"{os.environ['RELAY_REF']}.{event}")
    draft = path.with_suffix(".draft")
    draft.write_text(str(time.time() * 1000))
    draft.rename(path)


def stop(*_: object) -> None:
    note("stopped")
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGTERM, stop)
    sys.stdin.read()
    note("started")
    pause = 0.05
    due = time.monotonic()
    while True:
        print(output_of(pause), end="", flush=True)
        due += pause
        time.sleep(max(0, due - time.monotonic()))


if __name__ == "__main__":
    main()
