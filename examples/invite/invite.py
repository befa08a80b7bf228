"""A `jsonl` agent that asks for a day, and answers with a calendar file.

It runs once for each message and keeps nothing: what was said before comes in `history`.
"""

import base64
import json
import re
import sys
import time
from datetime import date
from typing import Any

Json = dict[str, Any]


def emit(event: Json) -> None:
    print(json.dumps(event), flush=True)


def status(state: str, text: str) -> None:
    message = {"parts": [{"text": text}]}
    emit({"statusUpdate": {"status": {"state": state, "message": message}}})


def text_of(message: Json) -> str:
    return " ".join(part["text"] for part in message["parts"] if "text" in part)


def day_in(text: str) -> date | None:
    found = re.search(r"\d{4}-\d\d-\d\d", text)
    try:
        return date.fromisoformat(found[0]) if found else None
    except ValueError:
        return None


def calendar(uid: str, title: str, day: date) -> bytes:
    summary = re.sub(r"[\\;,]", r"\\\g<0>", " ".join(title.split()))
    lines = [
        "BEGIN:VCALENDAR",
        "VERSION:2.0",
        "PRODID:-//oacp//invite//EN",
        "BEGIN:VEVENT",
        f"UID:{uid}",
        time.strftime("DTSTAMP:%Y%m%dT%H%M%SZ", time.gmtime()),
        f"DTSTART;VALUE=DATE:{day:%Y%m%d}",
        f"SUMMARY:{summary}",
        "END:VEVENT",
        "END:VCALENDAR",
    ]
    return "".join(f"{line}\r\n" for line in lines).encode()


def main() -> None:
    turn = json.loads(sys.stdin.buffer.readline())
    message = turn["message"]
    day = day_in(text_of(message))
    if day is None:
        # The program ends here, and is started again with the answer.
        status("TASK_STATE_INPUT_REQUIRED", "On which day? Write it as YYYY-MM-DD.")
        return

    status("TASK_STATE_WORKING", "Writing the file")
    task_id = message["taskId"]
    this_task = (said for said in turn["history"] if said.get("taskId") == task_id)
    title = text_of(next(this_task, message))
    file = {
        "raw": base64.b64encode(calendar(task_id, title, day)).decode(),
        "filename": "invite.ics",
        "mediaType": "text/calendar",
    }
    parts = [{"text": f"{title}: {day:%A %d %B %Y}"}, file]
    emit({"artifactUpdate": {"artifact": {"parts": parts}}})


if __name__ == "__main__":
    main()
