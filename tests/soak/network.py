"""A runner's network namespace, and its link to the daemon's."""

import os
import socket
import subprocess
import threading
import time
from contextlib import suppress

from system import CLEAN_ENV, run

DAEMON = ("127.0.0.1", 7000)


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
    """A veth pair with a TCP relay at the daemon's end, because not every kernel has netem."""

    def __init__(self, number: int) -> None:
        self.lag_s = 0.0
        self.loses_replies = False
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
        self._listener = socket.create_server((near, DAEMON[1]))
        self.url = f"http://{near}:{DAEMON[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def set_state(self, state: str) -> None:
        run("ip", "link", "set", "dev", self._device, state)

    def _accept(self) -> None:
        while True:
            runner, _ = self._listener.accept()
            threading.Thread(target=self._connect, args=[runner], daemon=True).start()

    def _connect(self, runner: socket.socket) -> None:
        with runner, suppress(OSError), socket.create_connection(DAEMON) as daemon:
            requests = threading.Thread(target=self._forward, args=[runner, daemon], daemon=True)
            requests.start()
            self._forward(daemon, runner, is_reply=True)
            requests.join()

    def _forward(self, source: socket.socket, sink: socket.socket, is_reply: bool = False) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 20):
                if is_reply and self.loses_replies:
                    break
                time.sleep(self.lag_s)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
