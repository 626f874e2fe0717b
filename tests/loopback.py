"""A server on this machine that speaks both APIs, for the real SDKs to talk to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripted import decision_in, right_reply

_FINISHES = {"end_turn": "stop", "max_tokens": "length", "refusal": "stop"}


class Loopback(ThreadingHTTPServer):
    """`upsets` has, by decision, what comes before the right reply: a status, a stop reason, "hang" or a reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upsets: dict[str, list] = {}
        self.requests: list[dict] = []
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()

    @property
    def decisions(self) -> list[str]:
        return [one["decision"] for one in self.requests]


def _text_of(content) -> str:
    return content if isinstance(content, str) else "\n\n".join(block["text"] for block in content)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        brief = "\n\n".join([_text_of(body.get("system", "")), *(_text_of(one["content"]) for one in body["messages"])])
        decision = decision_in(brief)
        seen = {"path": self.path, "headers": self.headers, "body": body, "brief": brief, "decision": decision}
        self.server.requests.append(seen)
        waiting = self.server.upsets.get(decision)
        upset = waiting.pop(0) if waiting else right_reply(brief)
        if upset == "hang":
            self.server.released.wait(10)
        elif isinstance(upset, int):
            echo = self.headers.get("x-api-key") or self.headers.get("Authorization")
            self._send(upset, {"type": "error", "error": {"type": "error", "message": f"No, not with {echo}"}})
        elif upset == "not the api":
            self._send(200, {"hello": "world"})
        else:
            text, stop = (json.dumps(upset), "end_turn") if isinstance(upset, dict) else ('{"reply": {"act', upset)
            self._send(200, _completion(text, stop) if "chat/completions" in self.path else _message(text, stop))

    def _send(self, status, content):
        data = json.dumps(content).encode()
        self.send_response(status)
        for header in {"Content-Type": "application/json", "Content-Length": len(data), "retry-after-ms": 1}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)


def _message(text, stop):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50}
    content = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": text}]
    return {"id": "m", "type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}


def _completion(text, stop):
    message = {"content": None, "refusal": "I cannot."} if stop == "refusal" else {"content": text}
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 900}}
    choice = {"index": 0, "finish_reason": _FINISHES[stop], "message": {"role": "assistant", **message}}
    return {"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage}
