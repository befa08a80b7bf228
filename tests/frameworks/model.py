"""A scripted model behind OpenAI's chat API. Every framework and oacp's own model agent use it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from uuid import uuid4

from harness import eventually

# Repeated tokens, tokens of white space alone and Markdown each break some way of joining the pieces.
VERSE = "# Tides\n\nThe sea is very very **wide**, naïve ✓\n\n- ebb\n- flow\n\n```\nif  wet:\n    dry()\n```\n\n"
POEM = VERSE * 6 + "The end."
FIRST_HALF = "Before the crash, "
SECOND_HALF = "and after it."
REASON = "the model is out of order"


@dataclass
class Call:
    name: str
    arguments: dict


@dataclass
class Gate:
    """Holds the answer back until the file exists."""

    path: Path

    @property
    def reached(self):
        return self.path.with_suffix(".reached")

    def open(self):
        self.path.touch()

    def wait(self):
        self.reached.touch()
        eventually(self.path.exists)


class OutOfOrder(Exception):
    pass


def tokens(text):
    return re.findall(r" ?\w{1,4}|.", text, re.DOTALL)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def script(messages, tools):
    """What the model does next: a list of tokens, calls and gates."""
    asked = [text_of(message) for message in messages if message["role"] == "user"]
    result = text_of(messages[-1]) if messages[-1]["role"] == "tool" else None
    match asked[-1].split(), result:
        case ["recite"], _:
            return tokens(POEM)
        case ["add"], None:
            return [Call("add", {"a": 19, "b": 23})]
        case ["add", "aloud"], None:
            return [*tokens("Let me see. "), Call("add", {"a": 19, "b": 23})]
        case ["add", *_], _:
            return tokens(f"The sum is {re.search(r'[0-9]+', result)[0]}.")
        case ["paint"], None:
            [name] = [name for name in tools if name in ("ask", "adk_request_input")]
            return [Call(name, {"message": "Which colour?"})]
        case ["paint"], _:
            return tokens("Painted teal." if "teal" in result else f"No colour in {result}.")
        case ["teal"], _:
            return tokens("Painted teal." if "paint" in asked else "I do not know.")
        case ["I", "am", _], _:
            return tokens("Hello.")
        case ["who?"], _:
            names = [text.removeprefix("I am ") for text in asked if text.startswith("I am ")]
            return tokens(f"You are {names[-1]}." if names else "I do not know.")
        case ["wait", path], _:
            return [*tokens(FIRST_HALF), Gate(Path(path)), *tokens(SECOND_HALF)]
        case ["fail"], _:
            raise OutOfOrder
    return tokens(f"Nothing is scripted for {asked[-1]!r}.")


def deltas(steps):
    for step in steps:
        match step:
            case Gate():
                step.wait()
            case Call(name, arguments):
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}
                yield {"tool_calls": [call]}
            case token:
                yield {"content": token}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            steps = script(request["messages"], [tool["function"]["name"] for tool in request.get("tools", [])])
        except OutOfOrder:
            self.begin(400, "application/json")
            self.wfile.write(json.dumps({"error": {"message": REASON}}).encode())
            return
        self.completion = {"id": f"chatcmpl-{uuid4().hex}", "created": 1, "model": request["model"]}
        finish_reason = "tool_calls" if isinstance(steps[-1], Call) else "stop"
        answer = self.stream if request.get("stream") else self.answer_whole
        # Some agents hang up on the model when their own caller is killed.
        with suppress(ConnectionError):
            answer(deltas(steps), finish_reason)

    def stream(self, deltas, finish_reason):
        self.begin(200, "text/event-stream")
        self.chunk({"role": "assistant", "content": ""})
        for delta in deltas:
            self.chunk(delta)
        self.chunk({}, finish_reason)
        self.wfile.write(b"data: [DONE]\n\n")

    def chunk(self, delta, finish_reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        chunk = {**self.completion, "object": "chat.completion.chunk", "choices": [choice]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def answer_whole(self, deltas, finish_reason):
        message = {"role": "assistant", "content": ""}
        for delta in deltas:
            message["content"] += delta.pop("content", "")
            message.update(delta)
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        completion = {**self.completion, "object": "chat.completion", "choices": [choice], "usage": usage}
        self.begin(200, "application/json")
        self.wfile.write(json.dumps(completion).encode())

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *_):
        pass
