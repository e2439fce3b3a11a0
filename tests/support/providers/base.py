"""What every stand-in shares: the server, the script and the record of requests."""

import base64
import json
import secrets
import string
import sys
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

CREATED = 1_790_000_000
NOT_WORDS = {"role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "status", "mimeType", "media_type"}


def token(length=24):
    """Random letters and digits. At a multiple of four they are also base64, in either of its alphabets."""
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length))


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Turn:
    """One reply of the model. `tokens_in` includes `cached`; `tokens_out` excludes `thinking`."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = field(default_factory=lambda: f"Private thought {token(8)}.")
    tokens_in: int = 120
    tokens_out: int = 30
    cached: int = 40
    thinking: int = 20


@dataclass
class Seen:
    """A request as it was sent, and what it says whatever the wire format."""

    path: str
    headers: Message
    body: dict
    text: str = ""  # the instructions and the whole conversation, without the tools' descriptions
    tools: dict = field(default_factory=dict)
    results: list[str] = field(default_factory=list)
    pictures: list[bytes] = field(default_factory=list)
    files: list[bytes] = field(default_factory=list)
    shape: dict | None = None
    effort: str | None = None


@dataclass(frozen=True)
class Reply:
    """A body that is a string is sent as server-sent events, and any other as JSON."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Refused(Exception):
    def __init__(self, reason, reply):
        super().__init__(reason)
        self.reply = reply


def words(value):
    """The text anywhere in a JSON value, a line for each string, without ids, tags and encoded files."""
    if isinstance(value, dict):
        encoded = value.get("type") == "base64" or "mimeType" in value or "mime_type" in value
        return "" if encoded else words([item for key, item in value.items() if key not in NOT_WORDS])
    if isinstance(value, list):
        return "\n".join(filter(None, map(words, value)))
    return "" if value is None or str(value).startswith("data:") else str(value)


def decode(data):
    """The bytes in a data URL or in base64 of either alphabet."""
    return base64.urlsafe_b64decode(data.rpartition(",")[2] + "==")


def parts_of(content):
    """A message's content as a list, in the formats where a bare string stands for one text part."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def subschemas(schema, path=()):
    """A JSON schema and every schema inside it, each with its path."""
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword in ("properties", "$defs", "definitions"):
        for name, inner in schema.get(keyword, {}).items():
            yield from subschemas(inner, (*path, keyword, name))
    for keyword in ("anyOf", "oneOf", "allOf"):
        for index, inner in enumerate(schema.get(keyword, [])):
            yield from subschemas(inner, (*path, keyword, str(index)))
    for keyword in ("items", "additionalProperties"):
        yield from subschemas(schema.get(keyword), (*path, keyword))


def has_type(schema, name):
    declared = schema.get("type", [])
    return name in ([declared.lower()] if isinstance(declared, str) else declared)


class StandIn:
    """A provider on a free loopback port. Subclasses supply the wire format and the rules."""

    FAILURES = ()
    key = ""
    model = ""
    blind_model = ""  # the model served when `sees` is false, where the provider has one for text alone
    efforts = ()  # the reasoning efforts that the model takes; empty if the provider does not check
    prefix = "/v1"
    streams = False

    def __init__(self, sees=True):
        self.sees = sees
        if not sees and self.blind_model:
            self.model = self.blind_model
        self.seen, self.refused, self.issued, self.failures = [], [], [], []
        self.lock = threading.Lock()
        self.script(Turn(text="Done."))
        self.server = _Server(("127.0.0.1", 0), _Handler)
        self.server.stand_in = self
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.base_url = f"http://{self.address}{self.prefix}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def script(self, *turns):
        """The model gives these in order and then repeats the last. A function is called with the `Seen` request."""
        self.turns = list(turns)

    def fail(self, kind, wait=2):
        """Fail the next valid request for a reply, which then joins neither `seen` nor `refused`.

        Returns the seconds that the error tells the client to wait, if it names any.
        """
        if kind not in self.FAILURES:
            raise ValueError(f"{type(self).__name__} has no known error for {kind!r}")
        self.failures.append((kind, wait))
        return wait if kind == "rate_limit" and self.names_wait else None

    def answer(self, method, path, headers, sent):
        try:
            if method == "GET" and self.lists_models_at(path):
                if not self.public_list:
                    self.check_key(headers)
                return Reply(200, self.models())
            if method != "POST" or not self.replies_at(path):
                self.refuse(f"Invalid URL ({method} {path})", 404)
            self.check_key(headers)
            seen = self.accept(path, headers, sent)
        except Refused as refusal:
            self.refused.append(str(refusal))
            return refusal.reply
        with self.lock:
            if self.failures:
                return self.failure(*self.failures.pop(0), seen)
            self.seen.append(seen)
            turn = self.turns.pop(0) if self.turns[1:] else self.turns[0]
        return self.reply(turn(seen) if callable(turn) else turn, seen)

    def accept(self, path, headers, sent):
        try:
            seen = Seen(path, headers, json.loads(sent))
            if seen.body.get("stream") and not self.streams:
                self.refuse("This stand-in does not stream.", 501)
            self.read(seen)
            self.check(seen)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            self.refuse(f"The request is not in this provider's format: {error!r}")
        return seen

    def refuse(self, message, status=400, **details):
        raise Refused(message, self.error(status, message, **details))

    def issue(self, attachment):
        self.issued.append(attachment)
        return attachment

    def check_key(self, headers):
        if self.key and self.key not in self.keys_in(headers):
            raise Refused("The key is wrong or missing.", self.failure("bad_key", None, None))

    # What a provider overrides.

    names_wait = False
    public_list = False

    def keys_in(self, headers):
        return [headers.get("Authorization", "").removeprefix("Bearer ")]

    def lists_models_at(self, path):
        return path == f"{self.prefix}/models"

    def replies_at(self, path):
        raise NotImplementedError

    def models(self):
        """The body of the model list."""
        raise NotImplementedError

    def read(self, seen):
        """Fill in the views of a request."""
        raise NotImplementedError

    def check(self, seen):
        """Call `refuse` if the provider would."""
        raise NotImplementedError

    def reply(self, turn, seen):
        raise NotImplementedError

    def error(self, status, message, **details):
        """A reply in the provider's format for errors."""
        raise NotImplementedError

    def failure(self, kind, wait, seen):
        """The provider's reply for one of its `FAILURES`."""
        raise NotImplementedError


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # callers that give up are expected
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        reply = self.server.stand_in.answer(self.command, unquote(urlsplit(self.path).path), self.headers, sent)
        streamed = isinstance(reply.body, str)
        body = (reply.body if streamed else json.dumps(reply.body)).encode()
        kind = "text/event-stream" if streamed else "application/json"
        self.send_response(reply.status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(body)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass
