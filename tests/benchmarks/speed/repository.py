"""A git repository with no remote, so that nothing is fetched, and a real runner in it."""

import json
import subprocess
from contextlib import AbstractContextManager

from bench import Bench
from daemon import Daemon


class Repository:
    def __init__(self, bench: Bench, files: int, confine: bool = True) -> None:
        self.bench = bench
        self.path = bench.new_folder()
        cache_dir = bench.new_folder()
        # What agents know as $RELAY_CACHE_DIR.
        self.cache = cache_dir / "agents"
        self.git("init", "--initial-branch=main")
        self.git("config", "user.name", "Benchmark")
        self.git("config", "user.email", "benchmark@example.com")
        # One pack, as in a clone, and far quicker to make than loose objects.
        stream = "commit refs/heads/main\ncommitter B <b@example.com> 0 +0000\ndata 5\nStart\n"
        for number in range(files):
            text = f"value_{number} = {number}\n" * 40
            path = f"src/part{number // 50}/file{number}.py"
            stream += f"M 644 inline {path}\ndata {len(text)}\n{text}\n"
        self.git("fast-import", given=stream)
        self.git("reset", "--hard")
        settings = {
            "capacity": {"exclusive": 1, "shared_clean": 0},
            "confine": confine,
            "cache_dir": str(cache_dir),
            "worktree_dir": str(bench.new_folder()),
        }
        (self.path / ".relay").mkdir()
        (self.path / ".relay/runner.json").write_text(json.dumps(settings))

    def git(self, *words: str, given: str = "") -> str:
        environment = self.bench.environment()
        done = subprocess.run(
            ["git", *words],
            cwd=self.path,
            env=environment,
            input=given,
            text=True,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"git {words[0]}: {done.stderr}")
        return done.stdout

    def runner(self, daemon: Daemon) -> AbstractContextManager[object]:
        return self.bench.relay(self.path, "start", "--name", "real", **daemon.login())
