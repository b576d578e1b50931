"""The one query layer. The commands, the dashboard, metrics and MCP all read through it."""
