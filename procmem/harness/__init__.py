"""Ways into an agent: hooks, MCP, framework adapters and a reference loop. Only `adapters` is public API."""
