"""The git server: bare repositories behind git's own HTTP back end. A push needs a password."""

import base64
import subprocess
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from network import GIT_SERVER
from system import CLEAN_ENV, run, wait_until

PASSWORD = "push-password-for-the-soak"
# The headers that git's back end needs, by the variable in which it gets each.
HEADERS = {
    "CONTENT_TYPE": "Content-Type",
    "HTTP_CONTENT_ENCODING": "Content-Encoding",
    "GIT_PROTOCOL": "Git-Protocol",
}
HOLD_A_REPLY_MAX_S = 60


class Remote(ThreadingHTTPServer):
    """Serves the repositories in one folder. `holds` has the flags that faults set."""

    request_queue_size = 128

    def __init__(self, folder: Path, holds: Path) -> None:
        super().__init__(GIT_SERVER, GitRequest)
        self.folder = folder
        self.holds = holds
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def path_of(self, repo: str) -> Path:
        return self.folder / f"{repo}.git"

    def create(self, repo: str) -> None:
        """Makes a repository with one commit, in which the file NAME says which it is."""
        run("git", "init", "--bare", "--initial-branch", "main", self.path_of(repo))
        git = ["git", "-C", str(self.path_of(repo))]
        blob = run(*git, "hash-object", "-w", "--stdin", stdin=f"{repo}\n")
        tree = run(*git, "mktree", stdin=f"100644 blob {blob}\tNAME\n")
        identity = ["-c", "user.name=Soak", "-c", "user.email=soak@example.com"]
        first_commit = run(*git, *identity, "commit-tree", "-m", "First", tree)
        run(*git, "update-ref", "refs/heads/main", first_commit)


class GitRequest(BaseHTTPRequestHandler):
    server: Remote
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # The links break connections on purpose.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Prints nothing for a request."""

    def do_GET(self) -> None:
        self._answer(b"")

    def do_POST(self) -> None:
        # git sends a body in chunks only past 1 MiB, and no card comes near that.
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError("The request was cut off.")
        self._answer(body)

    def _answer(self, body: bytes) -> None:
        user = self._user()
        if "git-receive-pack" in self.path and not user:
            self._send(HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": 'Basic realm="soak"'}, b"")
            return
        head, _, content = self._run_the_back_end(body, user).partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        status = int(headers.pop("Status", "200").split()[0])
        if self.path.endswith("/git-receive-pack"):
            # So a fault can come after a push has landed, and before its runner has heard so.
            wait_until(lambda: not any(self.server.holds.glob(f"{user}.*")), HOLD_A_REPLY_MAX_S)
        self._send(status, headers, content)

    def _user(self) -> str:
        """Who has sent the right password, or nothing."""
        encoded = self.headers.get("Authorization", "").removeprefix("Basic ")
        user, _, password = base64.b64decode(encoded).decode().partition(":")
        return user if password == PASSWORD else ""

    def _run_the_back_end(self, body: bytes, user: str) -> bytes:
        path, _, query = self.path.partition("?")
        env = {
            **CLEAN_ENV,
            **{variable: self.headers.get(name, "") for variable, name in HEADERS.items()},
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_LENGTH": str(len(body)),
            "REMOTE_USER": user,
        }
        argv = ["git", "http-backend"]
        return subprocess.run(argv, env=env, input=body, capture_output=True, check=False).stdout

    def _send(self, status: int, headers: dict[str, str], content: bytes) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
