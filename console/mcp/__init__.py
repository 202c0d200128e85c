"""The MCP server: a client of the HTTP API, which opens no database."""
