"""What can be seen to be wrong with one result by itself. Each flaw completes the sentence "The tool gave …"."""

import json
import re
from typing import Any

from monitor.rules.tool_calls import is_empty_result

OPENING_LENGTH = 2000
_PAGE = re.compile(r"<!doctype html|<html\b|<head\b|<body\b|<form\b|<title\b|<h1\b", re.IGNORECASE)
_HEADING = re.compile(r"<(?:title|h1|h2)\b[^<>]{0,200}>([^<]{0,200})", re.IGNORECASE)
_PASSWORD = re.compile(r"type=[\"']?password", re.IGNORECASE)
_SIGN_IN = re.compile(r"\b(?:(?:sign|log)[ -]?(?:in|on)|session (?:has )?expired|authenticat\w+ required)\b", re.I)
_ERROR = re.compile(
    r"\b(?:error|not found|forbidden|denied|unauthori[sz]ed|unavailable|bad gateway|time-?out|maintenance|captcha"
    r"|just a moment|attention required|went wrong|too many requests)\b|^\s*[45]\d\d\b",
    re.IGNORECASE,
)
_ASKS_TO_SIGN_IN = re.compile(
    r"\W{0,3}(?:(?:please|you must|you need to) (?:sign|log) ?in|(?:sign|log) ?in (?:to continue|required)"
    r"|(?:your )?session (?:has )?expired|authentication required)",
    re.IGNORECASE,
)
_CRASH = re.compile(
    r"Traceback \(most recent|(?:[45]\d\d )?(?:Internal Server Error|Bad Gateway|Service Unavailable|Gateway Time)"
)
_OPENS_AS_DATA = re.compile(r'(?:\[\s{0,40}){0,3}\{\s{0,40}"|\[\s{0,40}"')
_MARKED_AS_CUT = re.compile(r"(?:[\[(<]|\.\.\.|…)[^\[(<\n]{0,30}\btruncated\b[^\n]{0,40}$", re.IGNORECASE)
_ERROR_FIELDS = frozenset(("error", "errors", "message", "detail", "code", "status", "error_description"))
_DECODER = json.JSONDecoder(strict=False)

BLANK = "an empty reply"
SIGN_IN_PAGE = "a sign-in page"
ERROR_PAGE = "an error page"
WEB_PAGE = "a web page"


def find_flaw(result: Any) -> str:
    """What is wrong with a result, in words, or "". An empty list, or "nothing was found", is an honest answer."""
    if result is None:
        return BLANK
    if isinstance(result, dict) and (error := result.get("error") or result.get("errors")):
        is_all = len(result) <= len(_ERROR_FIELDS) and _ERROR_FIELDS.issuperset(k for k, v in result.items() if v)
        return "an error in place of data" if is_all and not is_empty_result(error) else ""
    if not isinstance(result, str):
        return ""
    opening, ending = result[:OPENING_LENGTH].lstrip(), result[-120:].rstrip()
    if not opening.strip() or opening.rstrip() in ("null", "undefined"):
        return BLANK
    if opening.startswith("<") and _PAGE.search(opening):
        return _classify_html_page(result[: 10 * OPENING_LENGTH])
    if len(result) < 300 and _ASKS_TO_SIGN_IN.match(opening):
        return SIGN_IN_PAGE
    if _CRASH.match(opening):
        return ERROR_PAGE
    if _MARKED_AS_CUT.search(ending) or (opening.startswith("<?xml") and not ending.endswith(">")):
        return "a reply that is cut off"
    if _OPENS_AS_DATA.match(opening) and (flaw := _find_json_flaw(result.strip())):
        return flaw
    if opening.count("\ufffd") > max(3, len(opening) // 10):
        return "text that cannot be read"
    return ""


def _classify_html_page(page: str) -> str:
    headings = [found.strip() for found in _HEADING.findall(page)[:2]]
    if _PASSWORD.search(page) or any(map(_SIGN_IN.search, headings)):
        return SIGN_IN_PAGE
    if any(map(_ERROR.search, headings)):
        return ERROR_PAGE
    return SIGN_IN_PAGE if len(page) < 500 and _SIGN_IN.search(page) else WEB_PAGE


def _find_json_flaw(text: str) -> str:
    """Say whether JSON is cut off or malformed, or "". Sound data with more after it, as in JSON Lines, is fine."""
    try:
        _DECODER.raw_decode(text)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text) or error.msg.startswith("Unterminated") or text[-1] not in "]}"
        return "data that is cut off" if is_cut else "data that is malformed"
    except (RecursionError, ValueError):
        return "data that is malformed"
    return ""
