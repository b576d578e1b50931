"""The dashboard, metrics and MCP. `commands` registers them; the rest load on use."""
