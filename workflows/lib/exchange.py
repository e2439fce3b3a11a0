"""Sending one request, and telling from the reply whether it may have been acted on."""

import asyncio
import calendar
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import httpx2

from workflows.lib import outbound
from workflows.lib.address import origin_of
from workflows.lib.redaction import Hide
from workflows.lib.reply_body import decode_body, given_name, is_file, media_type, name_for
from workflows.lib.result import ReplyFile, Result, read_result
from workflows.lib.values import clean_filename, clean_text, shorten

MAX_BODY_BYTES = 1_000_000
MAX_FILE_BYTES = 25_000_000
MAX_REDIRECTS = 5
# Which replies are kept as files: none, those that are no text, or all but JSON.
Files = Literal["never", "binary", "always"]
_HTTP_DATES = ("%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y")  # RFC 9110, 5.6.7
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)*(\{\s*["}]|\[\s*[]"0-9-])')
_SAFE_HEADERS = {"host", "accept", "accept-encoding", "user-agent", "content-type", "content-length", "idempotency-key"}


@dataclass(frozen=True)
class HttpResult:
    result: Result
    status: int = 0


async def send_request(
    request: httpx2.Request, *, is_write: bool, hide: Hide | None = None, files: Files = "never"
) -> HttpResult:
    """Send it and follow safe redirects. A request that carries a secret comes with `hide`, and follows none."""
    for _ in range(MAX_REDIRECTS + 1):
        host = request.url.host
        try:
            reply = await outbound.client().send(request, stream=True)
            try:
                if not _may_follow_redirect(reply, is_write):
                    result = await _result_from_response(reply, is_write, hide or str, files)
                    return HttpResult(result, reply.status_code)
                if hide:
                    moved = f"The service points to {_location(reply, hide)}, and a secret never follows a redirect."
                    return HttpResult(Result("error", f"{moved} Use that address instead."), reply.status_code)
            finally:
                await reply.aclose()
        except outbound.PrivateAddress as error:
            return HttpResult(Result("error", str(error)))
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.UnsupportedProtocol) as error:
            return HttpResult(Result("error", f"{host} could not be reached: {str(error) or 'it did not answer'}."))
        except (httpx2.HTTPError, httpx2.InvalidURL):
            return HttpResult(Result("unknown", f"The answer from {host} broke off or could not be read."))
        assert reply.next_request
        request = reply.next_request
        if origin_of(str(request.url)) != origin_of(str(reply.request.url)):
            # A builder's header may be a credential, whatever it is called.
            for name in request.headers.keys() - _SAFE_HEADERS:
                del request.headers[name]
    return HttpResult(Result("error", f"The service redirected more than {MAX_REDIRECTS} times."))


def _may_follow_redirect(reply: httpx2.Response, is_write: bool) -> bool:
    """Whether to follow: a 307 or 308, which alone promise that nothing was done, or a read's GET or 303."""
    if reply.next_request is None:
        return False
    keeps_arguments = reply.request.method == "GET" or reply.status_code == 303
    return reply.status_code in (307, 308) or (keeps_arguments and not is_write)


async def _result_from_response(reply: httpx2.Response, is_write: bool, hide: Hide, files: Files) -> Result:
    """Read the reply as ok, error or unknown (5xx, most redirects). Too large a body is an error unless `is_write`."""
    body, max_bytes = await _read_body(reply, files)
    is_binary = not _JSON_START.match(body) and is_file(reply, body)
    is_kept = _keeps_as_file(reply, body, files)
    text = "" if is_kept or (is_binary and reply.is_error) else hide(decode_body(reply, body))
    status = f"The service answered {reply.status_code} {httpx2.codes.get_reason_phrase(reply.status_code)}".strip()
    if reply.status_code >= 400:
        # A server that fails may have acted first; one that refuses has not.
        excerpt = shorten(clean_text(text), 1000)
        message = f"{status}: {excerpt}" if excerpt else f"{status}."
        wait = parse_retry_after(reply.headers.get("Retry-After", ""))
        is_rate_limit = reply.status_code == 429
        return Result("unknown" if reply.status_code >= 500 else "error", message, wait, is_rate_limit=is_rate_limit)
    if reply.status_code >= 300 and reply.status_code != 303:
        moved = f"{status} and points to {_location(reply, hide)}."
        return Result("error" if reply.status_code == 301 else "unknown", moved)
    if len(body) > max_bytes:
        return Result("ok" if is_write else "error", f"{status}, with over {max_bytes:,} bytes: too much to keep.")
    if not is_kept:
        return Result("ok", read_result(text))
    if hide is not str and not is_binary:
        # Latin-1 gives each byte back as it was, whatever the text's real encoding is.
        body = (await asyncio.to_thread(hide, body.decode("latin-1"))).encode("latin-1")
    kind = "application/pdf" if body.startswith(b"%PDF-") else media_type(reply)
    file = ReplyFile(clean_filename(hide(given_name(reply)) or name_for(kind)), body)
    return Result("ok", file.as_value, files=(file,))


async def _read_body(reply: httpx2.Response, files: Files) -> tuple[bytes, int]:
    """The body, and the limit for its kind. Reading stops once it is over that."""
    body, max_bytes = bytearray(), MAX_BODY_BYTES
    async for piece in reply.aiter_bytes():
        body += piece
        if len(body) > max_bytes == MAX_BODY_BYTES and _keeps_as_file(reply, bytes(body), files):
            max_bytes = MAX_FILE_BYTES
        if len(body) > max_bytes:
            break
    return bytes(body), max_bytes


def _keeps_as_file(reply: httpx2.Response, body: bytes, files: Files) -> bool:
    """JSON is never a file, however it is labelled: it may be a refusal."""
    if files == "never" or not body or reply.status_code >= 300 or _JSON_START.match(body):
        return False
    return files == "always" or is_file(reply, body)


def _location(reply: httpx2.Response, hide: Hide) -> str:
    """Where a redirect points, shortened and with secrets hidden."""
    return shorten(clean_text(hide(reply.headers.get("Location", "another address"))), 200)


def parse_retry_after(header: str) -> float | None:
    """The wait that a `Retry-After` header names, as a number of seconds or as a date."""
    text = header.strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        return float(text)
    for form in _HTTP_DATES:
        with suppress(ValueError):
            return max(calendar.timegm(time.strptime(text, form)) - time.time(), 0)
    return None
