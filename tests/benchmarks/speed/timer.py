"""Runs a command many times, and prints each time in milliseconds. Usage: timer.py N WORD..."""

import os
import sys
import time

if __name__ == "__main__":
    words = sys.argv[2:]
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    times = []
    for _ in range(int(sys.argv[1])):
        began = time.monotonic()
        _, status = os.waitpid(
            os.posix_spawnp(words[0], words, os.environ, file_actions=silence), 0
        )
        times.append((time.monotonic() - began) * 1000)
        if status != 0:
            sys.exit(f"{' '.join(words)} failed")
    # Only now, since the runner would be taking in the output while the next one ran.
    for took in times:
        print(f"took={took:.3f}")
