"""Whether a reply that arrived as a success says, in its body, that the call did not work.

Many services refuse with a status of 200. A write counts as failed only if its reply refuses and shows nothing else,
because a failure promises that nothing changed. A read counts as failed only if its reply holds no record.
"""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from workflows.lib.references import MISSING, look_up
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text, in_words, objects_in, shorten

MAX_SUCCESS_VALUES = 20
MAX_EXCERPT_LENGTH = 1000
MAX_ENVELOPE_DEPTH = 3
MAX_ARGUMENTS = 200  # that are looked for in the reply

Verdict = Literal["ok", "refused", "mixed"]
_Value = Annotated[str, StringConstraints(max_length=200)]

# Fields are named here as `_fold` writes them, so that errorCode, error_code and ErrorCode are one.
_SUCCESS_FLAGS = frozenset({"ok", "success", "succeeded", "successful", "isok", "issuccess", "issuccessful"})
_YES, _NO = ("true", "1", "yes"), ("false", "0", "no")
_ERROR_CODES = frozenset({"errorcode", "errcode", "errno"})
_ERROR_TEXTS = frozenset({"errormessage", "errormessages", "errormsg", "errmsg", "errordescription", "errortext"})
_ERRORS = _ERROR_CODES | _ERROR_TEXTS | {"error", "errors", "err", "iserror", "haserror", "haserrors", "fault"}
_ERROR_LISTS = ("usererrors", "inserterrors", "writeerrors")  # how the names of GraphQL's and databases' lists end
_FAILED_PARTS = frozenset({"failed", "failure", "failures"})  # of a batch; in a look-up they are statistics
_STATUSES = frozenset({"status", "statuscode", "result", "resultcode", "outcome", "ack"})
_PAYLOADS = frozenset({"data", "result", "results", "items", "records", "response", "responses", "body", "payload"})
_PARTS_DONE = re.compile(
    r"(num|total|rows|records|items)?(created|updated|deleted|processed|applied|completed|sent|added|inserted|imported"
    r"|accepted|saved|modified|affected|succeeded|successful|success)(count|rows|records|items)?"
)
_RECORD_ID = re.compile(r"\w*(?<!pa)(?<!val)(?<!vo)id|\w*reference")
_PLACES_IN_BATCH = frozenset({"index", "row"})
# What explains an error or traces the request, and so shows nothing of a record.
_ABOUT_THE_REPLY = re.compile(
    r"error\w*|(status|response)?(code|message|messages|msg|text|metadata)|details?|description|reason|cause|hint"
    r"|(decline|failure|reject|rejection|reason|sub)(code|reason|message)|type|title|param|parameter|field|fields"
    r"|(request|trace|correlation|log)id|timestamp|time|took|path|method|instance|(api)?version|jsonrpc|typename"
    r"|(doc|docs|documentation|help)(url)?|moreinfo|retry\w*|meta|extensions|warnings?|needed|provided|stack(trace)?"
    r"|clientmutationid"
)
_NO_ERROR = re.compile(r"0*|-|none|null|nil|false|no|n/a|ok|success(ful)?|no[ _]?errors?|200", re.IGNORECASE)
_ZERO_CODE = re.compile(r"0+|ok|success|no[ _]?error")
_REQUEST_FAILED = frozenset({"error", "err", "fail", "failure", "nok", "ko", "notok", "unsuccessful"})
# These may be the state of a record instead, such as of a payment that was looked up.
_BAD_STATES = {
    "failed": "fail",
    "declined": "decline",
    "rejected": "reject",
    "denied": "deny",
    "refused": "refuse",
    "invalid": "invalidate",
    "error": "error",
}
_PARTLY = re.compile(r"partial(ly)?(success(ful)?|fail(ed|ure)|error)|\w+with(errors|failures)")
_REFUSING_TEXT = re.compile(r"\s*(error|failed|failure)\s*([:!]|\.?$)", re.IGNORECASE)
# The service broke, as with a 5xx. Slack says of such errors that part of the operation may have succeeded.
_BREAKDOWN = re.compile(
    r"(internal|fatal|unexpected|unknown|server)[ _-]?(server[ _-]?)?(error|exception)|time[ _-]?out|timed[ _-]?out"
    r"|deadline[ _]exceeded|bad gateway|(code|status)\": \"?(5\d\d|-32603|INTERNAL)\b",
    re.IGNORECASE,
)


class Success(BaseModel):
    """What a builder says that an odd service's success looks like. `field` is a dotted path; empty, the whole reply.

    With "equals", the field has one of `values`, and one of `refusals` means that nothing was done. With "filled",
    it has any value. With "always", the body is not looked at.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    when: Literal["equals", "filled", "always"] = "equals"
    field: _Value = ""
    values: list[_Value | bool] = Field([], max_length=MAX_SUCCESS_VALUES)
    refusals: list[_Value | bool] = Field([], max_length=MAX_SUCCESS_VALUES)

    def fault(self) -> str:
        """Why no reply could be judged by it, worded to follow "The tool “name” …", or ""."""
        values, refusals = ({_comparable(value) for value in listed} for listed in (self.values, self.refusals))
        if self.when == "always":
            return ""
        if self.when == "filled" and not self.field.strip():
            return "needs the part of the reply that shows success, such as id"
        if self.field.strip() and not re.fullmatch(r"[^.{}\[\]]+(\.[^.{}\[\]]+)*", self.field.strip()):
            return "needs the part of the reply that shows success by its name, such as code or result.state"
        if self.when == "equals" and (not values or "" in values | refusals):
            return "needs the values that mean it worked. Add one, and remove any empty row"
        if self.when == "equals" and (both := values & refusals):
            return f"takes “{min(both)}” for both success and refusal. Keep one"
        return ""


def judge_reply(
    reply: Any, *, is_write: bool, tool: str = "", arguments: Json | None = None, success: Success | None = None
) -> Result:
    """What a call came to, given the parsed body of a reply that arrived as a success.

    `tool` and `arguments` tell what was asked for: "rejected" is no refusal of a call that rejects something.
    """
    given = islice((field for part in objects_in(arguments) for field in part.items()), MAX_ARGUMENTS)
    call = _Call(is_write, frozenset(_words(tool)), frozenset((_fold(key), _comparable(value)) for key, value in given))
    verdict = _verdict(reply, call, 0)
    said = _verdict_by_rule(reply, success) if success else None
    if (said if success else verdict) == "ok":
        return Result("ok", reply)
    excerpt = shorten(as_text(reply), MAX_EXCERPT_LENGTH) or "(an empty reply)"
    if said == "refused" or (verdict == "refused" and not _BREAKDOWN.search(as_text(reply))):
        return Result("error", f"The service refused: {excerpt}")
    lead = {
        "refused": "The service reported a fault of its own",
        "mixed": "The service reported errors beside data",
        "ok": "The reply does not show success",
    }[verdict]
    return Result("unknown" if is_write else "error", f"{lead}: {excerpt}")


@dataclass(frozen=True)
class _Call:
    is_write: bool
    tool_words: frozenset[str]
    arguments: frozenset[tuple[str, str]]  # at any depth, by folded name and comparable value

    def gave(self, name: str, value: Any) -> bool:
        """Whether a field of the reply only repeats the argument of that name."""
        return (name, _comparable(value)) in self.arguments

    def gave_value(self, value: str) -> bool:
        return any(given == _comparable(value) for _, given in self.arguments)


def _verdict_by_rule(reply: Any, success: Success) -> Verdict | None:
    """What the builder's rule says of the reply. None if it shows neither success nor a listed refusal."""
    if success.when == "always":
        return "ok"
    field = success.field.strip()
    found = look_up(f"reply.{field}" if field else "reply", {"reply": reply})
    if found is MISSING:
        return None
    if success.when == "filled":
        return None if _is_empty(found) else "ok"
    if _comparable(found) in map(_comparable, success.values):
        return "ok"
    return "refused" if _comparable(found) in map(_comparable, success.refusals) else None


def _verdict(reply: Any, call: _Call, depth: int) -> Verdict:
    if isinstance(reply, dict):
        fields = {_fold(name): value for name, value in reply.items()}
        if "jsonrpc" in fields:
            fields.pop("id", None)  # it is the request's
        return _write_verdict(fields, call, depth) if call.is_write else _read_verdict(fields)
    if isinstance(reply, list) and call.is_write:
        return _combined([_verdict(part, call, depth + 1) if isinstance(part, dict) else "ok" for part in reply])
    is_refusal = call.is_write and isinstance(reply, str) and _REFUSING_TEXT.match(reply)
    return "refused" if is_refusal else "ok"


def _read_verdict(fields: Json) -> Verdict:
    """Refused if the reply reports an error and holds no record, whose own error or status would be data."""
    data = [name for name, value in fields.items() if _is_data(name, value)]
    if _has_false_flag(fields):
        return "ok" if len(data) > 1 or "id" in data or not _PAYLOADS.isdisjoint(data) else "refused"
    if data or _comparable(fields.get("status")) in _BAD_STATES.keys() - {"error"}:
        return "ok"
    is_count = type(fields.get("errors")) is int
    return "refused" if _has_failed_status(fields) or (_errors_in(fields) and not is_count) else "ok"


def _write_verdict(whole: Json, call: _Call, depth: int) -> Verdict:
    """Refused if the reply reports an error and nothing else, and mixed if it also shows what may have been done."""
    fields = {name: value for name, value in whole.items() if not (_may_signal(name) and call.gave(name, value))}
    data = [name for name, value in fields.items() if _is_data(name, value)]
    inner = {name: _payload_verdict(name, fields[name], call, depth) for name in _PAYLOADS.intersection(data)}
    data = [name for name in data if inner.get(name) != "refused"]
    if _has_false_flag(fields) or _has_failed_status(fields):
        explains = fields.get("status") == "fail"  # JSend's, whose data says what was wrong
        is_record = "id" in data and any(not call.gave(name, fields[name]) for name in data)
        has_done = is_record or any(_shows_work(name, fields[name], call) for name in data)
        return "mixed" if (has_done and not explains) or _has_true_flag(fields) else "refused"
    if any(_PARTLY.fullmatch(_fold(status)) for status in _status_texts(fields)):
        return "mixed"
    has_failed_parts = any(not _is_empty(fields.get(name)) for name in _FAILED_PARTS)
    if _errors_in(fields) or has_failed_parts or _has_bad_state(fields, call) or set(inner.values()) - {"ok"}:
        is_more = any(not call.gave(name, fields[name]) for name in set(data) - _FAILED_PARTS)
        is_accepted = _has_true_flag(fields) or _has_success_code(fields)
        return "mixed" if is_more or is_accepted or _failed_only_in_part(fields) else "refused"
    return "ok"


def _shows_work(name: str, value: Any, call: _Call) -> bool:
    """Whether data beside a refusal shows that something was done: a payload, a count, or an id that is new."""
    if name in _PAYLOADS:
        return _holds_data(value)
    if isinstance(value, dict) and not _is_empty(value.get("id")):
        return not call.gave_value(as_text(value["id"]))
    is_id = _RECORD_ID.fullmatch(name) and not isinstance(value, bool)
    return bool(_PARTS_DONE.fullmatch(name) or (is_id and not call.gave_value(as_text(value))))


def _payload_verdict(name: str, payload: Any, call: _Call, depth: int) -> Verdict:
    """The verdict on what an envelope holds. GraphQL's `data` holds a reply for each mutation."""
    if depth >= MAX_ENVELOPE_DEPTH or not isinstance(payload, dict | list):
        return "ok"
    verdict = _verdict(payload, call, depth + 1)
    if verdict == "ok" and name == "data" and isinstance(payload, dict):
        parts = [part for key, part in payload.items() if part is not None and key != "__typename"]
        if all(isinstance(part, dict) for part in parts):
            return _combined([_verdict(part, call, depth + 1) for part in parts])
    return verdict


def _combined(verdicts: list[Verdict]) -> Verdict:
    return "mixed" if len(set(verdicts)) > 1 else next(iter(verdicts), "ok")


def _may_signal(name: str) -> bool:
    return name in _SUCCESS_FLAGS or name in _STATUSES or name in _FAILED_PARTS or name == "code" or _is_error(name)


def _is_error(name: str) -> bool:
    return name in _ERRORS or name.endswith(_ERROR_LISTS)


def _has_false_flag(fields: Json) -> bool:
    """A batch that has only been queued counts 0 that have succeeded, which is no flag."""
    is_batch = any(type(fields.get(name)) is int for name in ("total", "pending", "failed"))
    counts = {name for name in ("succeeded", "successful") if is_batch and type(fields.get(name)) is int}
    return any(_comparable(fields[name]) in _NO for name in _SUCCESS_FLAGS.intersection(fields) - counts)


def _has_true_flag(fields: Json) -> bool:
    return any(_comparable(fields[name]) in _YES for name in _SUCCESS_FLAGS.intersection(fields))


def _has_success_code(fields: Json) -> bool:
    codes = (_comparable(fields.get(name)) for name in ("status", "statuscode", "code", *_ERROR_CODES))
    return any(code in ("200", "201", "202") for code in codes)


def _status_texts(fields: Json) -> list[str]:
    return [text for name in _STATUSES if isinstance(text := fields.get(name), str) and len(text) <= 40]


def _has_failed_status(fields: Json) -> bool:
    """Whether a status says that the request itself failed: in a word, or as an HTTP status that the body repeats."""
    codes = [fields.get("status"), fields.get("statuscode")]
    if "message" in fields and not any(_is_data(name, value) for name, value in fields.items()):
        codes.append(fields.get("code"))  # beside data, it may be any code, such as a product's
    return any(map(_is_http_failure, codes)) or any(_fold(text) in _REQUEST_FAILED for text in _status_texts(fields))


def _is_http_failure(code: Any) -> bool:
    return isinstance(code, int | str) and bool(re.fullmatch(r"[45]\d\d", str(code)))


def _bad_states_in(status: str) -> list[str]:
    """The failure that a status names, as in "card_declined" or "invalid key". Not one that it only mentions."""
    words = _words(status) if len(status) <= 40 else []
    if _REFUSING_TEXT.match(status) or words[:1] in (["invalid"], ["failed"]):
        return [word for word in words[:1] if word in _BAD_STATES]
    is_name = len(words) <= 3 and {"no", "not", "without"}.isdisjoint(words)
    return [word for word in words[-1:] if is_name and word in _BAD_STATES]


def _has_bad_state(fields: Json, call: _Call) -> bool:
    """Whether a status such as "declined" is one that the call did not ask for, by its name or by an argument."""
    for status in _status_texts(fields):
        states = _bad_states_in(status)
        verbs = {_BAD_STATES[state] for state in states}
        # mark_failed asks for that state, and retry_failed_payment does not.
        named = verbs if call.tool_words.isdisjoint({"mark", "set", "flag"}) else verbs.union(states)
        if states and named.isdisjoint(call.tool_words) and not any(map(call.gave_value, {status, *states, *verbs})):
            return True
    return False


def _errors_in(fields: Json) -> list[Any]:
    """The error fields that report something. A text beside an error code of 0 only describes the success."""
    has_zero_code = any(_ZERO_CODE.fullmatch(_comparable(fields[name])) for name in _ERROR_CODES.intersection(fields))
    names = (name for name in fields if _is_error(name) and not (has_zero_code and name in _ERROR_TEXTS))
    return [fields[name] for name in names if _reports_error(fields[name])]


def _reports_error(value: Any) -> bool:
    if isinstance(value, dict):
        return _comparable(value.get("code")) != "0" and any(map(_reports_error, value.values()))
    if isinstance(value, list):
        return any(map(_reports_error, value))
    return not (_is_empty(value) or _NO_ERROR.fullmatch(_comparable(value)))


def _failed_only_in_part(fields: Json) -> bool:
    """Whether an error names one row of a batch, or lies below a GraphQL mutation's own field, so that it ran."""
    listed = fields.get("errors")
    errors = [error for error in listed if isinstance(error, dict)] if isinstance(listed, list) else []
    is_below = any(isinstance(path := error.get("path"), list) and len(path) > 1 for error in errors)
    return (is_below and "data" in fields) or any(_PLACES_IN_BATCH.intersection(error) for error in errors)


def _is_data(name: str, value: Any) -> bool:
    """Whether a field shows something of a record, and does not only report or explain how the call went."""
    if name in _STATUSES and isinstance(value, str | int):
        says_failed = _is_http_failure(value) or _fold(str(value)) in _REQUEST_FAILED or _bad_states_in(str(value))
        return isinstance(value, str) and bool(value) and not says_failed
    is_flag = name in _SUCCESS_FLAGS and not isinstance(value, list | dict) and _comparable(value) in _YES + _NO
    return not (is_flag or _is_error(name) or _ABOUT_THE_REPLY.fullmatch(name) or _is_empty(value))


def _holds_data(payload: Any) -> bool:
    if isinstance(payload, dict):
        return any(_is_data(_fold(name), value) for name, value in payload.items())
    return isinstance(payload, list) and any(map(_holds_data, payload))


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_empty, value.values() if isinstance(value, dict) else value))
    return not (value.strip() if isinstance(value, str) else value)


def _comparable(value: Any) -> str:
    """A value as a builder would type it: true and "True" are one, and so are 0, 0.0 and "0"."""
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value).strip().casefold()


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", in_words(name).lower())
