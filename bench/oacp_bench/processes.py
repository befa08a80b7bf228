"""Starting the servers under test. Each is pinned to one core, and all load comes from another."""

import http.client
import json
import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
OACP = str(Path(os.environ.get("OACP_BIN", "target/release/oacp")).resolve())
TOKEN = "benchmark-token"
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json", "A2A-Version": "1.0"}


def wait_until(holds: Callable[[], object], pause: float = 0.01, seconds: float = 900) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(pause)


def check(holds: object, what: str) -> None:
    """A figure for a wrong answer is worth nothing."""
    if not holds:
        raise SystemExit(f"wrong answer: {what}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server:
    def __init__(self, argv: list[str], port: int, core: int, folder: Path, env: dict[str, str]) -> None:
        self.argv, self.port, self.folder, self.env = ["taskset", "-c", str(core), *argv], port, folder, env
        self.url = f"http://127.0.0.1:{port}"
        self.start()

    def start(self, *flags: str) -> None:
        self.process = subprocess.Popen([*self.argv, *flags], cwd=self.folder, env=self.env, stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def _answers(self) -> bool:
        check(self.process.poll() is None, f"{self.argv[3]} has exited")
        try:
            self.fetch("GET", "/healthz")
        except ConnectionError:
            return False
        return True

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def fetch(
        self, method: str, path: str, body: str | None = None, headers: dict[str, str] = HEADERS
    ) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(method, path, body and body.encode(), headers)
        response = connection.getresponse()
        answer = response.status, response.read()
        connection.close()
        return answer

    def call(self, path: str, body: object = None) -> Any:
        """A GET, or with a body a POST, that must succeed."""
        status, answer = self.fetch("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
        check(status < 300, f"{path} gave {status}: {answer[:300]!r}")
        return json.loads(answer or "null")

    def cpu_seconds(self) -> float:
        # The clock that clock_getcpuclockid(3) names; /proc counts only hundredths.
        return time.clock_gettime(~self.process.pid << 3 | 2) if self.process.returncode is None else 0

    def wait_until_idle(self) -> None:
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.05:
            before = now
            time.sleep(1)

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 1e6


@dataclass
class Lab:
    folder: Path
    stack: ExitStack
    seconds: int
    quick: bool
    postgres: str | None

    def size(self, full: int) -> int:
        return max(full // 500, 20) if self.quick else full

    def _start(self, argv: list[str], port: int, core: int, folder: Path, **env: str) -> Server:
        server = Server(argv, port, core, folder, {"PATH": os.environ["PATH"], **env})
        self.stack.callback(server.stop)
        return server

    def oacp(self, config: str = "") -> Server:
        port, folder = free_port(), Path(tempfile.mkdtemp(dir=self.folder))
        (folder / "oacp.toml").write_text(config)
        argv = [OACP, "serve", "--port", str(port), "--log-level", "error", "--db", self._database()]
        keys = {"OACP_PANEL_TOKEN": TOKEN, "OACP_SECRET_KEY": secrets.token_hex(32), "XDG_STATE_HOME": str(folder)}
        return self._start(argv, port, SERVER_CORE, folder, **keys)

    def _database(self) -> str:
        if self.postgres is None:
            return "oacp.db"
        name, psql = f"bench_{secrets.token_hex(6)}", ["psql", "-q", self.postgres, "-c"]
        subprocess.run([*psql, f"create database {name}"], check=True)
        self.stack.callback(subprocess.run, [*psql, f"drop database {name} with (force)"])
        return urlsplit(self.postgres)._replace(path=f"/{name}").geturl()

    def peer(self, role: str) -> Server:
        port, program = free_port(), str(Path("target/bench/release/bench-peers").resolve())
        return self._start([program, role, str(port)], port, LOAD_CORE if role == "fleet" else SERVER_CORE, self.folder)

    def python_sdk(self) -> Server:
        port, python = free_port(), str(Path("target/bench/venv/bin/python").absolute())
        return self._start(
            [python, str(Path("bench/sdk_echo.py").resolve()), str(port), "sdk.db"], port, SERVER_CORE, self.folder
        )

    def nginx(self) -> Server:
        """Serves the files in the lab's folder."""
        port = free_port()
        scratch = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {{}} http {{ {scratch}"
            "access_log off; open_file_cache max=100; keepalive_requests 1000000000; default_type application/json;"
            f"server {{ listen 127.0.0.1:{port}; root {self.folder}; }} }}"
        )
        return self._start(
            ["nginx", "-e", "stderr", "-p", str(self.folder), "-c", "nginx.conf"], port, SERVER_CORE, self.folder
        )
