"""Lets the tests drive a client.

A client takes the agent's URL, a binding and a token as arguments. Each input line is `[operation, request]`, in the
names of A2A 1.0. The answer is a line for each result as the SDK read it, or `{"error"}`, and then `null`.
"""

import asyncio
import json
import sys

import httpx


def drive(connect, perform):
    async def main():
        url, binding, token = sys.argv[1:]
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
            plain, streaming = [await connect(url, binding, http, streams) for streams in (False, True)]
            for line in sys.stdin:
                operation, request = json.loads(line)
                client = streaming if operation in ("stream", "subscribe") else plain
                try:
                    async for result in perform(client, operation, request):
                        print(json.dumps(result), flush=True)
                except Exception as error:
                    print(json.dumps({"error": f"{type(error).__name__}: {error}"}))
                print("null", flush=True)

    asyncio.run(main())
