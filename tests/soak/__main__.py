"""Takes cards through landing on four runners while processes and links fail at random.

Needs Linux with Landlock and user namespaces (or root), git, iproute2 and util-linux.
See docs/soak.md.
"""

import argparse
import os
import random
import shutil
import sys
from pathlib import Path

# The shell is process 1, so that orphans are reaped. When it ends, the kernel kills the rest.
INIT = ["sh", "-c", '"$@"; exit $?', "init"]


def enter_namespaces() -> None:
    user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    unshare = ["unshare", *user, "--net", "--pid", "--kill-child", "--mount-proc"]
    again = [sys.executable, "-B", str(Path(__file__).parent), *sys.argv[1:], "--inside"]
    os.execvp("unshare", [*unshare, *INIT, *again])


def main() -> int:
    # Python caches this file before it runs its first line.
    shutil.rmtree(Path(__file__).with_name("__pycache__"), ignore_errors=True)
    parser = argparse.ArgumentParser(prog="python3 tests/soak", description=__doc__)
    parser.add_argument("binary", type=Path, help="the relay to test")
    parser.add_argument("--cards", type=int, default=500, help="at least 8 (default: 500)")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--gap", type=float, default=7, help="mean seconds between faults (7)")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a clean run too")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.cards < 8:
        parser.error("--cards must be at least 8, to have a card of each kind")
    if not options.inside:
        enter_namespaces()

    # Imported only now, when -B keeps bytecode out of the tree.
    from soak import soak

    is_clean = soak(options.binary, options.cards, options.seed, options.gap, options.keep)
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
