"""Tools from a curl command, an OpenAPI file or an MCP server. Each gives tools, or raises Refused."""
