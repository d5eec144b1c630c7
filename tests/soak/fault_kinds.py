"""Each way in which the soak disturbs the cluster."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from signal import SIGCONT, SIGKILL, SIGSTOP

from cluster import Runner
from service import Service
from system import process_tree, processes, wait_until
from traps import Effect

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
    # Were the runner frozen for longer than a lease before it has cleaned up, nothing would stop
    # the job. So this fault lasts until then, which keeps other faults away from the runner.
    time.sleep(1)
    wait_until(lambda: all(process.pid not in tree for process in processes()), seconds)
    return True


def kill_both(runner: Runner, seconds: float) -> bool:
    """Kills a runner and its supervisors. It is frozen first, so that it cannot clean up."""
    runner.process.send_signal(SIGSTOP)
    supervisors = runner.supervisors()
    if not supervisors:
        runner.process.send_signal(SIGCONT)
        return False
    for pid in supervisors:
        with suppress(ProcessLookupError):
            os.kill(pid, SIGKILL)
    return kill(runner, seconds)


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


def hang(runner: Runner, seconds: float) -> bool:
    runner.link.hangs = True
    time.sleep(seconds)
    runner.link.hangs = False
    return True


def forget_connections(runner: Runner, seconds: float) -> bool:
    runner.link.forgets_connections = True
    time.sleep(seconds)
    runner.link.forgets_connections = False
    return True


def lose_replies(runner: Runner, seconds: float) -> bool:
    runner.link.loses_replies = True
    time.sleep(seconds)
    runner.link.loses_replies = False
    return True


@dataclass(frozen=True)
class FaultKind:
    """A fault that is put on a process or a link for a time."""

    name: str
    # Takes the target and a time in seconds. Returns False if there was nothing to hit.
    inject: Callable[..., bool]
    # A runner and its supervisors share the part "process", and a part has one fault at a time.
    part: str
    leases: tuple[float, float]
    weight: float = 1


@dataclass(frozen=True)
class TransferFault:
    """A fault that hits one fetch or one push."""

    name: str
    # "fetch" or "push".
    part: str
    effect: Effect
    weight: float = 0.5


# Each of these comes once before any comes again, so that a short run has them all.
FIRST_ROUND: list[FaultKind | TransferFault] = [
    FaultKind("daemon killed", kill, "daemon", SHORT),
    FaultKind("daemon killed, past a lease", kill, "daemon", LONG, 0.2),
    FaultKind("daemon frozen", freeze, "daemon", SHORT),
    FaultKind("daemon frozen, past a lease", freeze, "daemon", LONG, 0.2),
    FaultKind("runner killed", kill, "process", (0, 0.3), 2),
    FaultKind("runner killed, past a lease", kill, "process", LONG, 0.5),
    FaultKind("runner frozen", freeze, "process", SHORT),
    FaultKind("runner frozen, past a lease", freeze, "process", LONG, 0.5),
    FaultKind("supervisor killed", kill_supervisor, "process", LONG, 2),
    FaultKind("runner and supervisors killed", kill_both, "process", (0, 0.3)),
    FaultKind("runner and supervisors killed, past a lease", kill_both, "process", LONG, 0.5),
    FaultKind("supervisor frozen", freeze_supervisor, "process", LONG),
    FaultKind("link down", drop, "link", SHORT),
    FaultKind("link down, past a lease", drop, "link", LONG, 0.5),
    FaultKind("link lagging", lag, "link", SHORT),
    FaultKind("link lagging, past a lease", lag, "link", LONG, 0.5),
    FaultKind("link losing replies", lose_replies, "link", SHORT),
    FaultKind("link hanging", hang, "link", SHORT),
    FaultKind("link hanging, past a lease", hang, "link", LONG, 0.5),
    TransferFault("fetch cut off", "fetch", Effect.CUT_OFF),
    TransferFault("fetch hung", "fetch", Effect.HUNG),
    TransferFault("push cut off", "push", Effect.CUT_OFF),
    TransferFault("push done, and its reply lost", "push", Effect.REPLY_LOST),
    TransferFault("push done, and then hung", "push", Effect.HUNG),
    TransferFault("push delivered late", "push", Effect.LATE),
]
# A runner waits 75 s for a silent board, which a short run has no time for.
LATER = [FaultKind("link forgetting its connections", forget_connections, "link", SHORT, 0.4)]
KINDS = [*FIRST_ROUND, *LATER]
