"""Kills and freezes processes, and drops and slows links, several at a time."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random
from signal import SIGCONT, SIGKILL, SIGSTOP

from cluster import LEASE_S, Cluster, Runner, Service
from system import comes_true, family_of, processes

FIRST_ROUND_GAP_S = 1.25
WAIT_FOR_A_JOB_S = 2
SHORT, LONG = (0.05, 0.5), (1.1, 1.7)


def kill(service: Service, seconds: float) -> bool:
    service.end(SIGKILL)
    time.sleep(seconds)
    service.start()
    return True


def freeze(service: Service, seconds: float) -> bool:
    service.process.send_signal(SIGSTOP)
    time.sleep(seconds)
    service.process.send_signal(SIGCONT)
    return True


def signal_a_supervisor(runner: Runner, signal: int) -> tuple[int, set[int]] | None:
    for pid in runner.supervisors():
        family = family_of(pid)
        with suppress(ProcessLookupError):
            os.kill(pid, signal)
            return pid, family
    return None


def kill_supervisor(runner: Runner, seconds: float) -> bool:
    if not (hit := signal_a_supervisor(runner, SIGKILL)):
        return False
    # Were the runner gone for longer than a lease before it has swept, nothing would stop the job.
    time.sleep(1)
    comes_true(lambda: all(each.pid not in hit[1] for each in processes()), seconds)
    return True


def kill_both(runner: Runner, seconds: float) -> bool:
    """The runner is frozen first, so that it cannot sweep after its supervisors."""
    runner.process.send_signal(SIGSTOP)
    for pid in runner.supervisors():
        with suppress(ProcessLookupError):
            os.kill(pid, SIGKILL)
    kill(runner, seconds)
    # The next runner needs a moment to stop what is left, before another fault hits it.
    time.sleep(2)
    return True


def freeze_supervisor(runner: Runner, seconds: float) -> bool:
    if not (hit := signal_a_supervisor(runner, SIGSTOP)):
        return False
    # Its runner should thaw it long before the time is up.
    time.sleep(0.1)
    comes_true(lambda: not any(p.pid == hit[0] and p.is_frozen for p in processes()), seconds)
    with suppress(ProcessLookupError):
        os.kill(hit[0], SIGCONT)
    return True


def drop(runner: Runner, seconds: float) -> bool:
    runner.link.set_state("down")
    time.sleep(seconds)
    runner.link.set_state("up")
    return True


def lag(runner: Runner, seconds: float) -> bool:
    runner.link.lag_s = seconds / 3
    time.sleep(seconds)
    runner.link.lag_s = 0
    return True


def lose_replies(runner: Runner, seconds: float) -> bool:
    runner.link.loses_replies = True
    time.sleep(seconds)
    runner.link.loses_replies = False
    return True


@dataclass(frozen=True)
class Kind:
    name: str
    inject: Callable[..., bool]
    # A runner and its supervisors share the part "process", and a part has one fault at a time.
    part: str
    leases: tuple[float, float]
    weight: float = 1


KINDS = [
    Kind("daemon killed", kill, "daemon", SHORT),
    Kind("daemon killed, past a lease", kill, "daemon", LONG, 0.2),
    Kind("daemon frozen", freeze, "daemon", SHORT),
    Kind("daemon frozen, past a lease", freeze, "daemon", LONG, 0.2),
    Kind("runner killed", kill, "process", (0, 0.3), 2),
    Kind("runner killed, past a lease", kill, "process", LONG, 0.5),
    Kind("runner frozen", freeze, "process", SHORT),
    Kind("runner frozen, past a lease", freeze, "process", LONG, 0.5),
    Kind("supervisor killed", kill_supervisor, "process", LONG, 2),
    Kind("runner and supervisors killed", kill_both, "process", (0, 0.1)),
    Kind("supervisor frozen", freeze_supervisor, "process", LONG),
    Kind("link down", drop, "link", SHORT),
    Kind("link down, past a lease", drop, "link", LONG, 0.5),
    Kind("link lagging", lag, "link", SHORT),
    Kind("link lagging, past a lease", lag, "link", LONG, 0.5),
    Kind("link losing replies", lose_replies, "link", SHORT),
]


class Faults:
    """The seed fixes their order and length. Which runner is busy, and so is hit, it cannot."""

    def __init__(self, cluster: Cluster, seed: int, gap_s: float) -> None:
        self.injected: Counter[str] = Counter()
        self._cluster, self._random, self._gap_s = cluster, Random(seed), gap_s
        # Each kind comes once before any comes again, so that a short run has them all.
        self.untried = self._random.sample(KINDS, len(KINDS))
        self._due, self._is_over = 0.0, False
        self._pool = ThreadPoolExecutor(len(KINDS))
        self._under_way: list[Future[None]] = []
        self._lock = threading.Lock()
        self._taken: set[tuple[str, str]] = set()

    def start_one_if_due(self) -> None:
        for fault in [fault for fault in self._under_way if fault.done()]:
            self._under_way.remove(fault)
            fault.result()
        if time.monotonic() < self._due:
            return
        random, weights = self._random, [kind.weight for kind in KINDS]
        # The first round comes fast, to keep a short run short.
        gap_s = FIRST_ROUND_GAP_S if self.untried else self._gap_s
        self._due = time.monotonic() + random.uniform(0, 2 * gap_s)
        kind = self.untried.pop() if self.untried else random.choices(KINDS, weights)[0]
        self._under_way.append(self._pool.submit(self._inject, kind, Random(random.random())))

    def heal(self) -> None:
        self._is_over = True
        for fault in self._under_way:
            fault.result()

    def _inject(self, kind: Kind, random: Random) -> None:
        seconds = LEASE_S * random.uniform(*kind.leases)
        # Faults that hold no node in place can strike between nodes, and in Relay's own steps.
        holds_nodes = random.random() < 0.7
        began = time.monotonic()
        while not self._is_over:
            # Only a runner that has a job has a lease to lose, or a supervisor.
            must_be_busy = kind.leases == LONG or time.monotonic() - began < WAIT_FOR_A_JOB_S
            with self._take(kind, random, must_be_busy) as target:
                if target and self._strike(kind, target, seconds, holds_nodes):
                    return
            time.sleep(0.1)

    def _strike(self, kind: Kind, target: Service, seconds: float, holds_nodes: bool) -> bool:
        flag = self._cluster.shared / f"linger/{target.name}.{kind.part}"
        if holds_nodes:
            flag.touch()
        began = datetime.now(UTC)
        has_struck = kind.inject(target, seconds)
        flag.unlink(missing_ok=True)
        if has_struck:
            times = " to ".join(f"{at:%T.%f}"[:-3] for at in [began, datetime.now(UTC)])
            with self._lock, (self._cluster.folder / "faults").open("a") as log:
                self.injected[kind.name] += 1
                print(times, target.name, kind.name, file=log)
        return has_struck

    @contextmanager
    def _take(self, kind: Kind, random: Random, must_be_busy: bool) -> Iterator[Service | None]:
        targets: list[Service] = [self._cluster.daemon]
        if kind.part != "daemon":
            runners = random.sample(self._cluster.runners, len(self._cluster.runners))
            busy = [runner for runner in runners if runner.supervisors()]
            targets = [*busy] if must_be_busy else [*busy, *runners]
        with self._lock:
            free = (each for each in targets if (each.name, kind.part) not in self._taken)
            if target := next(free, None):
                self._taken.add((target.name, kind.part))
        yield target
        if target:
            self._taken.remove((target.name, kind.part))
