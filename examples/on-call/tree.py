"""Prints the output of `oacp task list -o json` as a tree of who delegated what."""

import json
import sys
from typing import Any


def show(tasks: list[dict[str, Any]], task: dict[str, Any], indent: str) -> None:
    print(f"{indent}{task['agentId']} ({task['state']})")
    for child in tasks:
        if child["parentId"] == task["id"]:
            show(tasks, child, f"{indent}    ")


if __name__ == "__main__":
    tasks = sorted(json.load(sys.stdin)["items"], key=lambda task: task["agentId"])
    for root in tasks:
        if root["direction"] == "inbound":
            show(tasks, root, "")
