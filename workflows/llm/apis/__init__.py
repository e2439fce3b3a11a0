"""One module for each wire format, over pydantic-ai's direct requests. Each has `send(server, request)`.

They take seconds to import. Only `workflows.llm.client` imports them, and only the one that it needs.
"""
