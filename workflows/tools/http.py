import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import urlsplit

import httpx2

from accounts.refusal import Refused
from workflows.engine.tool import Tool
from workflows.graph.file import Header, HttpAction, McpAction
from workflows.lib import outbound
from workflows.lib.address import (
    GAP,
    BadAddress,
    address_problem,
    encode_query,
    fill_address,
    header_name_problem,
    is_secret_name,
    secret_in_url_warning,
)
from workflows.lib.exchange import send_request
from workflows.lib.numerals import compact_json
from workflows.lib.refusals import judge_reply
from workflows.lib.result import Result
from workflows.lib.schema import schema_problem
from workflows.lib.values import Json, clean_text, key_of
from workflows.lib.writing import exact_text
from workflows.resources.connections import oauth
from workflows.resources.connections.credential import connection_fault, load_credential
from workflows.resources.connections.signing import sign_request
from workflows.tools.kind import ToolKind
from workflows.tools.reach import service_reach

SUCCESS_LABELS = {
    "usual": "The reply reports no error",
    "equals": "A part of the reply has a certain value",
    "filled": "A part of the reply is filled in",
    "always": "The system accepts it, whatever it replies",
}


def http_tool(action: HttpAction) -> Tool:
    return Tool(action.name, action.description, action.effect, action.parameters, partial(_send_http_call, action))


def http_settings_fault(action: HttpAction) -> str:
    if fault := unfilled_reference_fault(action):
        return fault
    if fault := address_problem(action.url) or schema_problem(action.parameters) or headers_fault(action.headers):
        return fault
    inputs = action.parameters.get("properties", {})
    if not action.parameters.get("additionalProperties"):
        for gap in GAP.findall(action.url):
            if gap not in inputs:
                return f"has {{{gap}}} in its address, but no input of that name. Add the input"
    for header in action.headers:
        if gap := next((gap for gap in GAP.findall(header.value) if gap in inputs and gap not in action.fixed), ""):
            return f"has {{{gap}}} in the header “{header.name}”, which the agent may not fill. Fill it from the run"
    return success_fault(action) or connection_fault(action.connection, url=action.url)


def unfilled_reference_fault(action: HttpAction | McpAction) -> str:
    """Say where the tool has double braces, which would be sent just as they stand, and what to do instead."""
    headers = action.headers if isinstance(action, HttpAction) else []
    places = [("its address", action.url), *((f"the header “{header.name}”", header.value) for header in headers)]
    for place, text in places:
        if found := re.search(r"\{\{([^{}]*)\}*", text):
            name = key_of(found[1].rpartition(".")[2]) or "value"
            fix = f"Write {{{name}}} there, add the input “{name}”, and have it filled from the run"
            fix = fix if isinstance(action, HttpAction) else "Take it out, and fill one of the inputs from the run"
            return f"has {found[0]} in {place}, which would be sent as those characters. {fix}"
    return ""


def success_fault(action: HttpAction | McpAction) -> str:
    return action.success.fault() if action.success else ""


def judge_result(action: HttpAction | McpAction, arguments: Json, result: Result) -> Result:
    """The result once its body has been read for a refusal, by the action's own rule of success if it has one."""
    if result.outcome != "ok":
        return result
    is_write = action.effect != "read"
    judge = partial(judge_reply, is_write=is_write, tool=action.name, arguments=arguments, success=action.success)
    if isinstance(action, HttpAction) and action.as_file and result.files:
        # A service that was to send a text file may have sent "Error: …" instead.
        verdict = judge(clean_text(result.files[0].content[:1000].decode(errors="replace")))
    else:
        verdict = judge(result.value)
    return result if verdict.outcome == "ok" else verdict


async def _send_http_call(action: HttpAction, arguments: Json, key: str) -> Result:
    return judge_result(action, arguments, await _exchange(action, arguments, key))


async def _exchange(action: HttpAction, arguments: Json, key: str) -> Result:
    """Send the call, signed if it has a connection. On a 401 an OAuth token is dropped, and a read is sent again."""
    is_write = action.effect != "read"
    try:
        request = _build_request(action, arguments, key)
    except (BadAddress, httpx2.InvalidURL, UnicodeError) as error:
        return Result("error", f"The address could not be made: {error}")
    send = partial(send_request, request, is_write=is_write, files="always" if action.as_file else "binary")
    if not action.connection:
        return (await send()).result
    try:
        credential = await load_credential(action.connection, url=action.url)
        answer = await send(hide=await sign_request(request, credential))
        if answer.status == 401 and credential.kind == "oauth":
            oauth.forget_token(credential)
            if not is_write:  # only the engine sends a write again, through its journal
                answer = await send(hide=await sign_request(request, credential))
    except Refused as refusal:
        return Result("error", str(refusal))
    return answer.result


def _build_request(action: HttpAction, arguments: Json, key: str) -> httpx2.Request:
    """Put each argument in the address or the body. A write carries `key` as its Idempotency-Key."""
    if fault := unfilled_reference_fault(action):  # published before that was refused
        raise BadAddress(f"the tool {fault}.")
    in_headers = {gap for header in action.headers for gap in GAP.findall(header.value) if gap in action.fixed}
    headers = httpx2.Headers([_filled_header(header, in_headers, arguments) for header in action.headers])
    only_in_headers = in_headers - set(GAP.findall(action.url))
    arguments = {name: value for name, value in arguments.items() if name not in only_in_headers}
    has_body = action.method not in ("GET", "DELETE")
    in_body = arguments.keys() - {*action.query, *GAP.findall(action.url)} if has_body else set()
    url = fill_address(action.url, {name: value for name, value in arguments.items() if name not in in_body})
    body = {name: value for name, value in arguments.items() if name in in_body}
    if action.effect != "read":
        headers["Idempotency-Key"] = key
    build = partial(outbound.client().build_request, action.method, url, headers=headers)
    if not has_body:
        return build()
    if action.body == "form":
        headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
        return build(content=encode_query(body))
    if (content := next(iter(body.values()), None) if action.body == "value" else body) is None:
        return build()
    headers.setdefault("Content-Type", "application/json")
    return build(content=compact_json(content))


def _filled_header(header: Header, fixed: set[str], arguments: Json) -> tuple[str, str]:
    """The header with each `{gap}` filled that names a fixed input. No model's words get into a header."""
    value = GAP.sub(lambda gap: exact_text(arguments.get(gap[1])) if gap[1] in fixed else gap[0], header.value).strip()
    if not re.fullmatch(r"[ -~]*", value):
        raise BadAddress(f"the header “{header.name}” cannot hold a line break or a special character.")
    return header.name.strip(), value


def headers_fault(headers: Iterable[Header]) -> str:
    """What is wrong with an action's plain headers. Secret ones belong in a connection."""
    for header in headers:
        if fault := header_name_problem(header.name.strip()):
            return fault
        if is_secret_name(header.name.strip()):
            return f"has a secret in the header “{header.name}”. Take it out, and keep it under Connections"
        if not re.fullmatch(r"[ -~]*", header.value):
            return f"has a line break or a special character in the header “{header.name}”. Take it out"
    return ""


def service_of(action: HttpAction | McpAction) -> str:
    """The name of the action's connection, or else its host."""
    return action.connection or urlsplit(action.url.strip()).netloc.rpartition("@")[2]


HTTP = ToolKind(
    http_tool,
    fault=http_settings_fault,
    advice=lambda action: secret_in_url_warning(action.url),
    can_look_up=lambda action: action.method in ("GET", "POST"),  # another method may write, however it is marked
    service=service_of,
    reaches=lambda action: service_reach(action, service_of(action), {"url": action.url, "method": action.method}),
)
