"""Lets the tests drive a framework's client, which is started with a mode and a token.

Each input line is `{"url", "turns"}`: one conversation. The answer is a line that lists what the framework made of each
turn, as `{"answer"}`, `{"question"}` or `{"error"}`, or `{"raised"}` with the name of an exception.
"""

import asyncio
import json
import sys

import httpx

MODE = sys.argv[1]
TOKEN = sys.argv[2]


def signed_in():
    return httpx.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)


def drive(converse):
    results = sys.stdout
    # Frameworks print as they please.
    sys.stdout = sys.stderr

    async def main():
        for line in sys.stdin:
            outcomes = []
            try:
                async for outcome in converse(**json.loads(line)):
                    outcomes.append(outcome)
            except Exception as error:
                print(repr(error))
                outcomes.append({"raised": type(error).__name__})
            print(json.dumps(outcomes), file=results, flush=True)

    asyncio.run(main())
