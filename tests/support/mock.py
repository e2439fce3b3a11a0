"""A loopback server that plays a model at /v1 and any tool at /tools/NAME, and keeps a record of both."""

import json
import re
import sys
import threading
import uuid
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from workflows.llm import messages as llm
from workflows.llm.messages import Text, ToolCall

KEY = "sk-mock-51f0c2ab97d3"


@dataclass
class Http:
    """An answer with a status of its own. Status 0 hangs up without answering."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    arguments: dict


def say(text, **more):
    return {"role": "assistant", "content": text, **more}


def call(tool, /, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return say(None, tool_calls=[{"id": uuid.uuid4().hex, "type": "function", "function": function}])


def at_once(*calls):
    return say(None, tool_calls=[request for one in calls for request in one["tool_calls"]])


def completion(message, finish_reason="stop"):
    usage = {"prompt_tokens": 12, "completion_tokens": 3}
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}


def messages_in(request):
    """The messages of a request that the mock got, as Handrail's own."""

    def typed(message):
        functions = ((one["id"], one["function"]) for one in message.get("tool_calls", ()))
        calls = (ToolCall(id, function["name"], json.loads(function["arguments"])) for id, function in functions)
        return llm.Message(message["role"], (Text(message["content"] or ""), *calls), message.get("tool_call_id", ""))

    return list(map(typed, request["messages"]))


def able_model(request):
    """Does what the Test button asks, but for looking at a picture."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return say(f"It is {last['content']}.")
    if request.get("tools"):
        return call(request["tools"][0]["function"]["name"], locker=12)
    chairs = re.search(r"(\d+) chairs", str(last["content"]))
    return say(json.dumps({"chairs": int(chairs[1])}) if chairs else "I see no picture.")


def is_well_formed(messages):
    """Providers insist that the replies to a turn's calls come next, one each."""
    owed = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in owed:
                return False
            owed.remove(message["tool_call_id"])
        elif owed:
            return False
        else:
            owed = [request["id"] for request in message.get("tool_calls", [])]
    return not owed


class Mock:
    def __init__(self):
        self.released = threading.Event()
        self.reset()
        self.server = _Server(("127.0.0.1", 0), _Handler)
        self.server.mock = self
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    @property
    def environment(self):
        """Of a site that uses this as its model, and may call its tools."""
        model = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "mock"}
        return model | {"HANDRAIL_PRIVATE_TARGETS": self.address}

    def reset(self):
        self.released.set()
        self.released = threading.Event()
        self.tools, self.requests, self.received, self.malformed = {}, [], [], []
        self.models, self.loaded = [], None
        self.script(say("Done."))

    def close(self):
        self.released.set()
        self.server.shutdown()
        self.server.server_close()

    def script(self, *turns):
        """The model gives these in order and then repeats the last. A function is called with the request."""
        waiting = list(turns)

        def model(request):
            turn = waiting.pop(0) if waiting[1:] else waiting[0]
            return turn(request) if callable(turn) else turn

        self.model = model

    def hang(self, _given):
        """A turn or a tool that gives no answer until `released` is set."""
        self.released.wait(120)
        return Http(0)

    def calls(self, tool):
        return [one.arguments for one in self.received if _tool_in(one.path) == tool]

    def told(self, text):
        """Whether the latest request to the model holds this text."""
        return any(text in (message.get("content") or "") for message in self.requests[-1]["messages"])

    def answer(self, received):
        self.received.append(received)
        if tool := _tool_in(received.path):
            return self.tools.get(tool, lambda _: {"ok": True})(received.arguments)
        if received.path == "/v1/models" and self.models:
            return {"data": [{"id": name} for name in self.models]}
        if received.path == "/api/ps" and self.loaded is not None:
            return {"models": self.loaded}
        if received.path != "/v1/chat/completions":
            return Http(404, {"error": {"message": "no such route"}})
        if not is_well_formed(received.arguments["messages"]):
            self.malformed.append(received.arguments)
            return Http(400, {"error": {"message": "calls and replies do not pair up"}})
        self.requests.append(received.arguments)
        turn = self.model(received.arguments)
        return turn if isinstance(turn, Http) else completion(turn)


def _tool_in(path):
    parts = urlsplit(path).path.split("/")
    return parts[2] if parts[1] == "tools" else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # callers that give up are expected
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if "urlencoded" in self.headers.get("Content-Type", ""):
            arguments = dict(parse_qsl(sent.decode()))
        else:
            arguments = json.loads(sent) if sent else dict(parse_qsl(urlsplit(self.path).query))
        answer = self.server.mock.answer(Received(self.command, self.path, self.headers, arguments))
        answer = answer if isinstance(answer, Http) else Http(200, answer)
        if not answer.status:
            self.close_connection = True
            return
        body, kind = answer.body, "text/plain; charset=utf-8"
        if not isinstance(body, str | bytes):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        self.send_response(answer.status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(body)} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
