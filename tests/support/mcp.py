"""A real MCP server, made with the official SDK."""

import threading

import uvicorn

from tests.support.waiting import eventually


class Shop:
    """With a `token`, it lets in no one else. With `breaks`, a call is carried out and its answer is lost."""

    def __init__(self, listening):
        self.reset()
        self.url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        self._application = self._made()
        self._server = uvicorn.Server(uvicorn.Config(self._serve, interface="asgi3", log_config=None, ws="none"))
        threading.Thread(target=self._server.run, args=[[listening.dup()]], daemon=True).start()
        eventually(lambda: self._server.started, "the MCP server", 60)

    def reset(self):
        self.refunds, self.token, self.breaks = [], None, False

    def close(self):
        self._server.should_exit = True

    def _made(self):
        from mcp.server import MCPServer  # slow to import
        from mcp.server.mcpserver.exceptions import ToolError
        from mcp.types import ToolAnnotations

        server = MCPServer("Shop", log_level="WARNING")

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def get_order(number: str) -> dict[str, str]:
            """Looks up an order."""
            if number == "huge":
                return {"text": "x" * 1_100_000}
            if number != "A17":
                raise ToolError(f"There is no order {number}.")
            return {"number": number, "state": "packed", "asked_by": self.token or "nobody"}

        @server.tool(name="orders.refund")
        def refund(number: str, amount: float) -> str:
            """Refunds an order."""
            self.refunds.append((number, amount))
            if number == "crash":
                raise RuntimeError("The receipt could not be printed.")
            return '{"ok": false, "error": "closed"}' if number == "closed" else "Refunded."

        return server.streamable_http_app()

    async def _serve(self, scope, receive, send):
        before = len(self.refunds)

        async def sending(message):
            if self.breaks and len(self.refunds) > before:
                raise ConnectionAbortedError
            await send(message)

        headers = dict(scope.get("headers", ()))
        if scope["type"] == "http" and self.token and headers.get(b"authorization") != f"Bearer {self.token}".encode():
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await self._application(scope, receive, sending if scope["type"] == "http" else send)
