"""Putting load on a server, and printing what it cost."""

import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .processes import HEADERS, Lab, Server, check


@dataclass
class Cost:
    cpu_us: float
    per_second: float
    p99_ms: float
    requests: int


def get(path: str, headers: dict[str, str] = HEADERS) -> str:
    return f"GET {path} HTTP/1.1\r\n{_lines(headers)}\r\n"


def post(path: str, body: str, headers: dict[str, str] = HEADERS) -> str:
    return f"POST {path} HTTP/1.1\r\n{_lines(headers)}Content-Length: {len(body.encode())}\r\n\r\n{body}"


def _lines(headers: dict[str, str]) -> str:
    return "".join(f"{name}: {value}\r\n" for name, value in {"Host": "127.0.0.1", **headers}.items())


def load(lab: Lab, server: Server, requests: Iterable[str], connections: int = 64) -> Cost:
    """Replays the requests for the lab's time. The cost is the server's own CPU time, which noise moves least."""
    file = lab.folder / "requests"
    file.write_text("\0".join(requests), newline="")
    argv = ["wrk", "-t1", f"-c{connections}", f"-d{lab.seconds}s", "--timeout", "60s", "-s", "bench/replay.lua"]
    before = server.cpu_seconds()
    output = subprocess.run([*argv, server.url, "--", str(file)], check=True, capture_output=True, text=True).stdout
    spent = server.cpu_seconds() - before
    count, microseconds, p99, failed = map(int, output.splitlines()[-1].split())
    check(not failed, f"{failed} of {count} requests failed")
    return Cost(spent * 1e6 / max(count, 1), count * 1e6 / microseconds, p99 / 1000, count)


def report(name: str, cost: Cost, **others: Cost) -> None:
    """A ratio above 1 means that we are cheaper than the other."""
    ratios = "".join(
        f"  {other.cpu_us / cost.cpu_us:5.2f}× {label} ({other.cpu_us:.1f} µs)" for label, other in others.items()
    )
    print(f"{name:<52}{cost.cpu_us:9.1f} µs{cost.per_second:8.0f}/s  p99 {cost.p99_ms:7.1f} ms{ratios}", flush=True)


def fact(name: str, value: str) -> None:
    print(f"{name:<52}{value}", flush=True)


@contextmanager
def timed(name: str, server: Server, each: int = 1) -> Iterator[None]:
    started, before = time.monotonic(), server.cpu_seconds()
    yield
    elapsed, spent = time.monotonic() - started, server.cpu_seconds() - before
    fact(name, f"{elapsed:9.3f} s, CPU {spent:.2f} s" + (f", {spent * 1e6 / each:.1f} µs each" if each > 1 else ""))
