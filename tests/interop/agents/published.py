"""The jsonl program that oacp publishes to the official clients."""

import json
import time
from pathlib import Path


def emit(**event):
    print(json.dumps(event), flush=True)


def chunk(text, append):
    emit(artifactUpdate={"artifact": {"artifactId": "answer", "parts": [{"text": text}]}, "append": append})


text = json.loads(input())["message"]["parts"][0]["text"]
if text == "ask":
    question = {"role": "ROLE_AGENT", "parts": [{"text": "Which colour?"}]}
    emit(statusUpdate={"status": {"state": "TASK_STATE_INPUT_REQUIRED", "message": question}})
else:
    while text.startswith("wait ") and not Path(text.removeprefix("wait ")).exists():
        time.sleep(0.05)
    chunk("heard ", append=False)
    chunk(text, append=True)
