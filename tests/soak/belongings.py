"""What the owner of a runner's machine has there: a home, and unfinished work in each clone."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from remote import PASSWORD
from system import run

# What the docs say that Relay adds, and what any fetch changes.
RELAYS_IN_A_HOME = (".local/share/relay", ".cache/relay")
RELAYS_REFS = ("refs/relay/", "refs/remotes/origin/")
RELAYS_IN_A_GIT_FOLDER = ("relay-id", "objects", "FETCH_HEAD", "logs/refs/remotes")
# These are compared as git lists them, since it may pack them at any time.
REF_FILES = ("refs", "packed-refs")

GIT_CONFIG = """\
[user]
name = Soak
email = soak@example.com
[credential]
helper = "!f() { cat ~/.git-password; }; f"
"""


def furnish_a_home(home: Path, user: str) -> None:
    (home / ".gitconfig").write_text(GIT_CONFIG)
    (home / ".git-password").write_text(f"username={user}\npassword={PASSWORD}\n")
    (home / ".profile").write_text("export EDITOR=vi\n")


def leave_unfinished_work(clone: Path, env: dict[str, str]) -> None:
    """Leaves a branch, two stashes, and a staged, an edited and an untracked file."""
    git = ["git", "-C", str(clone)]
    run(*git, "branch", "unfinished", env=env)
    for name in ["stashed-first", "stashed-last"]:
        (clone / name).write_text("An idea.\n")
        run(*git, "stash", "push", "--include-untracked", name, env=env)
    for name in ["staged", "untracked", "NAME"]:
        with (clone / name).open("a") as file:
            file.write("Not committed yet.\n")
    run(*git, "add", "staged", env=env)


def inventory(home: Path, clones: list[Path]) -> dict[str, str]:
    """The state of each of the owner's things, by a name such as "api .git hooks/pre-push"."""
    parts = {"home": files_in(home, but_for=RELAYS_IN_A_HOME)}
    for clone in clones:
        in_the_git_folder = files_in(clone / ".git", but_for=RELAYS_IN_A_GIT_FOLDER + REF_FILES)
        parts[f"{clone.name} checkout"] = files_in(clone, but_for=(".git",))
        parts[f"{clone.name} .git"] = in_the_git_folder
        parts[f"{clone.name} ref"] = refs_of(clone)
    return {f"{part} {name}": state for part in parts for name, state in parts[part].items()}


def files_in(top: Path, but_for: tuple[str, ...]) -> dict[str, str]:
    """The mode and a digest of each file, by its path from the top."""
    states = {}
    for folder, subfolders, names in os.walk(top):
        place = Path(folder).relative_to(top)
        subfolders[:] = [name for name in subfolders if str(place / name) not in but_for]
        for name in [str(place / name) for name in names]:
            if name in but_for:
                continue
            # A runner that is still tidying up may delete a file meanwhile.
            with suppress(FileNotFoundError):
                digest = hashlib.sha256((top / name).read_bytes()).hexdigest()
                states[name] = f"{(top / name).lstat().st_mode:o} {digest}"
    return states


def refs_of(clone: Path) -> dict[str, str]:
    lines = run("git", "-C", clone, "for-each-ref", "--format=%(refname) %(objectname)")
    refs = dict(line.split() for line in lines.splitlines())
    return {name: commit for name, commit in refs.items() if not name.startswith(RELAYS_REFS)}
