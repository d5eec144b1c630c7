"""A runner's network namespace, and its link to the daemon and the git server."""

import os
import socket
import subprocess
import threading
import time
from contextlib import suppress

from system import CLEAN_ENV, run
from traps import Effect, Traps, transfer_in

DAEMON = ("127.0.0.1", 7000)
GIT_SERVER = ("127.0.0.1", 7001)


def new_namespace() -> str:
    """Makes a network namespace, and returns its path.

    The path is that of an open descriptor, so no process has to stay alive to hold the namespace.
    """
    argv = ["unshare", "--net", "sh", "-c", "echo; read -r _"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, env=CLEAN_ENV, stdin=pipe, stdout=pipe) as holder:
        assert holder.stdout
        holder.stdout.readline()
        descriptor = os.open(f"/proc/{holder.pid}/ns/net", os.O_RDONLY)
    return f"/proc/{os.getpid()}/fd/{descriptor}"


class Link:
    """A veth pair with a TCP relay at the servers' end, because not every kernel has netem."""

    def __init__(self, number: int, runner: str, traps: Traps) -> None:
        self.runner = runner
        self.traps = traps
        self.lag_s = 0.0
        self.loses_replies = False
        # What is sent meanwhile arrives when that is over.
        self.hangs = False
        # A connection that is used meanwhile stays open, and is silent for ever.
        self.forgets_connections = False
        # One "fetch" or "push" for each such request that has come this way.
        self.transfers: list[str] = []
        self._device = f"link{number}"
        near = f"10.0.{number}.1"
        far = f"10.0.{number}.2"
        namespace = new_namespace()
        self.enter = ["nsenter", f"--net={namespace}"]
        peer = ["peer", "name", "eth0", "netns", namespace]
        run("ip", "link", "add", "name", self._device, "type", "veth", *peer)
        run("ip", "address", "add", f"{near}/24", "dev", self._device)
        run(*self.enter, "ip", "address", "add", f"{far}/24", "dev", "eth0")
        run(*self.enter, "ip", "link", "set", "dev", "eth0", "up")
        self.set_state("up")
        self.board_url = self._listen(near, DAEMON)
        self.git_url = self._listen(near, GIT_SERVER)

    def set_state(self, state: str) -> None:
        run("ip", "link", "set", "dev", self._device, state)

    def _listen(self, address: str, server: tuple[str, int]) -> str:
        """Passes connections on to a server, and returns the URL at which the runner finds that."""
        listener = socket.create_server((address, server[1]))
        threading.Thread(target=self._accept, args=[listener, server], daemon=True).start()
        return f"http://{address}:{server[1]}"

    def _accept(self, listener: socket.socket, server: tuple[str, int]) -> None:
        while True:
            runner, _ = listener.accept()
            threading.Thread(target=self._connect, args=[runner, server], daemon=True).start()

    def _connect(self, runner: socket.socket, address: tuple[str, int]) -> None:
        with runner, suppress(OSError), socket.create_connection(address) as server:
            Connection(self, runner, server).relay()


class Connection:
    """One TCP connection over a link."""

    def __init__(self, link: Link, runner: socket.socket, server: socket.socket) -> None:
        self._link = link
        self._runner = runner
        self._server = server
        self._effect: Effect | None = None
        self._is_forgotten = False

    def relay(self) -> None:
        for end in [self._runner, self._server]:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        replies = threading.Thread(target=self._forward_replies, daemon=True)
        replies.start()
        self._forward_requests()
        replies.join()

    def _forward_requests(self) -> None:
        with suppress(OSError):
            while data := self._runner.recv(1 << 20):
                self._look_for_a_trap(data)
                if self._effect == Effect.CUT_OFF:
                    break
                self._send(data, self._server)
        close(self._server)

    def _forward_replies(self) -> None:
        with suppress(OSError):
            while data := self._server.recv(1 << 20):
                if self._link.loses_replies or self._effect == Effect.REPLY_LOST:
                    break
                if self._effect == Effect.HUNG:
                    self._is_forgotten = True
                self._send(data, self._runner)
        if not self._is_forgotten:
            close(self._runner)

    def _look_for_a_trap(self, request: bytes) -> None:
        transfer = transfer_in(request)
        if not transfer or self._is_forgotten or self._link.forgets_connections:
            return
        self._link.transfers.append(transfer)
        if trap := self._link.traps.spring(transfer, self._link.runner):
            self._effect = trap.effect
            time.sleep(trap.delay_s)

    def _send(self, data: bytes, sink: socket.socket) -> None:
        while self._link.hangs:
            time.sleep(0.1)
        if self._link.forgets_connections:
            self._is_forgotten = True
        if not self._is_forgotten:
            time.sleep(self._link.lag_s)
            sink.sendall(data)


def close(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
