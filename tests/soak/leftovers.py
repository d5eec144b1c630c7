"""Finds the processes, trees and git locks that remain when all work is done."""

import os
from pathlib import Path

from cluster import REPOS, Cluster
from system import processes, run


def leftovers(cluster: Cluster, but_for: list[int]) -> list[str]:
    """Lists what remains, other than the processes in `but_for`."""
    expected = [1, os.getpid(), *but_for]
    left = [f"process {' '.join(each.argv)}" for each in processes() if each.pid not in expected]
    git_folders = [cluster.remote.path_of(repo) for repo in REPOS]
    for runner in cluster.runners:
        folders = [path for path in runner.trees.glob("*/*") if not is_kept_on_purpose(path)]
        folders += runner.trees.glob("*/.private/*")
        for clone in runner.clones:
            listed = run("git", "-C", clone, "worktree", "list").splitlines()[1:]
            left += [f"worktree {line}" for line in listed]
            folders += clone.glob(".git/worktrees/*")
            git_folders.append(clone / ".git")
        left += [f"folder {folder}" for folder in folders]
    for git_folder in git_folders:
        for folder, _, names in os.walk(git_folder):
            left += [f"lock {folder}/{name}" for name in names if name.endswith(".lock")]
    return left


def is_kept_on_purpose(folder: Path) -> bool:
    """Whether this is an idle tree, which has no `.git`, or one of the runner's own folders."""
    is_idle = folder.name.startswith(("work-", "judging-")) and not (folder / ".git").exists()
    return is_idle or folder.name in (".private", ".kept")
