"""What the Python agents share. Each is started with a mode and a port, and finds its model in the environment."""

import sys

import uvicorn

MODE = sys.argv[1]
PORT = int(sys.argv[2])
URL = f"http://127.0.0.1:{PORT}"


def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


def serve(app):
    uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="warning")
