"""Chooses the faults and their targets, and injects several at a time."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random

from cluster import LEASE_S, REMOTE_TIMEOUT_S, Cluster
from fault_kinds import FIRST_ROUND, KINDS, LONG, FaultKind, TransferFault
from service import Service
from traps import Effect, Trap

FIRST_ROUND_GAP_S = 1
WAIT_FOR_A_JOB_S = 2
SHORT_RUN_FAULTS_MAX = 50


class Faults:
    """Injects faults in the background.

    The seed fixes their order and length. It cannot fix which runner is busy, and so is hit.
    """

    def __init__(self, cluster: Cluster, seed: int, gap_s: float) -> None:
        self.injected: Counter[str] = Counter()
        self._cluster = cluster
        self._random = Random(seed)
        self._gap_s = gap_s
        self.untried = self._random.sample(FIRST_ROUND, len(FIRST_ROUND))
        # Traps are set first, while there are many transfers to come.
        self.untried.sort(key=lambda kind: isinstance(kind, TransferFault))
        self._next_at = 0.0
        self._is_over = False
        self._pool = ThreadPoolExecutor(4 * len(KINDS))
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
        if isinstance(kind, TransferFault):
            started = self._pool.submit(self._set_a_trap, kind, own_random)
        else:
            started = self._pool.submit(self._inject_when_possible, kind, own_random)
        self._under_way.append(started)

    def stop(self) -> None:
        """Starts no more faults, and waits for those that are under way."""
        self._is_over = True
        self._cluster.traps.clear()
        for fault in self._under_way:
            fault.result()

    def parts_never_hit(self) -> list[str]:
        """The parts that no fault reached, of which a clean run would prove nothing."""
        hit = {kind.part for kind in KINDS if self.injected[kind.name]}
        return sorted({kind.part for kind in KINDS} - hit)

    def _next_kind(self) -> FaultKind | TransferFault:
        if self.untried:
            return self.untried.pop()
        kinds = KINDS if self.injected.total() >= SHORT_RUN_FAULTS_MAX else FIRST_ROUND
        return self._random.choices(kinds, [kind.weight for kind in kinds])[0]

    def _set_a_trap(self, kind: TransferFault, random: Random) -> None:
        delay_s = REMOTE_TIMEOUT_S + random.uniform(0, 4) if kind.effect == Effect.LATE else 0
        trap = Trap(kind.part, kind.effect, delay_s)
        self._cluster.traps.set(trap)
        while not trap.victim and not self._is_over:
            time.sleep(0.1)
        if trap.victim:
            self._note(kind.name, trap.victim, datetime.now(UTC))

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
            time.sleep(0.2)

    def _inject(self, kind: FaultKind, target: Service, seconds: float, holds_nodes: bool) -> bool:
        flag = self._cluster.shared / f"hold/{target.name}.{kind.part}"
        if holds_nodes:
            flag.touch()
        began = datetime.now(UTC)
        was_injected = kind.inject(target, seconds)
        flag.unlink(missing_ok=True)
        if was_injected:
            self._note(kind.name, target.name, began)
        return was_injected

    def _note(self, kind: str, target: str, began: datetime) -> None:
        times = f"{clock_time(began)} to {clock_time(datetime.now(UTC))}"
        with self._lock, (self._cluster.folder / "faults").open("a") as log:
            self.injected[kind] += 1
            print(times, target, kind, file=log)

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
