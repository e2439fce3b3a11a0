import asyncio

import httpx2

from workflows.lib import event_loop
from workflows.lib.values import BadJson, parse_json
from workflows.llm.failures import ModelError, UnsendableDetails, error_for
from workflows.llm.presets import PRESETS
from workflows.llm.server_changes import MAX_MODEL_NAME_LENGTH
from workflows.llm.servers import Server
from workflows.llm.transport import http_client

MAX_SECONDS = 20
MAX_MODELS = 1000
_NO_LIST = "The server gave no list of models. Check the address, or type the model's name."


def list_models(server: Server) -> list[str]:
    """The names of the models that the server offers, in alphabetical order. Raises ModelError."""
    try:
        reply = event_loop.submit(asyncio.wait_for(_fetch_model_list(server), MAX_SECONDS)).result()
    except TimeoutError:
        raise ModelError(f"The server did not answer within {MAX_SECONDS} seconds.") from None
    except (httpx2.InvalidURL, UnicodeError):
        raise UnsendableDetails from None
    try:
        body = parse_json(reply.content)
    except BadJson:
        body = reply.text
    if reply.is_error and reply.status_code not in (404, 405):
        raise error_for(reply.status_code, body, reply.headers, server.key)
    listed = body.get("data") or body.get("models") if isinstance(body, dict) else body
    found = map(_chat_model_name, listed if isinstance(listed, list) else ())
    names = {name for name in found if 0 < len(name) <= MAX_MODEL_NAME_LENGTH}
    if not names:
        raise ModelError(_NO_LIST)
    return sorted(names, key=str.casefold)[:MAX_MODELS]


async def _fetch_model_list(server: Server) -> httpx2.Response:
    address, headers = f"{server.base_url}/models", {}
    match PRESETS[server.preset].api:
        case "anthropic":
            address = f"{server.root_url}/{server.api_version}/models?limit={MAX_MODELS}"
            headers = {"anthropic-version": "2023-06-01"}
        case "gemini":
            address = f"{server.root_url}/{server.api_version}/models?pageSize={MAX_MODELS}"
    return await http_client(server).get(address, headers=headers)


def _chat_model_name(model: object) -> str:
    """A listed model's name, or "" if Gemini or Mistral says that it is for something else, such as embeddings."""
    match model:
        case {"supportedGenerationMethods": list(methods)} if "generateContent" not in methods:
            return ""
        case {"capabilities": {"completion_chat": False}}:
            return ""
        case {"id": str(name)}:
            return name
        case {"name": str(name)}:
            return name.removeprefix("models/")
    return ""
