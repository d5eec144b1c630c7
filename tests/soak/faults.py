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
from system import process_tree, processes, wait_until

FIRST_ROUND_GAP_S = 1.25
WAIT_FOR_A_JOB_S = 2
# The least and the most that a fault lasts, in leases.
SHORT = (0.05, 0.5)
LONG = (1.1, 1.7)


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
    """Signals one supervisor, if there is any. Returns its id, and the ids of its process tree."""
    for pid in runner.supervisors():
        tree = process_tree(pid)
        with suppress(ProcessLookupError):
            os.kill(pid, signal)
            return pid, tree
    return None


def kill_supervisor(runner: Runner, seconds: float) -> bool:
    signalled = signal_a_supervisor(runner, SIGKILL)
    if not signalled:
        return False
    _, tree = signalled
    # Were the runner gone for longer than a lease before it has cleaned up, nothing would stop
    # the job. So this fault lasts until then, which keeps other faults away from the runner.
    time.sleep(1)
    wait_until(lambda: all(process.pid not in tree for process in processes()), seconds)
    return True


def kill_both(runner: Runner, seconds: float) -> bool:
    """Kills a runner and its supervisors. It is frozen first, so that it cannot clean up."""
    runner.process.send_signal(SIGSTOP)
    for pid in runner.supervisors():
        with suppress(ProcessLookupError):
            os.kill(pid, SIGKILL)
    kill(runner, seconds)
    # The next runner needs a moment to stop what is left, before another fault hits it.
    time.sleep(2)
    return True


def freeze_supervisor(runner: Runner, seconds: float) -> bool:
    signalled = signal_a_supervisor(runner, SIGSTOP)
    if not signalled:
        return False
    pid, _ = signalled

    def is_frozen() -> bool:
        return any(process.pid == pid and process.is_frozen for process in processes())

    # Its runner should resume it long before the time is up.
    time.sleep(0.1)
    wait_until(lambda: not is_frozen(), seconds)
    with suppress(ProcessLookupError):
        os.kill(pid, SIGCONT)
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
class FaultKind:
    """One way to disturb the cluster."""

    name: str
    # Takes the target and a time in seconds. Returns False if there was nothing to hit.
    inject: Callable[..., bool]
    # A runner and its supervisors share the part "process", and a part has one fault at a time.
    part: str
    leases: tuple[float, float]
    weight: float = 1


KINDS = [
    FaultKind("daemon killed", kill, "daemon", SHORT),
    FaultKind("daemon killed, past a lease", kill, "daemon", LONG, 0.2),
    FaultKind("daemon frozen", freeze, "daemon", SHORT),
    FaultKind("daemon frozen, past a lease", freeze, "daemon", LONG, 0.2),
    FaultKind("runner killed", kill, "process", (0, 0.3), 2),
    FaultKind("runner killed, past a lease", kill, "process", LONG, 0.5),
    FaultKind("runner frozen", freeze, "process", SHORT),
    FaultKind("runner frozen, past a lease", freeze, "process", LONG, 0.5),
    FaultKind("supervisor killed", kill_supervisor, "process", LONG, 2),
    FaultKind("runner and supervisors killed", kill_both, "process", (0, 0.1)),
    FaultKind("supervisor frozen", freeze_supervisor, "process", LONG),
    FaultKind("link down", drop, "link", SHORT),
    FaultKind("link down, past a lease", drop, "link", LONG, 0.5),
    FaultKind("link lagging", lag, "link", SHORT),
    FaultKind("link lagging, past a lease", lag, "link", LONG, 0.5),
    FaultKind("link losing replies", lose_replies, "link", SHORT),
]


class Faults:
    """Injects faults in the background.

    The seed fixes their order and length. It cannot fix which runner is busy, and so is hit.
    """

    def __init__(self, cluster: Cluster, seed: int, gap_s: float) -> None:
        self.injected: Counter[str] = Counter()
        self._cluster = cluster
        self._random = Random(seed)
        self._gap_s = gap_s
        # Each kind comes once before any comes again, so that a short run has them all.
        self.untried = self._random.sample(KINDS, len(KINDS))
        self._next_at = 0.0
        self._is_over = False
        self._pool = ThreadPoolExecutor(len(KINDS))
        self._under_way: list[Future[None]] = []
        self._lock = threading.Lock()
        self._reserved: set[tuple[str, str]] = set()

    def start_one_if_due(self) -> None:
        finished = [fault for fault in self._under_way if fault.done()]
        for fault in finished:
            self._under_way.remove(fault)
            # Raises whatever went wrong in it.
            fault.result()
        if time.monotonic() < self._next_at:
            return
        # The first round comes fast, to keep a short run short.
        gap_s = FIRST_ROUND_GAP_S if self.untried else self._gap_s
        self._next_at = time.monotonic() + self._random.uniform(0, 2 * gap_s)
        kind = self._next_kind()
        own_random = Random(self._random.random())
        self._under_way.append(self._pool.submit(self._inject_when_possible, kind, own_random))

    def stop(self) -> None:
        """Starts no more faults, and waits for those that are under way."""
        self._is_over = True
        for fault in self._under_way:
            fault.result()

    def parts_never_hit(self) -> list[str]:
        """The parts that no fault reached, of which a clean run would prove nothing."""
        hit = {kind.part for kind in KINDS if self.injected[kind.name]}
        return sorted({kind.part for kind in KINDS} - hit)

    def _next_kind(self) -> FaultKind:
        if self.untried:
            return self.untried.pop()
        weights = [kind.weight for kind in KINDS]
        return self._random.choices(KINDS, weights)[0]

    def _inject_when_possible(self, kind: FaultKind, random: Random) -> None:
        seconds = LEASE_S * random.uniform(*kind.leases)
        # Faults that hold no node in place can come between nodes, and in Relay's own steps.
        holds_nodes = random.random() < 0.7
        began = time.monotonic()
        while not self._is_over:
            # Only a runner that has a job has a lease to lose, or a supervisor.
            must_be_busy = kind.leases == LONG or time.monotonic() - began < WAIT_FOR_A_JOB_S
            with self._reserve_a_target(kind, random, must_be_busy) as target:
                if target and self._inject(kind, target, seconds, holds_nodes):
                    return
            time.sleep(0.1)

    def _inject(self, kind: FaultKind, target: Service, seconds: float, holds_nodes: bool) -> bool:
        flag = self._cluster.shared / f"hold/{target.name}.{kind.part}"
        if holds_nodes:
            flag.touch()
        began = datetime.now(UTC)
        was_injected = kind.inject(target, seconds)
        flag.unlink(missing_ok=True)
        if was_injected:
            times = f"{clock_time(began)} to {clock_time(datetime.now(UTC))}"
            with self._lock, (self._cluster.folder / "faults").open("a") as log:
                self.injected[kind.name] += 1
                print(times, target.name, kind.name, file=log)
        return was_injected

    @contextmanager
    def _reserve_a_target(
        self, kind: FaultKind, random: Random, must_be_busy: bool
    ) -> Iterator[Service | None]:
        targets: list[Service] = [self._cluster.daemon]
        if kind.part != "daemon":
            runners = random.sample(self._cluster.runners, len(self._cluster.runners))
            busy = [runner for runner in runners if runner.supervisors()]
            targets = [*busy] if must_be_busy else [*busy, *runners]
        with self._lock:
            free = (each for each in targets if (each.name, kind.part) not in self._reserved)
            target = next(free, None)
            if target:
                self._reserved.add((target.name, kind.part))
        yield target
        if target:
            self._reserved.remove((target.name, kind.part))


def clock_time(moment: datetime) -> str:
    """The time of day in milliseconds, as in the records of stand-in.sh."""
    return f"{moment:%T.%f}"[:-3]
