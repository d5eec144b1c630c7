"""Faults that wait for the next fetch or push, on any link. Chance alone would seldom hit one."""

import threading
from dataclasses import dataclass, field
from enum import Enum, auto


class Effect(Enum):
    """What becomes of the request."""

    # It never arrives, and the connection closes.
    CUT_OFF = auto()
    # It is carried out, and the connection closes before the reply.
    REPLY_LOST = auto()
    # It is carried out, and the connection stays open and silent.
    HUNG = auto()
    # It arrives after its sender has given up.
    LATE = auto()


@dataclass
class Trap:
    transfer: str
    effect: Effect
    delay_s: float
    # The name of the runner that it has hit.
    victim: str | None = None


@dataclass
class Traps:
    """The traps that are set, oldest first."""

    _waiting: list[Trap] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def set(self, trap: Trap) -> None:
        with self._lock:
            self._waiting.append(trap)

    def spring(self, transfer: str, runner: str) -> Trap | None:
        """Takes the oldest trap for this kind of transfer, if there is one."""
        with self._lock:
            for index, trap in enumerate(self._waiting):
                if trap.transfer == transfer:
                    trap.victim = runner
                    return self._waiting.pop(index)
        return None

    def clear(self) -> None:
        with self._lock:
            self._waiting.clear()


def transfer_in(request: bytes) -> str | None:
    """Whether these bytes begin the request of a "fetch" or of a "push"."""
    first_line = request.partition(b"\r\n")[0]
    if first_line.endswith(b"/git-upload-pack HTTP/1.1"):
        return "fetch"
    if first_line.endswith(b"/git-receive-pack HTTP/1.1"):
        return "push"
    return None
