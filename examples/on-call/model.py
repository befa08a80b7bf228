"""A stand-in for a language model: an OpenAI-compatible server that plays this example's two parts by rote."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def call(tool: str, *each: Json) -> Json:
    """Calls a tool once for each set of arguments, all in one round."""
    functions = ({"name": tool, "arguments": json.dumps(one)} for one in each)
    calls = [
        {"index": index, "id": f"{tool}_{index}", "function": function} for index, function in enumerate(functions)
    ]
    return {"tool_calls": calls}


def said(result: str) -> str:
    """The words in a result of a2a_send, without their fence."""
    if result.startswith("Error:"):
        return result
    task = json.loads(result)
    texts = [artifact["text"] for artifact in task["artifacts"]]
    return re.sub(r"</?a2a-[^>]*>", "", " ".join(texts) or task["state"]).strip()


def commander(incident: str, results: list[str]) -> Json:
    if not results:
        return call("a2a_discover", {"filter_tags": ["team"]})
    teams = [peer["name"] for peer in json.loads(results[0])["peers"]]
    if len(results) == 1:
        sends = [{"peer": t, "agent": "triage", "message": incident} for t in teams]
        return call("a2a_send", *sends)
    lines = (f"{team}: {said(result)}" for team, result in zip(teams, results[1:], strict=True))
    return {"content": "\n".join(lines)}


def triage(incident: str, results: list[str]) -> Json:
    if not results:
        ask = f"Undo release 41. The incident: {incident}"
        return call("a2a_send", {"peer": "search", "agent": "rollback", "message": ask})
    return {"content": f"We asked search for a rollback. {said(results[0])}"}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        messages = json.loads(body)["messages"]
        asked = max(at for at, one in enumerate(messages) if one["role"] == "user")
        results = [one["content"] for one in messages[asked:] if one["role"] == "tool"]
        part = commander if "commander" in messages[0]["content"] else triage
        delta = part(messages[asked]["content"], results)
        reason = "tool_calls" if "tool_calls" in delta else "stop"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in {"delta": delta}, {"delta": {}, "finish_reason": reason}:
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    print(f"listening on http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
