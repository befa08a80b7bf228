"""The processes and listeners that the tests start, all on loopback."""

import json
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / "target"
BINARY = os.environ.get("OACP_BIN", TARGET / "debug/oacp")
PATIENCE = 90
SDKS = {
    "python-1": (sys.executable, "python_1.py"),
    "python-0.3": (TARGET / "interop/python-0.3/bin/python", "python_0_3.py"),
    "javascript": ("node", "javascript.js"),
}
TOKEN = "interop-caller-token-0123456789"
PANEL_TOKEN = "interop-panel-token-0123456789"
SIGNED_IN = {"Authorization": f"Bearer {PANEL_TOKEN}"}
PUBLISHING = f"""
[gateway]
paired_tokens = ["{TOKEN}"]
[a2a.server]
enabled = true
[agents.parrot]
command = {json.dumps([sys.executable, str(HERE / "agents/published.py")])}
protocol = "jsonl"
a2a = {{ published = true }}
"""


def eventually(read, holds=bool):
    deadline = time.monotonic() + PATIENCE
    while not holds(value := read()):
        assert time.monotonic() < deadline, f"gave up waiting; last saw {value}"
        time.sleep(0.05)
    return value


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


class Program:
    """A process that is spoken to in lines."""

    def __init__(self, command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.process = subprocess.Popen(command, **pipes, **options)
        self.lines = queue.Queue()
        threading.Thread(target=self.collect, daemon=True).start()

    def collect(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put("")

    def line(self):
        line = self.lines.get(timeout=PATIENCE)
        assert line, "the peer exited"
        return line.strip()

    def close(self):
        self.process.kill()
        self.process.wait()


class Peer(Program):
    """An agent or a client on one of the SDKs."""

    def __init__(self, folder, sdk, *arguments):
        interpreter, script = SDKS[sdk]
        super().__init__([interpreter, HERE / folder / script, *arguments])
        self.sdk = sdk


class Oacp:
    def __init__(self, folder, config="", flags=()):
        (folder / "oacp.toml").write_text(config)
        port = spare_port()
        self.folder, self.url, self.flags = folder, f"http://127.0.0.1:{port}", ["--port", str(port), *flags]
        self.env = {"PATH": os.environ["PATH"], "XDG_STATE_HOME": str(folder / "state"), "OACP_URL": self.url}
        self.env["OACP_PANEL_TOKEN"] = PANEL_TOKEN
        self.http = httpx.Client(base_url=self.url, headers=SIGNED_IN, timeout=PATIENCE)
        self.start()

    def start(self):
        command = [BINARY, "serve", "--log-level", "warn", *self.flags]
        self.process = subprocess.Popen(command, cwd=self.folder, env=self.env)
        eventually(self.is_ready)

    def is_ready(self):
        assert self.process.poll() is None, "oacp exited"
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def cli(self, *arguments, succeeds=True):
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True, "timeout": PATIENCE}
        done = subprocess.run([BINARY, *arguments], **options)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout

    def panel(self, path, body=None):
        response = self.http.request("GET" if body is None else "POST", f"/api/panel{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def add(self, url):
        return self.panel("/sources", {"url": url})["agents"][0]["id"]

    def send(self, agent, text, wait=True, **more):
        return self.panel(f"/agents/{agent}/tasks", {"text": text, "wait": wait, **more})["task"]

    def reaches(self, task, state):
        return eventually(lambda: self.panel(f"/tasks/{task['id']}")["task"], lambda now: now["state"] == state)


@contextmanager
def serving(handler):
    """Gives the URL of a server with that handler."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def listener(answer):
    """Gives the URL of a server that answers each request with the JSON from `answer(url, headers, body)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            content = json.dumps(answer(url, self.headers, body)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        yield url
