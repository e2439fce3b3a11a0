import re
from functools import lru_cache

from google.genai import Client
from google.genai.types import HttpOptions
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from workflows.llm.apis.exchange import exchange, thinking_settings
from workflows.llm.messages import Request
from workflows.llm.reply import Reply
from workflows.llm.servers import Server
from workflows.llm.transport import PLACEHOLDER_KEY, http_client

TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
INPUT_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


async def send(server: Server, request: Request) -> Reply:
    settings = thinking_settings(request.effort)
    settings["thinking_summary"] = True  # for operators to read
    return await exchange(server, request, lambda: _library_model(server), settings, TOOL_NAME, INPUT_NAME)


@lru_cache(maxsize=32)
def _library_model(server: Server) -> GoogleModel:
    options = HttpOptions(
        base_url=server.root_url, api_version=server.api_version, httpx_async_client=http_client(server)
    )
    sdk = Client(vertexai=False, api_key=PLACEHOLDER_KEY, http_options=options)
    return GoogleModel(server.model.removeprefix("models/"), provider=GoogleProvider(client=sdk))
