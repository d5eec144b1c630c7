"""The released commit, and the two binaries."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from system import Failure, run

RELEASE = "97791b06e0e26164421eab76f1f02c607459dee9"
ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


@dataclass(frozen=True)
class Binaries:
    released: Path
    new: Path


def git(*arguments: str | Path) -> str:
    """Runs git in this repository, as the person who started the test would."""
    return run("git", "-C", ROOT, *arguments, env=dict(os.environ))


def released_file(path: str) -> str:
    """The text of a file as the release had it."""
    return git("show", f"{RELEASE}:{path}") + "\n"


def build_release() -> Path:
    """Builds the released commit from git's history, unless an earlier run has."""
    folder = TARGET / f"release-{RELEASE[:8]}"
    binary = folder / "target/debug/relay"
    if binary.exists():
        return binary
    folder.mkdir(parents=True, exist_ok=True)
    try:
        git("archive", "--output", folder / "source.tar", RELEASE)
    except Failure as failure:
        raise Failure(f"{failure}\nIn a shallow clone, run `git fetch --unshallow`.") from failure
    run("tar", "--extract", "--file", "source.tar", cwd=folder)
    return cargo_build(folder, folder / "target")


def build_checkout() -> Path:
    return cargo_build(ROOT, TARGET)


def cargo_build(source: Path, target: Path) -> Path:
    command = ["cargo", "build", "--locked", "--target-dir", str(target)]
    if subprocess.run(command, cwd=source, check=False).returncode != 0:
        raise Failure(f"Could not build {source}.")
    return target / "debug/relay"
