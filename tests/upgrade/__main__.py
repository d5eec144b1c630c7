"""Upgrades boards that the last release made, and runs the commands of that release's docs.

Needs Linux with Landlock and user namespaces, Rust, git, make, curl, jq, bubblewrap and iproute2.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import builds
import docs_part
import pulls_part
import team_part
import up_part
from system import Failure, run

PARTS = {
    "team": team_part.check,
    "up": up_part.check,
    "pulls": pulls_part.check,
    "docs": docs_part.check,
}
PROGRAMS = ["bash", "bwrap", "curl", "git", "ip", "jq", "make", "unshare"]
# The shell is process 1, so that orphans are reaped. When it ends, the kernel kills the rest.
INIT = ["sh", "-c", '"$@"; exit $?', "init"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/test-upgrade", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)"
    )
    parser.add_argument("--released", type=Path, metavar="BINARY", help="the release, if built")
    parser.add_argument("--new", type=Path, metavar="BINARY", help="this version, if built")
    parser.add_argument("--keep", action="store_true", help="keep the files of a clean run too")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for part in options.parts:
        if part not in PARTS:
            parser.error(f"there is no part {part!r}; choose from {', '.join(PARTS)}")
    for binary in [options.released, options.new]:
        if binary is not None and not binary.is_file():
            parser.error(f"{binary} is not a file")
    for program in PROGRAMS:
        if shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin") is None:
            parser.error(f"this needs {program}; install it, and run this again")
    return options


def enter_namespaces(binaries: builds.Binaries) -> None:
    """Starts this program again with only a loopback network, and with its own process ids."""
    user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    unshare = ["unshare", *user, "--net", "--pid", "--kill-child", "--mount-proc"]
    again = [sys.executable, "-B", "-u", str(Path(__file__).parent), *sys.argv[1:], "--inside"]
    built = ["--released", str(binaries.released), "--new", str(binaries.new)]
    os.execvp("unshare", [*unshare, *INIT, *again, *built])


def check_part(name: str, binaries: builds.Binaries, keep: bool) -> bool:
    """Runs one part in a folder of its own, and returns whether it passed."""
    folder = Path(tempfile.mkdtemp(prefix=f"relay-upgrade-{name}-")).resolve()
    started = time.monotonic()
    print(f"{name}:")
    try:
        PARTS[name](binaries, folder)
    except Failure as failure:
        print(f"FAILED: {failure}\nThe boards, clones and logs are in {folder}.")
        return False
    print(f"  Passed in {time.monotonic() - started:.0f} s.")
    if keep:
        print(f"  The boards, clones and logs are in {folder}.")
    else:
        shutil.rmtree(folder)
    return True


def main() -> int:
    options = parse_arguments()
    released = options.released or builds.build_release()
    new = options.new or builds.build_checkout()
    binaries = builds.Binaries(released.resolve(), new.resolve())
    if not options.inside:
        enter_namespaces(binaries)
    run("ip", "link", "set", "dev", "lo", "up")
    passed = [check_part(name, binaries, options.keep) for name in options.parts or PARTS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))
