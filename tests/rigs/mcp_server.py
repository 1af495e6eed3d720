"""A server built with the official SDK, for our MCP client. Takes a transport and a port."""

import os
import sys
import time

from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")


@server.tool()
def owner(path: str) -> str:
    """Who owns a file."""
    seen = [os.environ.get(name, "unset") for name in ("TEAM", "SIDELONG_FORGE_TOKEN")]
    return f"{path} is owned; {' '.join(seen)}"


@server.tool()
def hang() -> str:
    """Never answers."""
    time.sleep(600)
    return ""


if __name__ == "__main__":
    where = {"host": "127.0.0.1", "port": int(sys.argv[2])} if len(sys.argv) > 2 else {}
    server.run(sys.argv[1], **where)
